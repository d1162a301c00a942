"""Starting, asking and stopping the daemon from another process."""

import errno
import http.client
import os
import re
import socket
import subprocess
import sys
import time
from importlib.metadata import version
from urllib.parse import urlsplit

from filelock import FileLock

from longthread.config.config import load_config
from longthread.config.home import Home, write_private
from longthread.daemon.supervisor import supervisor_command
from longthread.errors import UserError
from longthread.jsontext import JsonObject, as_object, loads

_START_SECONDS = 60
_STOP_SECONDS = 10
_POLL_SECONDS = 0.05
_LARGEST_LOG = 5 << 20


def describe(home: Home) -> JsonObject | None:
    """What the running daemon says of itself, or None if none answers."""
    return _ask(home, "GET", "daemon")


def ensure_running(home: Home) -> None:
    """Start the daemon, or replace a background one of an older version."""
    with FileLock(home.data / "start.lock", mode=0o600):
        daemon = _wait_for_daemon(home)
        if daemon.get("supervisor") and _release(str(daemon["version"])) < _release(version("longthread")):
            load_config(home.config_file)  # a daemon that works must not make way for one that cannot start
            # Not in the request: whoever has the token must not get to name a program.
            write_private(home.successor, sys.executable)
            if _ask(home, "POST", "upgrade") is not None:
                _wait_for_daemon(home, other_than=daemon["pid"])


def listen(home: Home, port: int) -> socket.socket:
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as fault:
        cause = (
            "is in use by another program" if fault.errno == errno.EADDRINUSE else f"is closed to us ({fault.strerror})"
        )
        raise UserError(f"Port {port} {cause}. Choose another with --port, or with `port` in config.toml.") from None
    home.remember_port(listener.getsockname()[1])
    return listener


def stop(home: Home) -> bool:
    """Stop the daemon. False if it is still finishing running answers; it then takes no new requests."""
    heard = _ask(home, "POST", "stop") is not None
    deadline = time.monotonic() + _STOP_SECONDS
    while home.daemon_is_alive() and time.monotonic() < deadline:
        time.sleep(_POLL_SECONDS)
    if not home.daemon_is_alive():
        return True
    if not heard:
        raise UserError(
            f"The daemon on port {home.last_port()} does not answer. It may be finishing running answers after an "
            "earlier stop. If it stays, end its process; the journal is safe."
        )
    return False


def _release(name: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", re.split(r"[^\d.]", name)[0])]


def _wait_for_daemon(home: Home, other_than: object = None) -> JsonObject:
    deadline = time.monotonic() + _START_SECONDS
    child, log_start = None, 0
    while (daemon := describe(home)) is None or daemon["pid"] == other_than:
        if child is None and not home.daemon_is_alive():
            log_start = _prepare_log(home)
            child = _spawn(home)
        if child and child.poll() is not None and not home.daemon_is_alive():
            said = home.log.read_bytes()[log_start:].decode(errors="replace").strip().removeprefix("Error: ")
            raise UserError(f"The daemon did not start. {said[-600:]}")
        if time.monotonic() > deadline:
            raise UserError(f"The daemon does not answer. See {home.log}, then try `longthread serve`.")
        time.sleep(_POLL_SECONDS)
    return daemon


def _prepare_log(home: Home) -> int:
    """Prepare the log file, and return the offset at which its next line will start."""
    if home.log.exists() and home.log.stat().st_size > _LARGEST_LOG:
        home.log.replace(home.log.with_suffix(".log.1"))
    home.log.touch(mode=0o600)
    return home.log.stat().st_size


def _spawn(home: Home) -> subprocess.Popen[bytes] | None:
    """Start a daemon. None if another one started first."""
    if sys.platform == "win32":  # it cannot pass descriptors on, so there is no supervisor
        return _detach(home, [sys.executable, "-m", "longthread", "serve"])
    import fcntl

    with home.turn_at_lock(), os.fdopen(os.open(home.daemon_lock, os.O_RDWR | os.O_CREAT, 0o600)) as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)  # held for as long as any heir has the descriptor
        except BlockingIOError:
            return None
        with listen(home, home.next_port()) as listener:
            heritage = listener.fileno(), lock.fileno()
            return _detach(home, supervisor_command(sys.executable, *heritage), heritage)


def _detach(home: Home, command: list[str], descriptors: tuple[int, ...] = ()) -> subprocess.Popen[bytes]:
    environment = dict(os.environ)
    if environment.get("LONGTHREAD_HOME"):  # it may be relative, and the daemon runs elsewhere
        environment["LONGTHREAD_HOME"] = str(home.data)
    with home.log.open("ab") as log:
        return subprocess.Popen(
            command,
            cwd=home.data,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            pass_fds=descriptors,
            start_new_session=True,
        )


def _ask(home: Home, method: str, route: str) -> JsonObject | None:
    # Only a live daemon of ours is asked, so the token never goes to whoever else has the port.
    if not home.daemon_is_alive():
        return None
    url = urlsplit(home.daemon_url())
    connection = http.client.HTTPConnection(url.netloc, timeout=5)
    try:
        connection.request(method, f"{url.path}/_/{route}")
        response = connection.getresponse()
        return as_object(loads(response.read())) if response.status == 200 else None
    except (OSError, ValueError, http.client.HTTPException):
        return None
    finally:
        connection.close()
