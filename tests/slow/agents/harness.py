"""A throw-away user: a home folder, a git project and an environment that inherits nothing."""

import json
import os
import re
import shutil
import socket
import subprocess
import sys
import threading
import time
from collections import deque
from contextlib import contextmanager, suppress
from pathlib import Path

from slow.agents.drivers import REPORT, SESSION_HEADERS

from longthread.evaluation.simulator import Model, Provider, Reply, Server

INSTALL_FOLDER = Path(__file__).parents[3] / ".agents"
INSTALLED_AGENTS = INSTALL_FOLDER / "node_modules/.bin"
PATIENCE = 240  # seconds after which a wait counts as a hang
SUMMARY = "The model's own summary."
TEMPLATE = "## Objective"  # OpenCode 2 takes no summary without one of its headings
UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
LONGTHREAD = str(Path(sys.executable).with_name("longthread"))


def free_port():
    """Below the range that the system hands out, where another socket could take it while the daemon is down."""
    for port in range(20_000 + os.getpid() % 1_000 * 10, 32_768):
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port
    raise AssertionError("No port is free.")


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
            "AWS_EC2_METADATA_DISABLED": "true",  # These two keep the cloud SDKs from looking for a metadata server.
            "METADATA_SERVER_DETECTION": "none",
            "TZ": f"Etc/GMT{time.gmtime().tm_hour - 12:+}",  # Noon, since a new date changes the system prompt.
        }
        subprocess.run(["git", "init", "--quiet", self.project], check=True)
        self.configure(f"port = {free_port()}")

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
    is_flattened = not request.tools and ("<conversation>" in request.text or "<state_snapshot>" in request.text)
    has_template = re.search(rf"{TEMPLATE}(?!\s+{SUMMARY})", request.last_user_text)  # not a summary that is quoted
    return any("compaction" in label for label in labels) or is_flattened or bool(has_template)


class Bench:
    """A real agent in a sandbox, and the simulated model that tells it what to do."""

    def __init__(self, driver, sandbox, window, **quirks):
        self.driver, self.sandbox = driver, sandbox
        self.provider = Provider(self._answer, Model(window=window, **quirks))
        self.steps = deque()
        self.output = self.errors = ""
        self.excused = []

    @property
    def agents_id(self):
        """For its first session, the one that is resumed. What an agent takes for its latest can depend on timing."""
        if self.driver.transcripts:  # Their names begin with the time.
            return UUID.search(min(self.sandbox.home.glob(self.driver.transcripts)).read_text())[0]
        return next(filter(None, map(self.turns[0].headers.get, SESSION_HEADERS)))

    def run(self, *arguments, steps=(), through_proxy=True):
        """Run the agent, which must succeed, and give the turns that it made.

        The model takes one of `steps` a round, and then says "Finished.". A step is a list of calls, or a function
        from the request to one. A call too may be such a function.
        """
        self.steps, before = deque(steps), len(self.turns)
        done = self.sandbox.execute(*([LONGTHREAD, "run"] if through_proxy else []), self.driver.agent, *arguments)
        self.output, self.errors = done.stdout, done.stderr
        assert done.returncode == 0, done.stdout[-1000:] + done.stderr[-2000:]
        return self.turns[before:]

    def resume(self, *arguments, **options):
        return self.run(*self.driver.resume(self.agents_id), *arguments, **options)

    @contextmanager
    def serving(self, *arguments, terminal=subprocess.PIPE):
        """The agent as a process that stays, with pipes or on a terminal."""
        pipes = {"stdin": terminal, "stdout": terminal, "text": True}
        if terminal != subprocess.PIPE:
            pipes["stderr"] = terminal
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

    def faults(self, since=0):
        """Each refusal, and each request whose reasoning the provider dropped instead because the agent allows that."""
        records = [record for record in self.provider.records[since:] if record not in self.excused]
        failed = [record for record in records if record.refusal or (record.reply and record.request.dropped_reasoning)]
        return [record.refusal or "Invalid `signature`, so reasoning was dropped." for record in failed]

    def excuse_invalid_reasoning(self, since):
        assert all("Invalid `signature`" in fault for fault in self.faults(since))
        assert len(self.faults(since)) <= 1
        self.excused += self.provider.records[since:]

    def _answer(self, request):
        if asks_for_summary(request):
            return f"<summary>\n{TEMPLATE}\n{SUMMARY}\n</summary>"
        if "responseJsonSchema" in request.json.get("generationConfig", {}):  # Gemini CLI asks if it is in a loop.
            return json.dumps({"unproductive_state_analysis": "It is not.", "unproductive_state_confidence": 0})
        if not request.tools:
            return "A side answer."
        if self.driver.is_subagent(request):
            return Reply(calls=(self.driver.report,)) if self.driver.report else REPORT
        reasoning = f"{len(self.steps)} steps are left."
        if not self.steps:
            return Reply("Finished.", reasoning=reasoning)
        step = self.steps.popleft()
        calls = step(request) if callable(step) else step
        return Reply(calls=tuple(call(request) if callable(call) else call for call in calls), reasoning=reasoning)


@contextmanager
def open_bench(driver, root, window, **quirks):
    node = Path(shutil.which("node")).parent
    with (
        Sandbox(root, [INSTALL_FOLDER / driver.folder, INSTALLED_AGENTS, node, "/usr/bin", "/bin"]) as sandbox,
        add_bench(driver, sandbox, window, **quirks) as bench,
        socket.socket() as dead_end,
    ):
        # Some agents fetch lists of models whatever their settings. This port is ours, and takes no connection.
        dead_end.bind(("127.0.0.1", 0))
        sandbox.environment |= {"HTTPS_PROXY": f"http://127.0.0.1:{dead_end.getsockname()[1]}", "NO_PROXY": "127.0.0.1"}
        yield bench


@contextmanager
def add_bench(driver, sandbox, window, **quirks):
    assert (INSTALLED_AGENTS / driver.agent).exists(), "The agents are not installed. Run `make test-agents`."
    bench = Bench(driver, sandbox, window, **quirks)
    with Server(bench.provider) as server:
        sandbox.environment |= driver.variables
        bench.config = driver.config(server.url)
        sandbox.write(bench.config)
        for model in driver.models:
            sandbox.configure(f'[models."{model}"]\nwindow = {window}')
        yield bench
