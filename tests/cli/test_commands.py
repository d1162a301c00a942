"""The commands, with and without a running daemon."""

import json
import os
import re
import subprocess
import sys
import time

import pytest
from click.testing import CliRunner
from support.daemon import cli

from longthread.cli import main
from longthread.cli.output import harmless
from longthread.config.home import Home
from longthread.evaluation.simulator import Client, User
from longthread.store.connect import open_store
from longthread.store.providers import LESSON_SECONDS, Limit, save_limit

TEXT = "Fix \x1b[2Jthe naïve\r\n\tparser \u2028🧵"


@pytest.fixture
def session(daemon):
    Client("anthropic", daemon.url).send(User(TEXT))
    return json.loads(cli("sessions", "--json"))[0]["id"]


@pytest.mark.parametrize("running", [True, False])
def test_a_session_can_be_read(daemon, session, running):
    if not running:
        assert cli("stop") == "Stopped.\n"

    assert cli("url", "sim") == daemon.url + "\n"
    _, row = cli("sessions").strip().split("\n")
    assert row.startswith(session)
    assert "\x1b" not in row
    lines = [json.loads(line) for line in cli("export", session[:4]).strip().split("\n")]
    assert [(line["ref"], line["parent"]) for line in lines] == [("m00001", None), ("m00002", "m00001")]
    assert set(lines[0]) == {"ref", "parent", "dialect", "time", "message"}
    assert cli("expand", session, "m2") == cli("expand", session, "m00002") == "OK."
    assert "--- m00002 assistant\nOK." in cli("expand", session, "m1-m2")
    assert f"The daemon is {'running' if running else 'not running'}" in cli("status")
    status = json.loads(cli("status", "--json"))
    assert (bool(status["daemon"]), status["session"]["messages"], status["session"]["window"]) == (running, 2, 200_000)


def test_expand_is_exact_in_a_pipe_and_quiet_when_the_reader_leaves(session):
    command = [sys.executable, "-m", "longthread"]
    assert subprocess.check_output([*command, "expand", session, "m1"]) == TEXT.encode()

    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer) as pipe:
        assert subprocess.run([*command, "export", session], stdout=pipe, stderr=subprocess.PIPE).stderr == b""


def test_text_cannot_drive_a_terminal():
    assert harmless("a\x1b[2J\x9b\r\ud83d\n\té") == "a\\x1b[2J\\x9b\\r\\ud83d\n\té"


def test_sessions_belong_to_their_project(session, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert cli("sessions", "--json") == "[]\n"
    assert session in cli("sessions", "--all")


def test_a_fresh_installation(home, project):
    assert "No sessions yet" in cli("sessions")
    assert cli("status") == "The daemon is not running.\nThis project has no sessions yet.\n"
    assert cli("stop") == "The daemon is not running.\n"
    home.config_file.write_text('port = 4321\n[providers.mine]\nurl = "http://localhost"')
    assert re.fullmatch(r"http://127\.0\.0\.1:4321/[0-9a-f]{32}/mine/\w+\n", cli("url", "mine"))


def test_mistakes_are_explained(session):
    for arguments, words in [
        (["url", "nobody"], "There is no provider 'nobody'"),
        (["export", "%"], "There is no session"),
        (["status", "\udcff"], "There is no session"),
        (["expand", session, "m3"], "run from m00001 to m00002"),
        (["expand", session, "m" + "9" * 30], "Error: "),
        (["expand", session, "b1"], "Nothing in it has been folded"),
        (["expand", session, "banana"], "banana"),
    ]:
        assert words in cli(*arguments, status=1)


@pytest.mark.parametrize("content", [b"", b"a/b", b"\xff\xfe", "é".encode()])
def test_a_damaged_token_is_explained(home, project, upstream, content):
    (home.data / "token").write_bytes(content)
    assert "does not hold a token" in cli("url", "sim", status=1)


def test_a_home_that_is_a_file_is_explained(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("LONGTHREAD_HOME", str(tmp_path / "file"))
    assert "Set LONGTHREAD_HOME" in cli("sessions", status=1)


def test_status_gives_tokens_and_says_when_folding_is_not_on(daemon, session, monkeypatch):
    monkeypatch.setenv("LONGTHREAD_FOLDING__MODE", "shadow")
    tokens = json.loads(cli("status", "--json"))["session"]["input_tokens"]
    shown = cli("status")
    assert tokens > 0
    assert f"{tokens:,} tokens in all" in shown
    assert "Folding is in shadow mode" in shown
    assert "Folding is not on" in CliRunner().invoke(main, ["fold"]).stderr


def test_status_names_a_learned_limit_until_it_expires(daemon):
    with open_store(Home.find()) as database:
        save_limit(database, "sim", "fresh", Limit(32_000, learned_at=time.time()))
        save_limit(database, "sim", "stale", Limit(32_000, learned_at=time.time() - LESSON_SECONDS))
    assert "fresh on sim has proved to take at most 32,000 tokens" in cli("status")
    assert [limit["model"] for limit in json.loads(cli("status", "--json"))["learned_limits"]] == ["fresh"]


def test_a_mistyped_command_gets_a_suggestion():
    result = CliRunner().invoke(main, ["serach"])
    assert (result.exit_code, "Did you mean 'search'?" in result.output) == (2, True)
