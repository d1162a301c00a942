"""search and index."""

import math
import sys
from typing import TYPE_CHECKING

import click

from longthread.cli.output import harmless, json_option, local_time, print_json
from longthread.errors import UserError

if TYPE_CHECKING:
    from longthread.knowledge.search.searcher import Hit


@click.command()
@click.argument("query", nargs=-1)
@click.option(
    "--kind",
    "kinds",
    multiple=True,
    type=click.Choice(["message", "block", "memory", "note", "commit"]),
    help="Only this kind. Can be repeated.",
)
@click.option("--session", metavar="ID", help="Only this session.")
@click.option("--since", default="", metavar="TIME", help="A date (2026-01-31) or an age (12h, 3d, 2w).")
@click.option("--until", default="", metavar="TIME", help="Likewise.")
@click.option("--file", default="", metavar="PATH", help="Only what touches or mentions this file or folder.")
@click.option("--limit", type=click.IntRange(1, 10_000), default=10, show_default=True, metavar="N")
@click.option("--all-projects", is_flag=True, help="Search every project of yours, and name each hit's.")
@click.option("--stdin", "from_stdin", is_flag=True, help="Read a query a line, and answer each in turn.")
@json_option
def search(
    query: tuple[str, ...],
    kinds: tuple[str, ...],
    session: str | None,
    since: str,
    until: str,
    file: str,
    limit: int,
    all_projects: bool,
    from_stdin: bool,
    as_json: bool,
) -> None:
    """Search this project's sessions, memories, notes and commits.

    QUERY is a question, some words, or exact text such as a name, a path or an error. Put -- before one that
    starts with a dash.
    """
    if from_stdin == bool(" ".join(query).strip()):
        raise click.UsageError("Give either a query or --stdin.")
    if all_projects and session is not None:
        raise click.UsageError("Give either --session or --all-projects.")
    from longthread.cli.workspace import open_workspace
    from longthread.knowledge.search import searcher
    from longthread.knowledge.search.everywhere import search_everywhere
    from longthread.knowledge.search.filters import Filters, parse_time

    lines = (line.decode("utf-8-sig", errors="replace").strip() for line in sys.stdin.buffer)
    said: set[str] = set()
    with open_workspace() as workspace:
        only = workspace.session(session) if session is not None else None
        if only and only.project_id != workspace.checkout.project_id:
            raise UserError(f"Session {only.id} belongs to another project. Search from its folder.")
        filters = Filters(kinds, only.id if only else "", parse_time(since), parse_time(until, end_of_day=True), file)
        for text in filter(None, lines) if from_stdin else [" ".join(query)]:
            if all_projects:
                found = search_everywhere(workspace.home, workspace.database, text, filters, limit)
            else:
                found = searcher.search(workspace.home, workspace.database, workspace.checkout, text, filters, limit)
            for notice in found.notices:
                if notice not in said:
                    said.add(notice)
                    click.echo(harmless(notice), err=True)
            if as_json:
                print_json(found.hits)
            else:
                click.echo("\n".join(map(_entry, found.hits)) or "Nothing found.")


def _entry(hit: "Hit") -> str:
    name = f"{hit.session} {hit.ref}" if hit.session else f"{hit.kind} {hit.ref[:12]}"
    name = harmless(f"{hit.project}: {name}") if hit.project else name
    facts = harmless(f"{hit.label}{hit.caveat and ', ' + hit.caveat.partition(':')[0]}  {local_time(hit.time)}")
    return f"{click.style(name, bold=True)}  {click.style(facts, dim=True)}\n    {harmless(hit.text)}"


@click.command()
def index() -> None:
    """Bring this project's search index up to date.

    The first run downloads the embedding model. After that the daemon keeps the index current by itself.
    """
    from msgspec.structs import replace
    from rich.console import Console
    from rich.progress import Progress

    from longthread.cli.workspace import open_workspace
    from longthread.config.config import load_config
    from longthread.knowledge.search import upkeep
    from longthread.knowledge.search.connect import vectors_of, with_index
    from longthread.knowledge.search.index import Index

    with open_workspace() as workspace:
        settings, project_id = load_config(workspace.home.config_file).search, workspace.checkout.project_id
        if not _fetch_model(settings.model):
            settings = replace(settings, model="")
        console = Console(stderr=True)

        def work(index: Index) -> dict[str, int]:
            with Progress(console=console, transient=True, disable=not console.is_terminal) as progress:
                task = progress.add_task("Reading", total=None)
                upkeep.run_steps(upkeep.text_steps(index, workspace.database, project_id, settings), math.inf)
                progress.update(task, description="Embedding", total=vectors_of(index, settings.model).count_waiting())
                for passages in upkeep.vector_steps(index, settings):
                    progress.advance(task, passages)
            return index.count_items()

        counts = with_index(workspace.home, workspace.database, project_id, work)
    held = ", ".join(f"{kind} {count:,}" for kind, count in counts.items()) or "nothing yet"
    click.echo(f"The index is up to date{'' if settings.model else ', for full-text search only'}. It holds: {held}.")


def _fetch_model(name: str) -> bool:
    """Whether the model can be used."""
    from longthread.knowledge.search import model

    if name and not model.can_run():
        click.echo(model.NO_RUNTIME, err=True)
        return False
    try:
        if name and not model.is_on_disk(name):
            model.download(name, announce=lambda text: click.echo(text, err=True))
        return bool(name and model.load_model(name))
    except UserError as fault:
        click.echo(harmless(str(fault)), err=True)
        return False
