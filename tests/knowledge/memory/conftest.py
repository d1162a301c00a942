import json
import subprocess
from pathlib import Path

import pytest
from click.testing import CliRunner

from longthread.cli import main
from longthread.store.projects import register_checkout

NET = "def retry_delay(attempt):\n    return 2**attempt\n\n\ndef parse_header(line):\n    return line.split(':')\n"


class Repo:
    def __init__(self, path):
        self.path = path
        path.mkdir(parents=True, exist_ok=True)
        self.git("init", "-q", "-b", "main")

    def git(self, *arguments):
        subprocess.run(["git", *map(str, arguments)], cwd=self.path, check=True, capture_output=True)

    def write(self, files):
        for name, text in files.items():
            (self.path / name).parent.mkdir(parents=True, exist_ok=True)
            (self.path / name).write_bytes(text.encode())

    def replace(self, name, old, new):
        text = (self.path / name).read_text()
        assert old in text
        self.write({name: text.replace(old, new)})

    def commit(self, files=None):
        self.write(files or {})
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", f"Change {self.path}")
        return self


class Memories:
    """`longthread memory`, in the current directory."""

    def __call__(self, *arguments, stdin=None, status=0, group="memory"):
        result = CliRunner().invoke(main, [group, *map(str, arguments)], input=stdin, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result.output

    def all(self, *options):
        return sorted(json.loads(self("list", "--json", *options)), key=lambda each: each["id"])

    def texts(self):
        return [each["text"] for each in self.all()]

    def state(self):
        (only,) = self.all()
        return only["state"], *only["files"]


@pytest.fixture
def new_repo(monkeypatch):
    for role in ("AUTHOR", "COMMITTER"):
        monkeypatch.setenv(f"GIT_{role}_NAME", "Test")
        monkeypatch.setenv(f"GIT_{role}_EMAIL", "test@example.invalid")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", "/dev/null")
    return Repo


@pytest.fixture
def repo(new_repo, project):
    return new_repo(project).commit({"src/net.py": NET})


@pytest.fixture
def memory():
    return Memories()


@pytest.fixture
def checkout(database, repo):
    return register_checkout(database, Path.cwd())
