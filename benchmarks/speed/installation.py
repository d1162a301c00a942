"""A throw-away longthread with default settings, driven through its command line."""

import json
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.speed.processes import CACHE, free_port, serving
from benchmarks.speed.provider import Provider
from longthread.config.home import Home

LONGTHREAD = [sys.executable, "-P", "-m", "longthread"]


class Installation:
    def __init__(self, folder: Path, provider: Provider) -> None:
        self.home, self.project, self._port = Home.at(folder / "home"), folder / "project", free_port()
        self.project.mkdir()
        self.home.config_file.write_text(f'port = {self._port}\n[providers.bench]\nurl = "{provider.url}"\n')
        self._environment = {
            **{name: value for name, value in os.environ.items() if name in ("PATH", "HOME", "HF_HOME", "PYTHONPATH")},
            "LONGTHREAD_HOME": str(self.home.data),
            "PYTHONPYCACHEPREFIX": str(CACHE / "bytecode"),  # an installed program does not compile at each start
        }
        self.url = self.run(*LONGTHREAD, "url", "bench").strip()

    def run(self, *command: str, stdin: str = "") -> str:
        return subprocess.check_output(command, input=stdin, env=self._environment, cwd=self.project, text=True)

    @contextmanager
    def daemon(self) -> Iterator[int]:
        """Gives its process id. A daemon that has failed passes requests on unread, so its figures would not count."""
        with serving([*LONGTHREAD, "serve"], self._environment, self.project / "log", self._port, "/healthz") as pid:
            yield pid
            if problems := json.loads(self.run(*LONGTHREAD, "status", "--json"))["problems"]:
                raise RuntimeError(f"The daemon had a problem: {problems[0]['text']}")


@contextmanager
def installed(provider: Provider) -> Iterator[Installation]:
    with TemporaryDirectory(prefix="longthread-bench-") as folder:
        yield Installation(Path(folder), provider)
