"""`longthread forget`"""

from dataclasses import asdict
from typing import TYPE_CHECKING

import click

from longthread.cli.output import harmless, local_time, print_table
from longthread.errors import UserError

if TYPE_CHECKING:
    from longthread.store.purge import Removed

_SINGULARS = {"summaries": "summary", "memories": "memory"}


@click.command()
@click.argument("session", required=False)
@click.option("--project", "whole_project", is_flag=True, help="Forget this project's sessions, memories and notes.")
@click.option("--yes", "-y", is_flag=True, help="Do not ask first.")
def forget(session: str | None, whole_project: bool, yes: bool) -> None:
    """Purge a session or this project, and all that was derived from it.

    This cannot be undone. The agent's own transcript is left as it is.
    """
    from longthread.admin.forget import forget_project, forget_session
    from longthread.cli.workspace import open_workspace
    from longthread.store.purge import related_sessions

    if whole_project == (session is not None):
        raise click.UsageError("Give either a SESSION or --project. `longthread sessions` lists the sessions.")
    with open_workspace() as workspace:
        if session is None:
            checkout, related = workspace.checkout, []
            count = len(workspace.sessions())
            _ask(f"Forget all sessions ({count:,}), memories and notes of the project at {checkout.path}?", yes)
            removed, scrubbed = forget_project(workspace.home, workspace.database, checkout.project_id)
        else:
            chosen = workspace.session(session)
            _ask(f'Forget session {chosen.id} ("{chosen.title}") and all that was derived from it?', yes)
            related = related_sessions(workspace.database, chosen)
            removed, scrubbed = forget_session(workspace.home, workspace.database, chosen)
    click.echo(f"Removed {_listed(removed)}.")
    if related:
        click.echo("These forks and subagents may hold copies of its text. Forget them too if it has to go:")
        print_table([(each.id, local_time(each.updated_at), each.title) for each in related], indent="  ")
    if not scrubbed:
        raise UserError(
            "The store is busy or its disk is full, so some of the text may be left in its files. "
            f"Run `longthread stop`, and then: sqlite3 {workspace.home.database} VACUUM"
        )


def _ask(question: str, yes: bool) -> None:
    if not yes:
        click.confirm(harmless(question), abort=True, err=True)


def _listed(removed: "Removed") -> str:
    counts = [
        f"{count:,} {_SINGULARS.get(name, name.removesuffix('s')) if count == 1 else name}"
        for name, count in asdict(removed).items()
        if count
    ]
    return ", ".join(counts) + ", and their entries in the search index" if counts else "the project's search index"
