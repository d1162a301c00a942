import os
import socket
from functools import partial

import pytest

from longthread.agents.discovery import find_installations


@pytest.fixture(autouse=True)
def user(tmp_path, home, project, monkeypatch):
    """The home folder of a user with no agent and no key, whose daemon would take a free port."""
    (folder := tmp_path / "users" / "user").mkdir(parents=True)
    for name in set(os.environ) - {"LONGTHREAD_HOME", "PYTEST_CURRENT_TEST"}:
        monkeypatch.delenv(name)
    for name, value in {"HOME": str(folder), "LOGNAME": "user", "PATH": ""}.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr("longthread.cli.checks.agents.find_installations", partial(find_installations, root=tmp_path))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        home.remember_port(listener.getsockname()[1])
    return folder
