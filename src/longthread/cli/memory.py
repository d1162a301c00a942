"""memory, and the commands under it."""

import os
import sys
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

import click

from longthread.cli.output import harmless, json_option, local_time, print_exactly, print_json, print_table
from longthread.errors import UserError

if TYPE_CHECKING:
    from longthread.cli.workspace import Workspace
    from longthread.knowledge.memory.adding import Added
    from longthread.knowledge.memory.standing import Standing
    from longthread.store.memories import Cause, Memory, Status

_ids = click.argument("ids", nargs=-1, type=int, required=True, metavar="ID...")
_one_id = click.argument("memory_id", type=int, metavar="ID")
_STATES = ("anchored", "doubtful", "unmapped", "independent")
_COUNTS = {"merged": "known already", "archived": "left archived", "deleted": "left deleted", "corrected": "outdated"}


def _draft_options(command: Callable[..., None]) -> Callable[..., None]:
    for option in (
        click.option("--shareable/--private", default=None, help="Whether `export` includes it, and a team sees it."),
        click.option("--scope", type=click.Choice(["project", "user"]), help="`user` holds in every project."),
        click.option("--importance", type=int, help="From 1 to 5, the highest. A new memory has 3."),
        click.option("--category", help="rules (the default), architecture, constraints, config or naming."),
        click.option("--file", "files", multiple=True, metavar="PATH[::SYMBOL]", help="Code on which it rests."),
    ):
        command = option(command)
    return command


@click.group()
def memory() -> None:
    """Keep the facts that every new session starts with."""


@memory.command()
@click.argument("text", required=False)
@click.option("--stdin", "from_stdin", is_flag=True, help="Read one memory a line.")
@_draft_options
def add(text: str | None, from_stdin: bool, **options: Any) -> None:
    """Remember a fact. It is anchored to the files and symbols that it names."""
    from longthread.cli.workspace import open_workspace
    from longthread.knowledge.memory.adding import add_memories
    from longthread.knowledge.memory.draft import Draft
    from longthread.knowledge.memory.files import read_plain_lines
    from longthread.knowledge.memory.report import outcome_line

    if from_stdin == (text is not None):
        raise click.UsageError("Give either TEXT or --stdin.")
    texts = read_plain_lines(sys.stdin.buffer.read()) if text is None else [text]
    cause = _by_user(run="add" if from_stdin else None)
    with open_workspace() as workspace:
        results = add_memories(workspace.database, workspace.checkout, [Draft(t, **options) for t in texts], cause)
    click.echo(_summary(results, cause) if from_stdin else harmless(outcome_line(results[0])))


@memory.command("list")
@click.option("--all", "everything", is_flag=True, help="Include archived and deleted memories.")
@click.option("--state", "states", multiple=True, type=click.Choice(_STATES), help="Only these. May be repeated.")
@json_option
def list_(everything: bool, states: tuple[str, ...], as_json: bool) -> None:
    """List the project's memories and your own, best first, with their state in this checkout."""
    from longthread.background.agent_memory import take_in
    from longthread.cli.workspace import open_workspace
    from longthread.config.config import load_config
    from longthread.knowledge.memory.report import labels
    from longthread.knowledge.memory.standing import standings
    from longthread.store.memories import list_memories

    statuses: tuple[Status, ...] = ("active", "archived", "deleted") if everything else ("active",)
    with open_workspace() as workspace:
        for fault in take_in(workspace.database, load_config(workspace.home.config_file), workspace.checkout):
            click.echo(harmless(fault), err=True)
        stored = list_memories(workspace.database, workspace.checkout.project_id, statuses)
        found = standings(workspace.checkout, (each for each in stored if each.text))
    found = [each for each in found if each.state in (states or _STATES)]
    if as_json:
        print_json([_record(each) for each in found])
    elif states and not found:
        click.echo(f"No memory is {' or '.join(states)}.")
    elif not found:
        click.echo('No memories yet. Add one with `longthread memory add "TEXT"`, or ask your agent to remember it.')
    else:
        rows = [(each.memory.id, labels(each), each.memory.category, each.memory.text) for each in found]
        print_table([("ID", "STATE", "CATEGORY", "TEXT"), *rows])


@memory.command()
@_one_id
@json_option
def show(memory_id: int, as_json: bool) -> None:
    """Show a memory with its anchors, sources and history, and the diff of its code if it is doubtful."""
    from longthread.knowledge.memory.changes import history
    from longthread.knowledge.memory.report import change_line, changes_in_full, details
    from longthread.knowledge.memory.shown import note_shown
    from longthread.knowledge.memory.standing import standings

    with _opened([memory_id]) as (workspace, found):
        (standing,) = standings(workspace.checkout, found)
        changes = history(workspace.database, workspace.checkout, memory_id=memory_id)
        note_shown(workspace.database, workspace.checkout, "user", [standing])
    diff = changes_in_full(standing)
    rows = [(f"c{each.id}", each.after.updated_at, each.cause.author, change_line(each)) for each in changes]
    if as_json:
        past = [dict(zip(("change", "time", "author", "what"), row, strict=True)) for row in rows]
        return print_json(_record(standing) | {"history": past, "diff": diff})
    click.echo(harmless(standing.memory.text) + "\n")
    print_table(details(standing))
    click.echo(f"\n{harmless(diff)}\n" if diff else "")
    return print_table([(change, local_time(time), author, what) for change, time, author, what in rows])


@memory.command()
@_one_id
@click.argument("text", required=False)
@_draft_options
def edit(memory_id: int, text: str | None, **options: Any) -> None:
    """Change a memory. New text or files anchor it to the code as it is now."""
    from longthread.knowledge.memory import editing
    from longthread.knowledge.memory.draft import Draft

    if (draft := Draft(text or "", **options)) == Draft():
        raise click.UsageError("Give the new TEXT, or an option to change.")
    with _opened([memory_id]) as (workspace, (found,)):
        editing.edit(workspace.database, workspace.checkout, found, draft, _by_user())
    click.echo(f"Updated memory {memory_id}.")


@memory.command()
@_ids
def confirm(ids: tuple[int, ...]) -> None:
    """Say that doubtful memories still hold. It is refused if their code has changed again since `show`."""
    from longthread.knowledge.memory import editing

    with _opened(ids) as (workspace, found):
        for each in found:
            if unseen := editing.confirm_as_shown(workspace.database, workspace.checkout, each, _by_user(), "user"):
                click.echo(harmless(unseen))
            click.echo(f"Confirmed memory {each.id}.")


@memory.command()
@_ids
@click.option("--off", is_flag=True, help="Unpin them.")
def pin(ids: tuple[int, ...], off: bool) -> None:
    """Put memories before all others."""
    from longthread.knowledge.memory import editing
    from longthread.knowledge.memory.draft import Draft

    with _opened(ids) as (workspace, found):
        for each in found:
            editing.edit(workspace.database, workspace.checkout, each, Draft(pinned=not off), _by_user())
            click.echo(f"{'Unpinned' if off else 'Pinned'} memory {each.id}.")


@memory.command()
@_ids
def archive(ids: tuple[int, ...]) -> None:
    """Put away memories that no longer hold."""
    _set_status(ids, "archived", "Archived")


@memory.command()
@_ids
def restore(ids: tuple[int, ...]) -> None:
    """Bring back archived or deleted memories."""
    _set_status(ids, "active", "Restored")


@memory.command()
@_ids
@click.option("--purge", is_flag=True, help="Erase their text from every file, backups too. This cannot be undone.")
def delete(ids: tuple[int, ...], purge: bool) -> None:
    """Delete memories. Only you can add them again."""
    from longthread.admin.forget import forget_memories
    from longthread.cli.forget import report_what_is_left

    if not purge:
        _set_status(ids, "deleted", "Deleted")
        return
    with _opened(ids) as (workspace, found):
        forgotten = forget_memories(workspace.home, workspace.database, found)
    for each in found:
        click.echo(f"Purged memory {each.id}.")
    report_what_is_left(forgotten)


@memory.command()
@click.argument("target")
def undo(target: str) -> None:
    """Take back a change, or a run of them.

    TARGET is a memory (12) for its latest change, a change as `show` lists it (c34), or a run. A change whose result
    has been changed again is kept.
    """
    from longthread.cli.workspace import open_workspace
    from longthread.knowledge.memory import changes
    from longthread.knowledge.memory.report import change_line

    with open_workspace() as workspace:
        result = changes.undo(workspace.database, changes.to_undo(workspace.database, workspace.checkout, target))
    for verb, some in (("Undid", result.undone), ("Kept", result.kept)):
        for change in some:
            click.echo(harmless(f"{verb} c{change.id} of memory {change.after.id}: {change_line(change)}"))
    if result.kept:
        raise UserError("A later change stands in the way of what was kept. Undo that first, or edit the memory.")


@memory.command()
@click.argument("file", required=False, type=click.Path(dir_okay=False, path_type=Path))
@click.option("--all", "everything", is_flag=True, help="Include private and archived memories, and your own.")
@click.option("--json", "as_json", is_flag=True, help="Write JSON lines, as for a FILE that ends in .jsonl.")
def export(file: Path | None, everything: bool, as_json: bool) -> None:
    """Write the shareable memories as Markdown, to review and commit."""
    from longthread.cli.workspace import open_workspace
    from longthread.knowledge.memory import files

    with open_workspace() as workspace:
        found = files.exportable(workspace.database, workspace.checkout, everything=everything)
    as_json = as_json or bool(file and file.suffix.lower() == ".jsonl")
    text = files.as_json_lines(found) if as_json else files.as_markdown(found)
    if file:
        files.write_export(file, text)
        click.echo(harmless(f"Wrote {len(found):,} to {file}."))
    else:
        print_exactly([text])


@memory.command("import")
@click.argument("file", type=click.File("rb"))
@click.option("--trust", is_flag=True, help="The file is your own: let it pin, and change private and user memories.")
def import_(file: BinaryIO, trust: bool) -> None:
    """Read an export, or any Markdown list, into this project. FILE may be - for standard input."""
    from longthread.cli.workspace import open_workspace
    from longthread.git import is_stray_link
    from longthread.knowledge.memory.changes import IMPORT
    from longthread.knowledge.memory.importing import import_memories

    if not trust and is_stray_link(Path.cwd(), Path(str(getattr(file, "name", "-")))):
        raise UserError(f"{file.name} is a link to a file that git does not track here. Name that file itself.")
    cause = _by_user(IMPORT, run="import")
    with open_workspace() as workspace:
        results, confined = import_memories(workspace.database, workspace.checkout, file.read(), cause, trusted=trust)
    click.echo(_summary(results, cause))
    if confined:
        click.echo(
            f"{confined:,} asked to be pinned or to hold in every project, which was not granted. "
            "If the file is your own, import it again with --trust."
        )


@contextmanager
def _opened(ids: Sequence[int]) -> Iterator[tuple["Workspace", list["Memory"]]]:
    """Every id is checked before anything changes."""
    from longthread.cli.workspace import open_workspace
    from longthread.knowledge.memory.changes import get_memory

    with open_workspace() as workspace:
        yield workspace, [get_memory(workspace.database, workspace.checkout, each) for each in dict.fromkeys(ids)]


def _set_status(ids: Sequence[int], status: "Status", verb: str) -> None:
    from longthread.knowledge.memory.editing import set_status

    with _opened(ids) as (workspace, found):
        for each in found:
            set_status(workspace.database, each, status, _by_user())
            click.echo(f"{verb} memory {each.id}.")


def _by_user(author: str = "user", run: str | None = None) -> "Cause":
    from longthread.store.memories import Cause

    return Cause(author, run=run and f"{run}-{os.urandom(4).hex()}")


def _summary(results: Sequence["Added"], cause: "Cause") -> str:
    counts = Counter(_COUNTS.get(result.outcome, result.outcome) for result in results)
    line = ", ".join(f"{count:,} {outcome}" for outcome, count in counts.items()) or "There were no memories to read"
    changed = counts.keys() - _COUNTS.values()
    return f"{line}. To take it back: longthread memory undo {cause.run}" if changed else f"{line}."


def _record(standing: "Standing") -> dict[str, Any]:
    from longthread.core.refs import ref_name

    memory = standing.memory
    names = ("id", "text", "category", "importance", "scope", "pinned", "shareable", "status", "created_at")
    return {name: getattr(memory, name) for name in (*names, "updated_at")} | {
        "state": standing.state,
        "checked": not standing.unchecked,
        "files": standing.files,
        "symbols": [anchor.symbol for anchor in memory.anchors if anchor.symbol],
        "saved_by": [{"agent": origin.agent, "file": origin.file} for origin in memory.origins if origin.digest],
        "sources": [{"session": source.session, "ref": ref_name(source.ref)} for source in memory.sources],
    }
