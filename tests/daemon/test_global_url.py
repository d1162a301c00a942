"""The URL that serves every project, and how it tells them apart."""

import json
import subprocess
from pathlib import Path

import pytest
from support.daemon import Daemon, cli, fetch

from longthread.agents.base_urls import global_url
from longthread.core.dialects import DIALECTS
from longthread.core.dialects.request import split
from longthread.engine.workdir import stated_directory
from longthread.store.connect import open_database
from longthread.store.projects import is_unknown_project
from longthread.store.sessions import list_sessions


def say(url, prompt, words, session=None):
    messages = [{"role": "system", "content": prompt}, {"role": "user", "content": words}]
    headers = {"authorization": "Bearer made-up", **({"x-session-id": session} if session else {})}
    status, body, _ = fetch(f"{url}/chat/completions", {"model": "simulated", "messages": messages}, headers)
    assert status == 200, body


def test_two_repositories_and_an_unknown_folder_stay_apart(home, project, upstream, tmp_path, monkeypatch):
    one, two = tmp_path / "one", tmp_path / "två 2"
    for folder in one, two:
        subprocess.run(["git", "init", "--quiet", folder], check=True)
    (one / "src").mkdir()
    with Daemon(home):
        url = global_url(home, f"{upstream.url}/v1")
        say(url, f"Working directory: {one}/src", "First.", "a")
        say(url, f"Working directory: {two}", "Second.")
        say(url, "No folder.", f"Working directory: {one}", "c")
        say(url, f"Working directory: {two}", "First.", "a")
    with Daemon(home):
        say(global_url(home, f"{upstream.url}/v1"), f"Working directory: {two}", "First.", "a")

    for folder, title in (one, "First."), (two, "Second."):
        monkeypatch.chdir(folder)
        assert [session["title"] for session in json.loads(cli("sessions", "--json"))] == [title]
    with open_database(home.database) as database:
        sessions = list_sessions(database, None)
        unknown = {session.hint: is_unknown_project(database, session.project_id) for session in sessions}
    assert unknown == {"a": False, "": False, "c": True}


def user(content):
    return {"role": "user", "content": content}


LINE = "Working directory: HERE"


@pytest.mark.parametrize(
    ("body", "found"),
    [
        ({"system": [{"type": "text", "text": f"<env>\r\n  {LINE}\r\n</env>\nWorking directory: /"}]}, True),
        ({"system": "Working directory: /\nCurrent working directory: HERE"}, True),
        ({"messages": [user("Hi."), {"role": "system", "content": " - Primary working directory: HERE\n"}]}, True),
        ({"messages": [user([{"type": "text", "text": "<environment_context>\n <cwd>HERE</cwd>"}])]}, True),
        ({"messages": [user("See <environment_context><cwd>HERE</cwd>")]}, False),
        ({"messages": [user([{"type": "tool_result", "content": "<environment_context><cwd>HERE</cwd>"}])]}, False),
        ({"messages": [{"role": "tool", "content": LINE}, {"role": "assistant", "content": LINE}]}, False),
        ({"system": f"{LINE}/missing\n{LINE}"}, False),
        ({"system": "Working directory: ."}, False),
        ({"system": f"{LINE}\0"}, False),
        ({"system": LINE + "x" * 5000}, False),
    ],
)
def test_only_the_agents_own_statement_of_a_real_folder_counts(project, body, found):
    text = json.dumps({"messages": [user("Hi.")], **body}).replace("HERE", str(project))
    request, _ = split(DIALECTS["anthropic"], text.encode())
    assert stated_directory(request) == (Path.cwd() if found else None)
