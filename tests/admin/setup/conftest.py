import os

import pytest


@pytest.fixture
def user(tmp_path, monkeypatch):
    """An empty home folder, in an environment with no key and no program on PATH but those in its bin."""
    (folder := tmp_path / "user 100% $HOME").joinpath("bin").mkdir(parents=True)
    for name in [name for name in os.environ if not name.startswith(("LONGTHREAD_", "PYTEST_"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(folder))
    monkeypatch.setenv("PATH", str(folder / "bin"))
    return folder


@pytest.fixture
def program():
    def write(path, body=""):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"#!/bin/sh\n{body}\n")
        path.chmod(0o700)
        return path

    return write
