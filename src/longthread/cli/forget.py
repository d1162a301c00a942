"""`longthread forget`"""

import shlex
from collections.abc import Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING

import click

from longthread.cli.output import harmless, local_time, print_table
from longthread.errors import UserError

if TYPE_CHECKING:
    from longthread.admin.forget import Forgotten
    from longthread.store.purge import Removed
    from longthread.store.sessions import Session

_SINGULARS = {"summaries": "summary", "memories": "memory"}


@click.command()
@click.argument("session", required=False)
@click.option("--project", "whole_project", is_flag=True, help="Forget this project's sessions, memories and notes.")
@click.option("--keep-forks", is_flag=True, help="Leave the session's forks and subagents, and their copies of it.")
@click.option("--yes", "-y", is_flag=True, help="Do not ask first.")
def forget(session: str | None, whole_project: bool, keep_forks: bool, yes: bool) -> None:
    """Purge a session with its forks and subagents, or this project, and all that was derived from it.

    It also leaves the automatic backups, so this cannot be undone. The agent's own transcript is left as it is.
    If an agent goes on with the session, that is neither recorded nor folded, until `longthread record on`.
    """
    from longthread.admin.forget import forget_project, forget_sessions
    from longthread.cli.workspace import open_workspace
    from longthread.store.purge import descendants
    from longthread.store.recording import keep_out

    if whole_project == (session is not None):
        raise click.UsageError("Give either a SESSION or --project. `longthread sessions` lists the sessions.")
    with open_workspace() as workspace:
        if session is None:
            checkout, doomed = workspace.checkout, workspace.sessions()
            _ask(f"Forget all sessions ({len(doomed):,}), memories and notes of the project at {checkout.path}?", yes)
            may_return = keep_out(workspace.database, doomed)
            forgotten = forget_project(workspace.home, workspace.database, checkout.project_id)
        else:
            chosen = workspace.session(session)
            below = [] if keep_forks else descendants(workspace.database, chosen)
            _print_sessions("These forks and subagents go with it, unless you give --keep-forks:", below)
            _ask(f'Forget session {chosen.id} ("{chosen.title}") and all that was derived from it?', yes)
            doomed = [chosen, *below]
            may_return = keep_out(workspace.database, doomed)
            forgotten = forget_sessions(workspace.home, workspace.database, doomed)
    click.echo(f"Removed {_listed(forgotten.removed)}.")
    _say_what_follows(doomed, may_return)
    report_what_is_left(forgotten)


def _say_what_follows(doomed: Sequence["Session"], may_return: Sequence["Session"]) -> None:
    if kept_out := next((each for each in doomed if each not in may_return), None):
        click.echo(
            "If an agent goes on with a forgotten session, it is not recorded or folded, so start a new one. "
            f"To store it again instead: longthread record on {harmless(shlex.quote(kept_out.hint))}"
        )
    if may_return:
        click.echo(
            "A client that still has the conversation will send it again, and it is then recorded as a new session. "
            "End that client, or run `longthread record off`."
        )


def report_what_is_left(forgotten: "Forgotten") -> None:
    _print_sessions(
        "These sessions may still hold the text. If it has to go, `longthread forget` them:", forgotten.holders
    )
    if warning := forgotten.warning():
        raise UserError(warning)


def _print_sessions(heading: str, sessions: Sequence["Session"]) -> None:
    if sessions:
        click.echo(heading)
        print_table([(each.id, local_time(each.updated_at), each.title) for each in sessions], indent="  ")


def _ask(question: str, yes: bool) -> None:
    if not yes:
        click.confirm(harmless(question), abort=True, err=True)


def _listed(removed: "Removed") -> str:
    counts = [
        f"{count:,} {_SINGULARS.get(name, name.removesuffix('s')) if count == 1 else name}"
        for name, count in asdict(removed).items()
        if count and name != "texts"
    ]
    return ", ".join(counts) + ", and their entries in the search index" if counts else "the project's search index"
