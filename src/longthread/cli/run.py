"""`longthread run`: start a coding agent with its model calls going through the proxy."""

import os
import signal
import sys
from collections.abc import Mapping
from functools import partial
from itertools import chain
from pathlib import Path
from typing import NoReturn

import click

from longthread.agents.table import AGENTS
from longthread.errors import UserError

# -P keeps the project's own files off the import path.
URL_COMMAND = (sys.executable, "-P", "-c", f"from {__name__} import print_proxy_url; print_proxy_url()")


@click.command(context_settings={"allow_interspersed_args": False})
@click.option("--no-record", is_flag=True, help="Store nothing of this session. The agent compacts it by itself.")
@click.option("--from", "source", metavar="SESSION", help="Go on from this session of any agent, or from the `last`.")
@click.argument("agent", type=click.Choice(AGENTS))
@click.argument("arguments", nargs=-1, type=click.UNPROCESSED)
def run(agent: str, arguments: tuple[str, ...], no_record: bool, source: str | None) -> None:
    """Start a coding agent through the proxy.

    ARGUMENTS go to the agent. The daemon starts if needed, and the agent's own config is left as it is.
    """
    from longthread.agents.base_urls import UNRECORDED, records
    from longthread.agents.discovery import find_program
    from longthread.agents.launch import Invocation
    from longthread.config.config import load_config
    from longthread.config.home import Home, write_private
    from longthread.daemon.control import ensure_running

    resuming = [word for word in arguments if word.partition("=")[0] in AGENTS[agent].resumes_with]
    if source is not None and resuming:
        raise UserError(f"--from starts a new conversation, but `{resuming[0]}` reopens an old one. Leave one out.")
    found = find_program(agent, os.environ)
    program, environment = str(found.path), found.environment(os.environ)
    home, directory = Home.find(), Path.cwd()
    ensure_running(home)
    recorded = not no_record and records(home, directory)
    if source is not None and not recorded:
        raise UserError("--from needs recording. Leave out --no-record, or run `longthread record on`.")
    mark = _hand_over(source) if source is not None else UNRECORDED * (not recorded)
    launch = AGENTS[agent].launch(
        Invocation(
            program=program,
            arguments=arguments,
            environment=environment,
            directory=directory,
            url_for=partial(proxy_url, directory, mark=mark),
            url_command=(*URL_COMMAND, str(directory), mark),
            scratch=home.data / "launch",
            terminal=_terminal(),
            own_compaction=not (recorded and load_config(home.config_file).folds),
        )
    )
    if launch.notice:
        click.secho(launch.notice, fg="yellow", err=True)
    for path, text in launch.files.items():
        for folder in reversed(path.relative_to(home.data).parents):  # `parents=True` would ignore the mode
            (home.data / folder).mkdir(mode=0o700, exist_ok=True)
        write_private(path, text)
    _become([program, *launch.arguments], {**environment, **_proxy_exemption(os.environ), **launch.variables})


def _hand_over(name: str) -> str:
    """The ticket, as a mark for the base URL."""
    from longthread.cli.output import harmless
    from longthread.cli.workspace import open_workspace
    from longthread.core.journal.handover import Handover
    from longthread.knowledge.history.recent_work import sessions_here
    from longthread.store.journal import load_tree
    from longthread.store.sessions import new_session_id

    with open_workspace() as workspace:
        database, checkout = workspace.database, workspace.checkout
        # The others are for a checkout whose sessions were imported, or are from a script or an older release.
        others = (each for each in workspace.sessions() if each.directory == checkout.path and "/" not in each.hint)
        latest = chain(sessions_here(database, checkout), (each for each in others if each.role != "subagent"))
        for session in latest if name == "last" else [workspace.session(name)]:
            if session.project_id != checkout.project_id:
                raise UserError(f"Session {session.id} belongs to another project. Run this in {session.directory}.")
            tree = load_tree(database, session.id)
            if any(map(tree.is_reply, tree.lineage(head := session.tip or tree.newest))):
                click.echo(harmless(f"Going on from session {session.id}: {session.title}"), err=True)
                return str(Handover(session.id, head, new_session_id()))
    which = "No session in this checkout has an answer" if name == "last" else "That session has no answer"
    raise UserError(f"{which} yet, so there is nothing to go on from. `longthread sessions` lists the sessions.")


def proxy_url(directory: Path, upstream: str, *, mark: str = "") -> str:
    """The base URL that stands in for `upstream`, on a daemon that is running. `mark` is as for `marked_url`."""
    from longthread.agents.base_urls import base_url, is_ours, marked_url, name_upstream
    from longthread.config.home import Home
    from longthread.daemon.control import ensure_running

    home = Home.find()
    ensure_running(home)
    if is_ours(home, upstream):  # As when one agent starts another.
        return marked_url(home, upstream, mark)
    upstream = upstream.rstrip("/")
    root = upstream.removesuffix("/v1")  # Providers are named without it, so that one serves every dialect.
    return base_url(home, name_upstream(home, root), directory) + mark + upstream.removeprefix(root)


def print_proxy_url() -> None:
    """The body of URL_COMMAND."""
    directory, *marks, upstream = sys.argv[1:]  # an agent that was started before an upgrade gives no mark
    try:
        print(proxy_url(Path(directory), upstream, mark="".join(marks)))
    except UserError as error:
        sys.exit(str(error))


def _terminal() -> str:
    if sys.platform == "win32":
        return ""
    return os.ttyname(2) if os.isatty(2) else ""


def _proxy_exemption(environment: Mapping[str, str]) -> dict[str, str]:
    """Keep the agent's calls to the daemon away from a corporate HTTP proxy, which the daemon itself still uses."""
    if not any(name.lower() in ("http_proxy", "https_proxy", "all_proxy") for name in environment):
        return {}
    exempt = environment.get("no_proxy") or environment.get("NO_PROXY")
    if exempt == "*":
        return {}
    return dict.fromkeys(("no_proxy", "NO_PROXY"), f"{exempt},127.0.0.1" if exempt else "127.0.0.1")


def _become(argv: list[str], environment: Mapping[str, str]) -> NoReturn:
    """Hand this process to the agent, and with it the terminal, the signals and the exit code."""
    if sys.platform == "win32":  # Its exec returns to the shell at once.
        import subprocess

        signal.signal(signal.SIGINT, lambda *_: None)
        sys.exit(subprocess.call(argv, env=environment))
    # Python ignores these two, and an ignored signal would stay ignored in the agent.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    try:
        os.execve(argv[0], argv, environment)
    except OSError as error:
        raise UserError(f"Cannot start {argv[0]}: {error.strerror}. Reinstall it.") from error
