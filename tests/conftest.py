"""Fixtures for every test. None of them touches the user's own longthread."""

import os
from pathlib import Path

import pytest
from hypothesis import settings
from support.daemon import Daemon, DaemonProcess, configure

from longthread.config.home import Home
from longthread.evaluation.simulator import Provider, Server
from longthread.store.connect import open_store

pytest_plugins = ["support.postgres", "support.members"]
pytest.register_assert_rewrite("slow.agents.features", "slow.agents.harness", "slow.agents.remote_control")

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _private_environment(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("LONGTHREAD_HOME", str(tmp_path_factory.mktemp("longthread") / "home"))
    # Nor their agents' folders. Only the models that they have downloaded stay in reach.
    monkeypatch.setenv("XDG_CACHE_HOME", os.environ.get("XDG_CACHE_HOME") or str(Path.home() / ".cache"))
    monkeypatch.setenv("HOME", user := str(tmp_path_factory.mktemp("user")))
    monkeypatch.setenv("USERPROFILE", user)
    Path(user, ".gitconfig").write_text("[user]\nname = Test\nemail = test@example.invalid\n")
    for name in "CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME":
        monkeypatch.delenv(name, raising=False)
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


@pytest.fixture
def home(_private_environment):
    return Home.find()


@pytest.fixture
def database(home):
    with open_store(home) as opened:
        yield opened


@pytest.fixture
def project(tmp_path, monkeypatch):
    """The current directory."""
    (folder := tmp_path / "project").mkdir()
    monkeypatch.chdir(folder)
    return folder


@pytest.fixture
def provider():
    """Set its `script` to choose what the model says."""
    return Provider()


@pytest.fixture
def upstream(home, provider):
    """The provider on a loopback port, named `sim` in the config."""
    with Server(provider) as server:
        configure(home, server.url, provider.model.window)
        yield server


@pytest.fixture
def daemon(home, project, upstream):
    with Daemon(home) as running:
        yield running


@pytest.fixture
def daemon_process(home, project, upstream):
    with DaemonProcess(home) as running:
        yield running
