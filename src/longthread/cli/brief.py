"""brief."""

import click

from longthread.cli.output import harmless, json_option, print_json


@click.command()
@click.argument("task", nargs=-1, required=True)
@json_option
def brief(task: tuple[str, ...], as_json: bool) -> None:
    """Say what this project's memory and history hold about a task.

    The background model writes a few points with refs. Without one you get the best search hits.
    """
    from longthread.background.brief import briefing
    from longthread.background.brief.sources import Scope
    from longthread.cli.workspace import open_workspace

    with open_workspace() as workspace:
        found = briefing.brief(workspace.home, workspace.database, Scope(workspace.checkout), " ".join(task))
    if as_json:
        print_json(found)
        return
    for notice in found.notices:
        click.echo(harmless(notice), err=True)
    click.echo(harmless("\n".join(found.lines())))
