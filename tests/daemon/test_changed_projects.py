"""A folder can come to belong to another project while the daemon runs."""

import json
import shutil

import pytest
from support.daemon import cli
from support.members import git

from longthread.agents.base_urls import GLOBAL
from longthread.daemon import gateway
from longthread.evaluation.simulator import Client, User


@pytest.fixture(params=["its own URL", "the global URL"])
def chat(request, daemon, project, monkeypatch):
    """A new session, long after the last request."""
    monkeypatch.setattr(gateway, "TRUSTED_SECONDS", 0)

    def send(text):
        url = cli("url", "sim").strip()
        url = f"{url.rpartition('/')[0]}/{GLOBAL}" if "global" in request.param else url
        Client("chat", url, system=f"Current working directory: {project}").send(User(text))

    return send


def new_repository(folder, subject):
    shutil.rmtree(folder / ".git", ignore_errors=True)
    git(folder, "init")
    git(folder, "commit", "--allow-empty", "-m", subject)


def test_another_repository_in_the_folder_gets_nothing_of_the_last(chat, project, provider):
    new_repository(project, "One")
    cli("memory", "add", "The code word is heron.")
    chat("In the first.")
    assert "heron" in provider.records[-1].text
    new_repository(project, "Two")
    chat("In the second.")
    assert "heron" not in provider.records[-1].text
    assert [session["title"] for session in json.loads(cli("sessions", "--json"))] == ["In the second."]
