"""runs."""

import click

from longthread.cli.output import json_option, local_time, print_json, print_table


@click.command()
@click.option("--all", "everywhere", is_flag=True, help="List the runs of every project.")
@click.option("--limit", type=click.IntRange(1, 1_000_000), default=20, show_default=True, help="How many to list.")
@click.option("--stop", type=click.IntRange(1, 2**31 - 1), metavar="ID", help="Stop a run. What it has decided stays.")
@json_option
def runs(everywhere: bool, limit: int, stop: int | None, as_json: bool) -> None:
    """List background runs and their cost, newest first."""
    from datetime import date

    from longthread.cli.workspace import open_workspace
    from longthread.config.config import load_config
    from longthread.errors import UserError
    from longthread.store.runs import day_total, list_runs, stop_run

    with open_workspace() as workspace:
        if stop is not None:
            if not stop_run(workspace.database, stop):
                raise UserError(f"No run {stop} is running. `longthread runs --all` lists them.")
            click.echo(f"Stopped run {stop}.")
            return
        found = list_runs(workspace.database, None if everywhere else workspace.checkout.project_id, limit)
        today = day_total(workspace.database, date.today().isoformat())
    if as_json:
        print_json(found)
        return
    if not found:
        click.echo("No runs yet. Background models are set under [background] in config.toml.")
        return
    rows = [
        (
            *(run.id, local_time(run.started_at), f"{run.role} {run.task}", run.model or "-"),
            *(f"{run.input_tokens + run.output_tokens:,}", f"${run.dollars:.4f}" if run.dollars else "-"),
            *(f"{run.seconds:.0f} s", run.outcome, f"{run.result} {run.cause}".strip()),
        )
        for run in found
    ]
    print_table([("ID", "STARTED", "WORK", "MODEL", "TOKENS", "COST", "TOOK", "OUTCOME", "DETAIL"), *rows])
    cap = load_config(workspace.home.config_file).background
    click.echo(
        f"\nToday, in all projects: ${abs(today.dollars):.2f} of ${cap.daily_dollars:.2f}, "
        f"{today.tokens:,} of {cap.daily_tokens:,} tokens."
    )
