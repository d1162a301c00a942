"""Starting, asking and stopping the daemon from another process."""

import http.client
import os
import subprocess
import sys
import time
from urllib.parse import urlsplit

from filelock import FileLock

from longthread.errors import UserError
from longthread.jsontext import JsonObject, as_object, loads
from longthread.settings.home import Home

_START_SECONDS = 60
_STOP_SECONDS = 10
_POLL_SECONDS = 0.05
_LARGEST_LOG = 5 << 20


def describe(home: Home) -> JsonObject | None:
    """What the running daemon says of itself, or None if none answers."""
    return _ask(home, "GET", "daemon")


def ensure_running(home: Home) -> None:
    with FileLock(home.data / "start.lock", mode=0o600):
        deadline = time.monotonic() + _START_SECONDS
        child, log_start = None, 0
        while describe(home) is None:
            if child is None and not home.daemon_is_alive():
                child, log_start = _spawn(home)
            if child and child.poll() is not None and not home.daemon_is_alive():
                said = home.log.read_bytes()[log_start:].decode(errors="replace").strip().removeprefix("Error: ")
                raise UserError(f"The daemon did not start. {said[-600:]}")
            if time.monotonic() > deadline:
                raise UserError(f"The daemon does not answer. See {home.log}, then try `longthread serve`.")
            time.sleep(_POLL_SECONDS)


def stop(home: Home) -> bool:
    """Whether it has gone. If not, it is finishing running answers and takes no new requests."""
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


def _spawn(home: Home) -> tuple[subprocess.Popen[bytes], int]:
    if home.log.exists() and home.log.stat().st_size > _LARGEST_LOG:
        home.log.replace(home.log.with_suffix(".log.1"))
    home.log.touch(mode=0o600)
    environment = dict(os.environ)
    if environment.get("LONGTHREAD_HOME"):  # it may be relative, and the daemon runs elsewhere
        environment["LONGTHREAD_HOME"] = str(home.data)
    with home.log.open("ab") as log:
        start = log.tell()
        command = [sys.executable, "-m", "longthread", "serve"]
        child = subprocess.Popen(
            command,
            cwd=home.data,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
    return child, start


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
