"""A throw-away longthread, driven through its command line as a user would."""

import json
import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from http.client import HTTPConnection
from pathlib import Path

from longthread.errors import UserError

_COMMAND = (sys.executable, "-m", "longthread")
_START_SECONDS = 60


class Installation:
    def __init__(self, home: Path, project: Path, config: str) -> None:
        home.mkdir(mode=0o700)
        (home / "config.toml").write_text(config)
        self._project, self._log = project, home / "serve.log"
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("LONGTHREAD_")}
        # The simulator is on this machine, where a company's HTTP proxy could not reach it.
        self._environment = inherited | {
            "LONGTHREAD_HOME": str(home),
            "no_proxy": "127.0.0.1",
            "NO_PROXY": "127.0.0.1",
        }

    def run(self, *arguments: str) -> str:
        done = subprocess.run(
            [*_COMMAND, *arguments], cwd=self._project, env=self._environment, capture_output=True, text=True
        )
        if done.returncode:
            raise UserError(f"`longthread {' '.join(arguments)}` failed in the demo: {done.stderr.strip()}")
        return done.stdout

    def sessions(self) -> list[str]:
        return [session["id"] for session in json.loads(self.run("sessions", "--json"))]

    @contextmanager
    def serving(self) -> Iterator[None]:
        port = _free_port()
        with self._log.open("wb") as log:
            command = [*_COMMAND, "serve", "--port", str(port)]
            daemon = subprocess.Popen(command, cwd=self._project, env=self._environment, stdout=log, stderr=log)
        try:
            deadline = time.monotonic() + _START_SECONDS
            while not _is_ready(port):
                if daemon.poll() is not None or time.monotonic() > deadline:
                    raise UserError(f"The demo's daemon did not start: {self._log.read_text(errors='replace').strip()}")
                time.sleep(0.05)
            yield
        finally:
            daemon.terminate()
            daemon.wait()


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


def _is_ready(port: int) -> bool:
    with suppress(OSError), closing(HTTPConnection("127.0.0.1", port, timeout=5)) as connection:
        connection.request("GET", "/healthz")
        return connection.getresponse().status == 200
    return False
