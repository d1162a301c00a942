"""status."""

import time
from typing import TYPE_CHECKING

import click

from longthread.cli.output import harmless, json_option, local_time, print_json, print_table

if TYPE_CHECKING:
    from longthread.proxy.status import SessionStatus

_FOLDS_SHOWN = 10
_PROBLEM_SECONDS = 86_400


@click.command()
@click.argument("session", required=False)
@json_option
def status(session: str | None, as_json: bool) -> None:
    """Show a session's view, cache, folds and saving.

    Without SESSION it shows this project's latest one.
    """
    from longthread.cli.workspace import open_workspace
    from longthread.daemon.control import describe
    from longthread.proxy.status import session_status
    from longthread.store.problems import Problem, list_problems

    with open_workspace() as workspace:
        daemon = describe(workspace.home)
        chosen = workspace.session(session) if session else next(iter(workspace.sessions()), None)
        figures = session_status(workspace.database, chosen) if chosen else None
        problems = list_problems(workspace.database, since=time.time() - _PROBLEM_SECONDS)
    problems += [Problem(**problem) for problem in daemon.pop("problems")] if daemon else []
    if as_json:
        print_json({"daemon": daemon, "session": figures, "problems": [problem._asdict() for problem in problems]})
        return
    running = f"running on port {workspace.home.last_port()} (pid {daemon['pid']})" if daemon else "not running"
    click.echo(f"The daemon is {running}.")
    if figures:
        _print_session(figures)
    else:
        click.echo("This project has no sessions yet.")
    for text, problem in {problem.text: problem for problem in problems}.items():
        click.secho(f"Problem at {local_time(problem.created_at)}: {harmless(text)}", fg="red")


def _print_session(figures: "SessionStatus") -> None:
    click.echo(f"Session {figures.id}: {harmless(figures.title)}")
    rows = [("Journal", f"{figures.messages:,} messages, {figures.requests:,} requests")]
    if figures.view_tokens and figures.window:
        share = figures.view_tokens / figures.window
        rows.append(("View", f"{figures.view_tokens:,} of {figures.window:,} tokens ({share:.0%}) on {figures.model}"))
        rows.append(("History", f"about {figures.history_tokens:,} tokens"))
    if figures.cache_hit_rate is not None:
        rows.append(("Cache hits", f"{figures.cache_hit_rate:.0%} of input tokens"))
    if figures.net_saving is not None:
        dollars = "" if figures.net_saving_dollars is None else f" (${figures.net_saving_dollars:,.2f})"
        rows.append(
            (
                "Net saving",
                f"{figures.net_saving:.0%}{dollars} of input cost, against an estimate of the agent's own compaction",
            )
        )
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
