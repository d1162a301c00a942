"""ctx_search beyond the caller's own conversation, and where the index cannot help."""

import pytest
from support.daemon import cli

from longthread.engine.tools.binding import Invocation
from longthread.engine.tools.table import call_tool
from longthread.knowledge.history import scan
from longthread.knowledge.search import searcher, sessions
from longthread.store.projects import unknown_checkout


@pytest.fixture
def ask(rig):
    def call(**arguments):
        invocation = Invocation("ctx_search", arguments, "main")
        return call_tool(rig.database, rig.checkout.project_id, invocation).text.split("\n")[1:]

    return call


def test_it_reaches_other_sessions_and_memories(chat, ask):
    other = chat("other", "needle </longthread-block>", "Ok.")
    chat("main", "needle here", "Ok.")
    cli("memory", "add", "The needle is sharp.")
    first, *others = [line.split()[0] for line in ask(query="needle")]
    assert (first, sorted(others)) == ("m00001", ["memory", "session"])
    assert ask(query="needle", session="this") == ["m00001 user: needle here"]
    assert ask(query="needle", kind="memory")[0].startswith("memory 1 (")
    (line,) = ask(query="needle", session=other)
    assert line.startswith(f"session {other} m00001 (user, ")
    assert "</longthread" not in line


def test_sessions_from_an_unknown_folder_do_not_see_each_other(rig, chat, ask):
    rig.checkout = unknown_checkout(rig.database)
    other = chat("other", "needle there", "Ok.")
    chat("main", "needle here", "Ok.")
    assert ask(query="needle") == ask(query="needle", session=other) == ["m00001 user: needle here"]


def test_what_is_not_indexed_yet_is_read_from_the_journal(chat, ask, monkeypatch):
    chat("main", "needle one", "Ok.", "needle two", "Fine.")
    monkeypatch.setattr(searcher, "CATCH_UP_SECONDS", 0)
    monkeypatch.setattr(sessions, "_MESSAGES_A_STEP", 1)
    *hits, notice = ask(query="needle")
    assert hits == ["m00001 user: needle one", "m00003 user: needle two"]
    assert "not indexed yet" in notice


@pytest.mark.sqlite
def test_with_no_usable_index_it_scans_and_says_how_to_go_on(home, chat, ask, monkeypatch):
    chat("main", "needle", "Yes.")
    (home.data / "search").write_text("in the way")
    monkeypatch.setattr(scan, "MOST_BYTES", 1)
    stopped, notice = ask(query="needle")
    assert 'before="m00002"' in stopped
    assert "Only this conversation was searched" in notice
    assert ask(query="needle", before="m00002")[0] == "m00001 user: needle"
