"""status."""

import time
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import click

from longthread.cli.controls import print_pins, session_option
from longthread.cli.output import harmless, json_option, local_time, print_json, print_table
from longthread.cli.tools import read_json_object
from longthread.errors import UserError

if TYPE_CHECKING:
    from longthread.background.historian.backlog import Backlog
    from longthread.knowledge.history.additions import Additions
    from longthread.knowledge.history.status import SessionStatus
    from longthread.store.problems import Problem

_FOLDS_SHOWN = 10
_PROBLEM_SECONDS = 86_400


@click.command()
@click.argument("name", metavar="[SESSION]", required=False)
@session_option
@click.option("--line", is_flag=True, help="Print one line, for a status bar.")
@click.option("--stdin", "from_stdin", is_flag=True, help="Take the session from Claude Code's status-line JSON.")
@json_option
def status(name: str | None, session: str | None, line: bool, from_stdin: bool, as_json: bool) -> None:
    """Show a session's view, cache, folds and saving.

    Without SESSION it shows this project's latest one.
    """
    if line and as_json:
        raise click.UsageError("Give --line or --json, not both.")
    session = _session_from_stdin() if from_stdin else session or name
    if line:
        from longthread.cli.status_line import status_line

        click.echo(status_line(session))
        return
    try:
        _print_report(session, as_json)
    except UserError:
        _print_daemons_problems()
        raise


def _session_from_stdin() -> str:
    session = read_json_object().get("session_id")
    if not (session and isinstance(session, str)):
        raise UserError('The JSON on standard input has no "session_id". Leave out --stdin for the latest session.')
    return session


def _print_daemons_problems() -> None:
    """When the store cannot be read, only the daemon knows what has gone wrong."""
    from longthread.config.home import Home
    from longthread.daemon.control import describe
    from longthread.store.problems import Problem

    if daemon := describe(Home.find()):
        _print_problems([Problem(**problem) for problem in daemon["problems"]], err=True)


def _print_report(session: str | None, as_json: bool) -> None:
    from longthread.admin.setup.config_faults import config_faults
    from longthread.background.historian.backlog import backlog_of
    from longthread.cli.workspace import open_workspace
    from longthread.config.config import load_config
    from longthread.daemon.control import describe
    from longthread.engine.tools.controls import list_pins
    from longthread.knowledge.history.branch import Branch
    from longthread.knowledge.history.status import learned_limits, session_additions, session_status
    from longthread.store.problems import Problem, list_problems
    from longthread.store.recording import is_recorded
    from longthread.store.runs import latest_failures

    with open_workspace() as workspace:
        daemon = describe(workspace.home)
        chosen = workspace.session(session) if session else next(iter(workspace.sessions()), None)
        figures = session_status(workspace.database, chosen) if chosen else None
        added = session_additions(workspace.database, chosen) if chosen else None
        branch = Branch.used_last(workspace.database, chosen) if chosen else None
        pins = list_pins(branch) if branch else []
        problems = list_problems(workspace.database, since=time.time() - _PROBLEM_SECONDS)
        try:
            backlog = backlog_of(workspace.home, branch) if branch else None
            mode = load_config(workspace.home.config_file).folding.mode
        except UserError:  # a broken config must not hide the rest
            backlog, mode = None, None
        problems += [Problem(None, time.time(), fault) for fault in config_faults(workspace.home, Path.cwd())]
        learned = learned_limits(workspace.database, time.time())
        project_id = chosen.project_id if chosen else workspace.checkout.project_id
        recorded = is_recorded(workspace.database, project_id, chosen.hint if chosen else "")
        problems += [
            Problem(run.session_id, run.started_at, f"The {run.role} failed ({run.outcome}): {run.cause}")
            for run in latest_failures(workspace.database, project_id).values()
            if run.started_at > time.time() - _PROBLEM_SECONDS
        ]
    problems += [Problem(**problem) for problem in daemon.pop("problems")] if daemon else []
    if as_json:
        more = {"added_tokens": added and asdict(added), "pins": pins, "historian": backlog}
        shown = asdict(figures) | more if figures else None
        print_json(
            {
                "daemon": daemon,
                "folding": mode,
                "learned_limits": list(map(asdict, learned)),
                "recorded": recorded,
                "session": shown,
                "problems": [problem._asdict() for problem in problems],
            }
        )
        return
    running = f"running on port {workspace.home.last_port()} (pid {daemon['pid']})" if daemon else "not running"
    click.echo(f"The daemon is {running}.")
    if not recorded:
        click.echo("Recording is off here, so nothing new is stored or folded. See `longthread record`.")
    if mode in ("off", "shadow"):
        click.echo(f"Folding is {'off' if mode == 'off' else 'in shadow mode'}, so agents compact by themselves.")
    for limit in learned:
        click.echo(harmless(f"{limit.describe()}. The full size is tried again at {local_time(limit.expires_at)}."))
    if figures:
        _print_session(figures, added, backlog)
        print_pins(pins, indent="  ")
    else:
        click.echo("This project has no sessions yet.")
    _print_problems(problems)


def _print_problems(problems: list["Problem"], *, err: bool = False) -> None:
    for text, problem in {problem.text: problem for problem in problems}.items():
        click.secho(f"Problem at {local_time(problem.created_at)}: {harmless(text)}", fg="red", err=err)


def _dollars(amount: float | None) -> str:
    return "" if amount is None else f" ({'-' * (amount < 0)}${abs(amount):,.2f})"


def _print_session(figures: "SessionStatus", added: "Additions | None", backlog: "Backlog | None") -> None:
    click.echo(f"Session {figures.id}: {harmless(figures.title)}")
    rows = [("Journal", f"{figures.messages:,} messages, {figures.requests:,} requests")]
    if figures.view_tokens and figures.window:
        share = figures.view_tokens / figures.window
        rows.append(("View", f"{figures.view_tokens:,} of {figures.window:,} tokens ({share:.0%}) on {figures.model}"))
        rows.append(("History", f"about {figures.history_tokens:,} tokens"))
    if added and added.total:
        rows.append(("Added", added.describe()))
    if figures.cache_hit_rate is not None:
        rows.append(("Cache hits", f"{figures.cache_hit_rate:.0%} of input tokens"))
    if figures.input_tokens:
        rows.append(("Input", f"{figures.input_tokens:,} tokens{_dollars(figures.input_dollars)} in all"))
    if figures.net_saving is not None:
        cost = f"{figures.net_saving:.0%}{_dollars(figures.net_saving_dollars)} of input cost"
        tokens = figures.baseline_tokens - figures.input_tokens
        rows.append(("Net saving", f"{cost} and {tokens:,} tokens, against an estimate of the agent's own compaction"))
    if figures.shadow:
        rows.append(("Shadow", figures.shadow.describe()))
    if figures.background_tokens:
        cost = f" (${figures.background_dollars:,.2f})" if figures.background_dollars else ""
        rows.append(("Background", f"{figures.background_tokens:,} tokens{cost}, taken off the saving"))
    if backlog:
        rows.append(("Historian", backlog.describe()))
    if figures.paused:
        rows.append(("Paused", "only the window can demand a fold; `longthread resume` ends this"))
    print_table([*rows, ("Folds", len(figures.folds))], indent="  ")
    shown = [
        (
            local_time(fold.created_at),
            f"at {fold.at}",
            f"{fold.tokens_before:,} -> {fold.tokens_after:,} tokens",
            fold.cause,
        )
        for fold in figures.folds[-_FOLDS_SHOWN:]
    ]
    print_table(shown, indent="    ")
