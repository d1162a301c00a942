"""A throw-away user: a home folder, a git project and an environment that inherits nothing."""

import json
import shutil
import socket
import subprocess
import sys
import threading
from collections import deque
from contextlib import contextmanager
from pathlib import Path

from agents.drivers import SUBAGENT_HEADERS

from longthread.simulator import Model, Provider, Reply, Server

INSTALLED_AGENTS = Path(__file__).parents[2] / ".agents/node_modules/.bin"
PATIENCE = 240  # seconds after which a wait counts as a hang
SUMMARY = "The model's own summary."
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
            argv, cwd=self.project, env=self.environment, input=stdin, capture_output=True, text=True, timeout=PATIENCE
        )

    def longthread(self, *arguments):
        """Run a command that must succeed, and give its output."""
        done = self.execute(LONGTHREAD, *arguments)
        assert done.returncode == 0, done.stdout[-2000:] + done.stderr[-2000:]
        return done.stdout

    def sessions(self):
        return json.loads(self.longthread("sessions", "--json"))


def asks_for_summary(request):
    labels = (request.headers.get(name, "") for name in ("x-claude-code-request-class", "x-codex-turn-metadata"))
    return any("compaction" in label for label in labels) or (not request.tools and "<conversation>" in request.text)


class Bench:
    """A real agent in a sandbox, and the simulated model that tells it what to do."""

    def __init__(self, driver, sandbox, window):
        self.driver, self.sandbox = driver, sandbox
        self.provider = Provider(self._answer, Model(window=window))
        self.steps = deque()
        self.output = ""

    def run(self, *arguments, steps=(), through_proxy=True):
        """Run the agent, which must succeed, and give the turns that it made.

        The model takes one of `steps` a round, and then says "Finished.". A step is a list of calls, or a function
        from the request to one.
        """
        self.steps, before = deque(steps), len(self.turns)
        done = self.sandbox.execute(*([LONGTHREAD, "run"] if through_proxy else []), self.driver.agent, *arguments)
        self.output = done.stdout
        assert done.returncode == 0, done.stdout[-1000:] + done.stderr[-2000:]
        return self.turns[before:]

    def resume(self, *arguments, **options):
        return self.run(*self.driver.resume, *arguments, **options)

    @contextmanager
    def serving(self, *arguments):
        """The agent as a process that stays, with pipes."""
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        argv = [LONGTHREAD, "run", self.driver.agent, *arguments]
        with subprocess.Popen(argv, cwd=self.sandbox.project, env=self.sandbox.environment, **pipes) as process:
            watchdog = threading.Timer(PATIENCE, process.kill)
            watchdog.start()
            try:
                yield process
            finally:
                watchdog.cancel()
                process.terminate()

    @property
    def turns(self):
        """The provider's records of the conversation, without side requests such as titles."""
        return [record for record in self.provider.records if record.reply and record.request.tools]

    def _answer(self, request):
        if asks_for_summary(request):
            return f"<summary>{SUMMARY}</summary>"
        if not request.tools:
            return "A side answer."
        if SUBAGENT_HEADERS & request.headers.keys():
            return "The errand is done."
        reasoning = f"{len(self.steps)} steps are left."
        if not self.steps:
            return Reply("Finished.", reasoning=reasoning)
        step = self.steps.popleft()
        return Reply(calls=tuple(step(request) if callable(step) else step), reasoning=reasoning)


@contextmanager
def open_bench(driver, root, window):
    assert (INSTALLED_AGENTS / driver.agent).exists(), "The agents are not installed. Run `make test-agents`."
    node = Path(shutil.which("node")).parent
    with Sandbox(root, [INSTALLED_AGENTS, node, "/usr/bin", "/bin"]) as sandbox:
        bench = Bench(driver, sandbox, window)
        with Server(bench.provider) as server:
            sandbox.environment |= driver.variables
            bench.config = driver.config(server.url)
            sandbox.write(bench.config)
            for model in driver.models:
                sandbox.configure(f'[models."{model}"]\nwindow = {window}')
            yield bench
