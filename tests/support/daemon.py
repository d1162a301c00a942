"""Real daemons on free loopback ports, and the ways in which a user reaches them."""

import asyncio
import json
import subprocess
import sys
import threading
from concurrent.futures import Future
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

from click.testing import CliRunner

from longthread.agents.base_urls import base_url
from longthread.cli import main
from longthread.daemon.server import running

PATIENCE = 60  # seconds after which a wait counts as a hang


def configure(home, url, window=200_000, top=""):
    """Name the provider `sim` and its model `simulated`. `top` holds top-level keys."""
    home.config_file.write_text(f'{top}\n[providers.sim]\nurl = "{url}"\n[models.simulated]\nwindow = {window}\n')


def cli(*arguments, status=0):
    """Run a command in this process. Gives its output, or its error message if it is expected to fail."""
    result = CliRunner().invoke(main, [str(argument) for argument in arguments], catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.stderr if status else result.stdout


def exported():
    """The messages of the current project's only session."""
    (session,) = json.loads(cli("sessions", "--json"))
    return [json.loads(line)["message"] for line in cli("export", session["id"]).split("\n") if line]


@contextmanager
def opened(url, body=None, headers=None, method="POST"):
    """The unread response to a request. Leaving the block hangs up."""
    parts = urlsplit(url)
    with closing(HTTPConnection(parts.netloc, timeout=PATIENCE)) as connection:
        data = json.dumps(body).encode() if isinstance(body, dict) else body
        connection.request(method, url.split(parts.netloc, 1)[1], data, headers or {})
        with connection.getresponse() as response:
            yield response


def fetch(url, body=None, headers=None, method="POST"):
    """Status, body and headers."""
    with opened(url, body, headers, method) as response:
        return response.status, response.read(), response.headers


class Daemon:
    """On a thread of this process, for as long as its `with` block lasts."""

    def __init__(self, home):
        self.home = home

    def __enter__(self):
        self._started = Future()
        self._thread = threading.Thread(target=lambda: asyncio.run(self._serve()), daemon=True)
        self._thread.start()
        self._loop, self._stopping = self._started.result(PATIENCE)
        self.url = base_url(self.home, "sim", Path.cwd())
        return self

    def __exit__(self, *exception):
        self.stop()

    def stop(self):
        """When this returns, all that the daemon will ever write is on disk."""
        if self._thread.is_alive() and not self._stopping.is_set():
            self._loop.call_soon_threadsafe(self._stopping.set)
        self._thread.join(PATIENCE)
        assert not self._thread.is_alive()

    async def _serve(self):
        try:
            async with running(self.home, 0) as stopping:
                self._started.set_result((asyncio.get_running_loop(), stopping))
                await stopping.wait()
        except Exception as fault:
            self._started.set_exception(fault)


class DaemonProcess:
    """`longthread serve` in a process of its own, which can be killed and started again."""

    def __init__(self, home):
        self.home = home

    def __enter__(self):
        self.start("--port", "0")
        self.url = base_url(self.home, "sim", Path.cwd())
        return self

    def __exit__(self, *exception):
        self.kill()

    def start(self, *options):
        """With no options it takes the port that it had before."""
        command = [sys.executable, "-m", "longthread", "serve", *options]
        self.process = subprocess.Popen(command, stderr=subprocess.PIPE, text=True)
        said = ""
        while "is listening" not in said:
            line = self.process.stderr.readline()
            assert line, said
            said += line

    def kill(self):
        """As kill -9 does. Gives what it has logged."""
        self.process.kill()
        return "" if self.process.stderr.closed else self.process.communicate()[1]
