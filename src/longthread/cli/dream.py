"""`longthread dream`."""

from dataclasses import asdict
from typing import TYPE_CHECKING

import click

from longthread.cli.output import harmless, json_option, local_time, print_json, print_table
from longthread.errors import UserError

if TYPE_CHECKING:
    from longthread.background.dreamer.history import Line
    from longthread.cli.workspace import Workspace


@click.command()
@click.argument("task", required=False)
@click.option("--dry-run", is_flag=True, help="List what TASK would take on. Change nothing and call no model.")
@click.option("--show", metavar="RUN", help="List a run's changes, with their reasons.")
@click.option("--undo", metavar="RUN", help="Take back a run's changes, or one such as d12.")
@json_option
def dream(task: str | None, dry_run: bool, show: str | None, undo: str | None, as_json: bool) -> None:
    """Run one upkeep task now, or list the tasks.

    The exit status is 0 only if nothing in the run's scope failed or was left.
    """
    from longthread.background.dreamer.history import changes_of, undo_run
    from longthread.cli.workspace import open_workspace

    if sum(each is not None for each in (task, show, undo)) > 1 or (dry_run and task is None):
        raise click.UsageError("Give one of TASK, --show and --undo. --dry-run goes with TASK.")
    with open_workspace() as workspace:
        if show is not None:
            _print_changes(changes_of(workspace.database, workspace.checkout, show), as_json)
        elif undo is not None:
            lines = undo_run(workspace.home, workspace.database, workspace.checkout, undo)
            _print_changes(lines, as_json)
            if not all(line.undone for line in lines):
                raise UserError("A later change stands in the way of what is still in force. Undo that first.")
        elif task is None:
            _list(workspace, as_json)
        else:
            (_preview if dry_run else _run)(workspace, task, as_json)


def _run(workspace: "Workspace", task: str, as_json: bool) -> None:
    from longthread.background.dreamer.dream import dream

    def progress(line: str) -> None:
        click.echo(harmless(line), err=True)

    result = dream(workspace.home, workspace.database, workspace.checkout, task, progress)
    if as_json:
        print_json(asdict(result))
    else:
        click.echo(f"{task}: {result.summary}.")
        if result.changes:
            click.echo(f"To see the changes: longthread dream --show {result.run} (or --undo)")
    if not result.ok:
        raise UserError(harmless(result.cause))


def _preview(workspace: "Workspace", task: str, as_json: bool) -> None:
    from longthread.background.dreamer.dream import preview
    from longthread.core.text import one_line

    result = preview(workspace.home, workspace.database, workspace.checkout, task)
    if as_json:
        print_json(asdict(result))
    else:
        click.echo(harmless(f"{task} would take on: {result.scope}."))
        print_table([(key, one_line(title, 100)) for key, title in result.items.items()], indent="  ")


def _list(workspace: "Workspace", as_json: bool) -> None:
    from longthread.background.dreamer.schedule import overview

    tasks = overview(workspace.home, workspace.database, workspace.checkout.project_id)
    if fault := next((each.fault for each in tasks if each.fault), None):
        raise UserError(fault)
    if as_json:
        print_json(tasks)
        return
    rows = [
        (
            each.task,
            each.schedule or "off",
            local_time(each.next_run) if each.next_run else "after a session" if each.schedule else "",
            local_time(each.last_run) if each.last_run else "never",
            each.outcome,
        )
        for each in tasks
    ]
    print_table([("TASK", "SCHEDULE", "NEXT RUN", "LAST RUN", "OUTCOME"), *rows])
    if not any(each.has_model for each in tasks):
        click.echo("No model is picked, so tasks do only what code can. Set model under [background] in config.toml.")


def _print_changes(lines: "list[Line]", as_json: bool) -> None:
    if as_json:
        print_json([line._asdict() for line in lines])
    else:
        print_table([("undone" if line.undone else "in force", line.what) for line in lines])
