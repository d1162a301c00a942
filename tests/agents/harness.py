"""A throw-away user: a home folder, a git project and an environment that inherits nothing."""

import json
import shutil
import socket
import subprocess
import sys
from collections import deque
from contextlib import contextmanager
from pathlib import Path

from agents.drivers import SUBAGENT_HEADERS

from longthread.simulator import Model, Provider, Reply, Server

INSTALLED_AGENTS = Path(__file__).parents[2] / ".agents/node_modules/.bin"
LONGTHREAD = str(Path(sys.executable).with_name("longthread"))


class Sandbox:
    def __init__(self, root, path):
        self.home, self.project, self.longthread_home = root / "home", root / "project", root / "longthread"
        for folder in (self.home, self.project, self.longthread_home):
            folder.mkdir()
        self.environment = {
            "HOME": str(self.home),
            "LONGTHREAD_HOME": str(self.longthread_home),
            "PATH": ":".join(map(str, path)),
            "DO_NOT_TRACK": "1",
        }
        subprocess.run(["git", "init", "--quiet", self.project], check=True)
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.configure(f"port = {probe.getsockname()[1]}")

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.execute(LONGTHREAD, "stop")

    def configure(self, lines):
        with (self.longthread_home / "config.toml").open("a") as config:
            print(lines, file=config)

    def write(self, files):
        for name, text in files.items():
            (self.home / name).parent.mkdir(parents=True, exist_ok=True)
            (self.home / name).write_text(text)

    def execute(self, *argv, stdin=""):
        return subprocess.run(
            argv, cwd=self.project, env=self.environment, input=stdin, capture_output=True, text=True, timeout=240
        )

    def longthread(self, *arguments):
        """Run a command that must succeed, and give its output."""
        done = self.execute(LONGTHREAD, *arguments)
        assert done.returncode == 0, done.stdout[-2000:] + done.stderr[-2000:]
        return done.stdout

    def sessions(self):
        return json.loads(self.longthread("sessions", "--json"))


class Bench:
    """A real agent in a sandbox, and the simulated model that tells it what to do."""

    def __init__(self, driver, sandbox, window):
        self.driver, self.sandbox = driver, sandbox
        self.provider = Provider(self._answer, Model(window=window))
        self.steps = deque()
        self.reasons = True

    def ask(self, prompt, calls=(), *, arguments=None, through_proxy=True):
        """Give the agent a prompt, on which the model makes `calls`, one a round, and then says "Finished."."""
        self.steps = deque(calls)
        argv = [self.driver.agent, *(arguments or self.driver.start), prompt]
        return self.sandbox.execute(*([LONGTHREAD, "run"] if through_proxy else []), *argv)

    @property
    def turns(self):
        """The provider's records of the conversation, without side requests such as titles."""
        return [record for record in self.provider.records if record.reply and record.request.tools]

    def _answer(self, request):
        if not request.tools:
            return "A side answer."
        if SUBAGENT_HEADERS & request.headers.keys():
            return "The errand is done."
        reasoning = f"{len(self.steps)} steps are left." if self.reasons else ""
        if not self.steps:
            return Reply("Finished.", reasoning=reasoning)
        return Reply(calls=(self.steps.popleft(),), reasoning=reasoning)


@contextmanager
def open_bench(driver, root, window):
    assert (INSTALLED_AGENTS / driver.agent).exists(), "The agents are not installed. Run `make test-agents`."
    node = Path(shutil.which("node")).parent
    with Sandbox(root, [INSTALLED_AGENTS, node, "/usr/bin", "/bin"]) as sandbox:
        bench = Bench(driver, sandbox, window)
        with Server(bench.provider) as server:
            sandbox.environment |= driver.variables
            sandbox.write(driver.config(server.url))
            sandbox.configure(f'[models."{driver.model}"]\nwindow = {window}')
            yield bench
