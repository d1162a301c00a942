"""Members of a team at work, each with a home and a real clone of one repository."""

import json
import os
import subprocess
import time

import pytest
from click.testing import CliRunner
from support.rig import Rig

from longthread.cli import main
from longthread.config.config import ModelSettings
from longthread.evaluation.simulator import Call, Reply, Result, User
from longthread.store.connect import open_store
from longthread.store.projects import register_checkout

NET = "def retry_delay(attempt):\n    return 2**attempt\n"


def git(folder, *arguments):
    command = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.invalid", *map(str, arguments)]
    environment = os.environ | {"GIT_CONFIG_GLOBAL": os.devnull}
    subprocess.run(command, cwd=folder, env=environment, check=True, capture_output=True)


class Member(Rig):
    """Their sessions go through a real engine, on their own connection to the team's store."""

    def __init__(self, team, name, origin, monkeypatch):
        settings = ModelSettings(window=60_000, cache_read=0, cache_ttl="never")
        super().__init__(origin.parent / f"{name}-scratch", 60_000, settings)
        self.database.close()
        self.name, self.folder, self._monkeypatch = name, origin.parent / name, monkeypatch
        git(origin.parent, "clone", origin, self.folder)
        self.home, self.now = team.member(name), time.time()
        with self.home.config_file.open("a") as config:
            config.write('search.model = ""\n')
        self.database = open_store(self.home)
        self.checkout = register_checkout(self.database, self.folder)
        self.restart()
        self.agent, self._tasks = self.client(hint="main"), 0

    def work(self, ask, tasks=1):
        """Each task reads the one file, and is long enough to be a span of its own."""
        for _ in range(tasks):
            self._tasks += 1
            read = Call("read", {"path": str(self.folder / "net.py")}, f"read_{self._tasks}")
            check = Call("bash", {"command": f"make check-{self._tasks}"}, f"check_{self._tasks}")
            log = "".join(f"check {self._tasks}.{line} of net.py passed\n" for line in range(500))
            steps = [Reply(calls=(read,)), Result(read.id, NET), Reply(calls=(check,)), Result(check.id, log)]
            self.play(self.agent, [User(f"Do task {self._tasks}. {ask}"), *steps, Reply("Finished.")])
        return self.sessions()[0]

    def sit_down(self):
        self._monkeypatch.setenv("LONGTHREAD_HOME", str(self.home.data))
        self._monkeypatch.chdir(self.folder)

    def __call__(self, *arguments, stdin=None, status=0):
        """A command, in their clone. With `status=None` it may end as it will."""
        self.sit_down()
        result = CliRunner().invoke(main, list(map(str, arguments)), input=stdin, catch_exceptions=False)
        assert status in (None, result.exit_code), result.output
        return result.stdout + result.stderr

    def memories(self):
        return {each["text"]: each for each in json.loads(self("memory", "list", "--json"))}


@pytest.fixture
def origin(tmp_path):
    (folder := tmp_path / "origin").mkdir()
    (folder / "net.py").write_text(NET)
    git(folder, "init", "-b", "main")
    git(folder, "add", "net.py")
    git(folder, "commit", "-m", "Add the retry delay")
    return folder


@pytest.fixture
def admin(team):
    """Runs `longthread team` on the server."""

    def run(*arguments, status=0):
        team.become(team.admin)
        result = CliRunner().invoke(main, ["team", *map(str, arguments)], catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result.stderr if status else result.stdout

    return run


@pytest.fixture
def ann(team, origin, monkeypatch):
    with Member(team, "ann", origin, monkeypatch) as member:
        yield member


@pytest.fixture
def bob(team, origin, monkeypatch):
    with Member(team, "bob", origin, monkeypatch) as member:
        yield member


@pytest.fixture
def granted(admin, origin, ann, bob):
    admin("grant", origin, "ann", "bob")
