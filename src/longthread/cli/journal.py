"""sessions, export and expand."""

import sys

import click

from longthread.cli.output import json_option, local_time, print_exactly, print_json, print_table


@click.command()
@click.option("--all", "everywhere", is_flag=True, help="List the sessions of every project.")
@json_option
def sessions(everywhere: bool, as_json: bool) -> None:
    """List this project's sessions, newest first."""
    from longthread.cli.workspace import open_workspace
    from longthread.knowledge.history.status import summarise

    with open_workspace() as workspace:
        found = [summarise(workspace.database, session) for session in workspace.sessions(everywhere=everywhere)]
    if as_json:
        print_json(found)
    elif not found:
        click.echo("No sessions yet. Start one with `longthread run claude` (or codex, opencode, pi).")
    else:
        rows = [(each.id, local_time(each.updated_at), f"{each.messages:,}", each.agent, each.title) for each in found]
        print_table([("ID", "LAST USED", "MESSAGES", "CLIENT", "OPENS WITH"), *rows])


@click.command()
@click.argument("session")
def export(session: str) -> None:
    """Print every message of a session as JSON lines."""
    from longthread.cli.workspace import open_workspace
    from longthread.knowledge.history.originals import export_lines

    with open_workspace() as workspace:
        sys.stdout.buffer.writelines(export_lines(workspace.database, workspace.session(session).id))
    sys.stdout.flush()  # here click ends quietly if the reader has gone; at exit Python would complain


@click.command()
@click.argument("session")
@click.argument("ref")
def expand(session: str, ref: str) -> None:
    """Print the original of a message, range or block.

    REF is a message (m42), a range (m42-m50) or a block (b3). A block opens one tier at a time.
    """
    from longthread.cli.workspace import open_workspace
    from longthread.knowledge.history import originals

    with open_workspace() as workspace:
        print_exactly(originals.expand(workspace.database, workspace.session(session).id, ref))
