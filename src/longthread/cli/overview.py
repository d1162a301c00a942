"""A bare `longthread`: this project's state, and the next step."""

import os
import time

import click

from longthread.agents.discovery import find_agents
from longthread.cli.output import harmless, local_time, print_table
from longthread.cli.status_line import status_line
from longthread.cli.workspace import open_workspace
from longthread.knowledge.history.status import counted
from longthread.knowledge.memory.standing import active_memories, standings
from longthread.store.problems import list_problems
from longthread.store.recording import is_recorded

_DAY = 86_400


def print_overview() -> None:
    with open_workspace() as workspace:
        database, checkout, sessions = workspace.database, workspace.checkout, workspace.sessions()
        memories = standings(checkout, active_memories(database, checkout))
        problems, recorded = list_problems(database, time.time() - _DAY), is_recorded(database, checkout.project_id)
        is_running = workspace.home.daemon_is_alive()
    doubtful = sum(each.state == "doubtful" for each in memories)
    rows = [
        ("Project", checkout.path + ("" if recorded else " (not recorded; see `longthread record`)")),
        ("Daemon", "running" if is_running else "not running; it starts when an agent needs it"),
        ("Memories", f"{len(memories):,}" + (f", of which {doubtful:,} doubtful" if doubtful else "")),
        ("Sessions", f"{len(sessions):,}"),
    ]
    for latest in sessions[:1]:
        figures = status_line(latest.id).removeprefix("longthread: ")
        rows += [("Latest", f"{latest.id}  {local_time(latest.updated_at)}  {latest.title}"), ("", figures)]
    print_table(rows)
    if problems:
        step = f"longthread had {counted(len(problems), 'problem')} in the last day. `longthread status` lists them."
    elif doubtful:
        step = "Code has changed under some memories. `longthread memory list --state doubtful` shows which."
    else:
        step = _start_an_agent(is_first=not sessions)
    click.echo(f"\nNext: {harmless(step)}\n`longthread --help` lists all commands.")


def _start_an_agent(*, is_first: bool) -> str:
    agent = next(iter(find_agents(os.environ)), "AGENT")
    more = "`longthread setup` imports your past sessions." if is_first else "`longthread dashboard` shows more."
    return f"`longthread run {agent}` starts a session here. {more}"
