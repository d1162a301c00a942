"""`longthread import`"""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING

import click

from longthread.agents.table import AGENTS
from longthread.cli.output import harmless, json_option, print_json, print_table

if TYPE_CHECKING:
    from longthread.agents.importing.importer import Report
    from longthread.agents.importing.session import Imported

_MOST_WARNINGS = 10  # for each transcript
_PASSED_OVER = {
    "unchanged": "up to date",
    "proxied": "already journalled by the proxy",
    "forgotten": "forgotten (give a transcript's own path to bring it back)",
    "unrecorded": "not to be recorded (see `longthread record`)",
    "empty": "without a reply",
}


@click.command("import")
@click.argument("paths", metavar="[PATH]...", nargs=-1, type=click.Path(path_type=Path))
@click.option("--all", "everywhere", is_flag=True, help="Import the sessions of every project.")
@click.option("--agent", "agents", multiple=True, type=click.Choice(AGENTS), help="Only this agent's.")
@click.option("--dry-run", is_flag=True, help="List the transcripts, and import none.")
@json_option
def import_(paths: tuple[Path, ...], everywhere: bool, agents: tuple[str, ...], dry_run: bool, as_json: bool) -> None:
    """Import your agents' past sessions.

    It finds this project's transcripts where Claude Code, Codex, Gemini CLI, Oh My Pi, OpenCode and Pi keep them. With
    PATH it imports all that those files or folders hold, each session into the project in which it ran. Running it
    again adds only what is new.
    """
    from longthread.agents.importing.finding import find_transcripts
    from longthread.agents.importing.importer import import_all
    from longthread.cli.workspace import open_workspace
    from longthread.evaluation.replay.terminal import progress_bar

    with open_workspace() as workspace, progress_bar("Importing") as on_progress:
        project_id = None if everywhere or paths else workspace.checkout.project_id
        found = find_transcripts(paths, agents)
        report = import_all(workspace.database, found, project_id, on_progress, dry_run=dry_run)
    for outcome in report.outcomes:
        _warn(outcome)
    if as_json:
        print_json(list(map(_as_json, report.outcomes)))
    else:
        _show(report, dry_run=dry_run)
    if report.errors:
        raise click.ClickException(harmless("\n".join(report.errors)))


def _warn(outcome: "Imported") -> None:
    address, unit = outcome.source.address, "row" if outcome.source.shares_file else "line"
    for number, reason in outcome.problems[:_MOST_WARNINGS]:
        click.echo(harmless(f"{address}: skipped {unit} {number}: {reason}."), err=True)
    if len(outcome.problems) > _MOST_WARNINGS:
        click.echo(harmless(f"{address}: skipped {len(outcome.problems):,} damaged {unit}s in all."), err=True)


def _as_json(outcome: "Imported") -> dict[str, object]:
    return {
        "path": outcome.source.address,
        "agent": outcome.source.agent,
        "directory": outcome.source.directory,
        "status": outcome.status,
        "session": outcome.session,
        "added": outcome.added,
        "skipped_lines": [problem.line for problem in outcome.problems],
        "left_out": {what.name.lower(): count for what, count in outcome.left_out.items()},
    }


def _show(report: "Report", *, dry_run: bool) -> None:
    outcomes, counts = report.outcomes, Counter(outcome.status.value for outcome in report.outcomes)
    if dry_run and outcomes:
        rows = [(each.status, f"{each.added:,}", each.source.agent, each.source.address) for each in outcomes]
        print_table([("STATUS", "TO ADD", "AGENT", "TRANSCRIPT"), *rows])
    if added := sum(outcome.added for outcome in outcomes):
        verb = "Would import" if dry_run else "Imported"
        click.echo(f"{verb} {counted(added, 'message')} of {counted(counts['new'] + counts['grown'], 'session')}.")
    else:
        click.echo("Nothing to import." if outcomes else "Found no transcripts.")
    if left_out := sum((outcome.left_out for outcome in outcomes), Counter[str]()):
        click.echo(f"Left out: {'; '.join(f'{what} ({count:,})' for what, count in sorted(left_out.items()))}.")
    for status, meaning in _PASSED_OVER.items():
        if counts[status]:
            click.echo(f"{counted(counts[status], 'session')} {meaning}.")
    if report.elsewhere:
        click.echo(f"{counted(report.elsewhere, 'session')} of other projects; --all imports those too.")


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
