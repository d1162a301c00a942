"""Checks of the config and the daemon."""

import socket
from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path

from longthread.background.dreamer.settings import settings_of
from longthread.background.dreamer.table import TASKS
from longthread.cli.checks.findings import Finding, Patient
from longthread.config.config import load_config
from longthread.config.project import FILE_NAME, project_layer
from longthread.daemon import control
from longthread.errors import UserError


def check_config(patient: Patient) -> Iterator[Finding]:
    file = patient.home.config_file
    fix = f"Correct {file}, or the variable that overrides it."
    try:
        patient.config = load_config(file)
    except UserError as fault:
        yield Finding("error", "The config is not valid, so no daemon can start.", fix, str(fault))
        return
    if ignored := project_layer(Path.cwd()).ignored():
        summary = f"This repository's {FILE_NAME} is ignored, in whole or in part."
        yield Finding("warning", summary, "Correct it. `longthread config check` names each line.", "\n".join(ignored))
    try:
        for task in TASKS:
            settings_of(patient.config, task)
    except UserError as fault:
        yield Finding("error", "A background task's settings are not valid, so it does not run.", fix, str(fault))
    else:
        yield Finding("ok", f"{file} is valid." if file.exists() else f"There is no {file}, so the defaults hold.")


def check_daemon(patient: Patient) -> Iterator[Finding]:
    home = patient.home
    try:
        home.token()
    except UserError:
        fix = f"Delete {home.data / 'token'}, run `longthread stop`, and repeat each `longthread install`."
        yield Finding("error", "The token file holds no token.", fix)
        return
    if home.daemon_is_alive():
        yield from _check_running(patient)
    elif patient.config and not _is_free(port := home.next_port()):
        fix = f"End the program that has the port, or set another `port` in {home.config_file}."
        yield Finding("error", f"The daemon cannot start, as port {port} is taken or closed to it.", fix)
    else:
        yield Finding("ok", "Not running. An agent starts it when it needs it.")


def _check_running(patient: Patient) -> Iterator[Finding]:
    port, ours = patient.home.last_port(), version("longthread")
    restart = "Run `longthread stop`. The next agent to start brings up a new daemon."
    if not (daemon := control.describe(patient.home)):
        fix = "It may be starting, or finishing answers after a stop. If this lasts, end its process."
        yield Finding("error", f"The daemon is running, but does not answer on port {port}.", fix)
        return
    yield Finding("ok", f"Version {daemon['version']} answers on port {port}, as process {daemon['pid']}.")
    if daemon["version"] != ours:
        yield Finding("warning", f"The daemon is of version {daemon['version']}, and this command of {ours}.", restart)
    if patient.config and patient.config.port not in (None, port):
        yield Finding("warning", f"The config asks for port {patient.config.port}, which needs a restart.", restart)
    if patient.home.not_recording.exists():
        fix = "Free some disk space, or end the program that has locked the store. It then catches up by itself."
        said = "\n".join(problem["text"] for problem in daemon["problems"][-1:])
        yield Finding("error", "The daemon is not recording, as it cannot use the store.", fix, said)
    elif patient.config and daemon.get("problems"):  # a broken config is among them, and has its own finding
        fix = "Free some disk space. `longthread status` shows the cause."
        yield Finding("error", "The daemon has had failures that it could not write to the store.", fix)


def _is_free(port: int) -> bool:
    """By binding it: nothing is sent to whoever may have it."""
    try:
        socket.create_server(("127.0.0.1", port)).close()
    except OSError:
        return False
    return True
