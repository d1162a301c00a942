"""Which session and branch a call belongs to."""

import pytest

from longthread.engine.tools import binding
from longthread.evaluation.simulator import Call, Reply, Result, User


def asks(rig, client, words, query="word", call_id="c1"):
    return rig.play(client, [User(words), Reply(calls=(Call("longthread_ctx_search", {"query": query}, call_id),))])


def test_name_and_arguments_tell_two_agents_apart(rig, tool, dialect):
    asks(rig, rig.client(dialect, "a"), "alpha word one", "word one")
    asks(rig, rig.client(dialect, "b"), "beta word two", "word two")
    assert "alpha" in tool("ctx_search", hint="", query="word one")
    assert "beta" in tool("ctx_search", hint="", query="word two")
    assert "cannot find this call" in tool("ctx_search", hint="", query="other", status=1)


def test_the_same_call_in_two_sessions_is_refused_until_one_is_answered(rig, tool):
    first = asks(rig, rig.client(hint="a"), "alpha word")
    asks(rig, rig.client(hint="b"), "beta word")
    assert "cannot tell" in tool("ctx_search", hint="", query="word", status=1)
    rig.play(first, [Result("c1", "nothing"), Reply("Done.")])
    assert "beta" in tool("ctx_search", hint="", query="word")


def test_it_waits_for_a_reply_on_its_way_before_it_trusts_a_match(rig, tool, monkeypatch):
    asks(rig, rig.client(hint="a"), "alpha word")
    slow = rig.client(hint="b")
    with monkeypatch.context() as patch:
        patch.setattr(rig.engine, "record", lambda *_: None)
        slow.send(User("beta word"))
    monkeypatch.setattr(binding, "PATIENCE", 60)
    monkeypatch.setattr(binding.time, "sleep", lambda _: slow.retry())
    assert "cannot tell" in tool("ctx_search", hint="", query="word", status=1)


@pytest.mark.parametrize("hint", ["", "main"])
@pytest.mark.parametrize("dialect", ["anthropic", "chat", "responses"])  # Gemini's calls have no id that lasts
def test_a_call_id_picks_the_branch(rig, tool, dialect, hint):
    trunk = rig.play(rig.client(dialect, hint), [User("Start."), Reply("Yes.")])
    asks(rig, trunk.fork(), "left word", call_id="left")
    asks(rig, trunk.fork(), "right word", call_id="right")
    found = tool("ctx_search", hint=hint, call_id="left|item", query="word")
    assert "left word" in found
    assert "right" not in found


def test_a_retried_or_doubled_call_is_one_caller(rig, tool, dialect):
    client = asks(rig, rig.client(dialect, "a"), "alpha word")
    rig.playback.reply = Reply(calls=tuple(Call("ctx_search", {"query": "word"}, name) for name in "xy"))
    client.retry()
    assert "alpha" in tool("ctx_search", hint="", query="word")


def test_an_old_call_another_project_and_an_unknown_hint_bind_nothing(rig, tool, tmp_path, monkeypatch):
    rig.now -= 3_600
    asks(rig, rig.client(hint="a"), "alpha word")
    assert "cannot find" in tool("ctx_search", hint="", query="word", status=1)
    assert "alpha" in tool("ctx_search", hint="", call_id="c1", query="word")
    assert "has not seen" in tool("ctx_search", hint="nobody", query="word", status=1)
    monkeypatch.chdir(tmp_path)
    assert "cannot find" in tool("ctx_search", hint="", call_id="c1", query="word", status=1)
