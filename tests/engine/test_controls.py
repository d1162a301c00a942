"""Refs, pins, pauses, and the agent's own summaries."""

import json
import re

import pytest

from longthread.config.config import Config, ModelSettings
from longthread.config.folding import FoldingSettings
from longthread.evaluation.simulator import Call, Reply, Result, Tool, User, conversation
from longthread.store.controls import add_control, add_summary, remove_controls
from longthread.store.views import last_view

TOOLS = (Tool("read"), Tool("mcp__longthread__ctx_expand"))
MORE = [User("More."), Reply("Done.")]


@pytest.fixture
def roomy(make_rig):
    """It folds only when asked."""
    return make_rig(window=200_000, settings=ModelSettings(cache_read=0, cache_ttl="never"))


def control(rig, kind, **details):
    session = rig.sessions()[0]
    return add_control(rig.database, session.id, kind, session.tip, **details)


def test_refs_show_on_user_side_content_when_the_tools_are_there(rig, dialect):
    client, view = rig.client(dialect, tools=TOOLS), []
    for _ in client.play(conversation(1, 30), rig.playback):
        if len(rig.causes()) == 0:
            assert rig.last.request.digests[: len(view)] == view
        view = rig.last.request.digests
        rig.restart()
    labelled = [part for part in rig.last.request.parts if "[longthread: ref" in part.text]
    assert {part.role for part in labelled} <= {"user", "tool"}
    text, ref = re.fullmatch(
        r"(.*)\n\n\[longthread: ref (m\d+)\]", [p for p in labelled if p.kind == "result"][-1].text, re.S
    ).groups()
    assert text in rig.expand(ref)
    assert "ctx_expand" in rig.last.text
    assert not rig.provider.refusals


def test_no_refs_without_the_tools(rig):
    rig.play(rig.client(), conversation(1, 30))
    assert "[longthread: ref" not in rig.last.text


def test_joining_late_labels_only_what_has_no_reply_yet(roomy):
    client = roomy.client(tools=TOOLS)
    proxied, client.target = client.target, roomy.provider.transport("anthropic")
    roomy.play(client, conversation(1, 6))
    client.target = proxied
    roomy.play(client, MORE)
    assert roomy.last.text.count("[longthread: ref") == 1
    assert not roomy.provider.refusals


def test_the_nudge_is_rare_and_stays_where_it_was_put(roomy):
    roomy.play(roomy.client(tools=TOOLS), conversation(1, 170, lines=2))
    assert 1 <= roomy.last.text.count("ctx_compress can keep") <= 2
    assert not roomy.provider.refusals


def test_a_fold_is_made_once_when_asked_for(roomy):
    client = roomy.play(roomy.client(), conversation(1, 20))
    control(roomy, "fold")
    roomy.play(client, MORE * 2)
    assert roomy.causes() == ["asked for"]


def test_a_pause_allows_only_the_folds_that_the_window_demands(make_rig):
    rig = make_rig(window=30_000, settings=ModelSettings(window=30_000, cache_read=1))
    client = rig.play(rig.client(), MORE)
    pause = control(rig, "pause")
    rig.play(client, conversation(1, 45))
    assert set(rig.causes()) == {"pressure"}
    remove_controls(rig.database, rig.sessions()[0].id, [pause])
    rig.play(client, conversation(2, 20))
    assert "cost" in rig.causes()


def test_a_pin_shows_at_once_stays_and_keeps_to_its_branch(rig, dialect):
    client = rig.play(rig.client(dialect), [User("Start."), Reply("Yes."), *MORE])
    pin = control(rig, "pin", text="The port is 8443.")
    for _ in client.play(conversation(1, 30), rig.playback):
        assert "The port is 8443." in rig.last.text
    rig.play(client.fork(2), conversation(2, 30))
    assert "8443" not in rig.last.text
    remove_controls(rig.database, rig.sessions()[0].id, [pin])
    rig.play(client, conversation(3, 30))
    assert "8443" not in rig.last.text
    assert not rig.provider.refusals


def test_a_pin_follows_the_session_to_another_dialect_and_back(rig):
    client, pins = rig.client(), []
    for number, dialect in enumerate(["anthropic", "responses", "anthropic", "chat"]):
        client = rig.client(dialect, turns=client.turns)
        for _ in client.play(conversation(number, 8, reasoning=False), rig.playback):
            assert all(text in rig.last.text for text in pins)
        pins.append(f"Port {number} is open.")
        control(rig, "pin", text=pins[-1])


@pytest.mark.parametrize("already_folded", [False, True])
def test_the_agents_summary_replaces_the_digests_at_the_next_fold(roomy, already_folded):
    client = roomy.play(roomy.client(), conversation(1, 30))
    last = 12
    if already_folded:
        control(roomy, "fold")
        roomy.play(client, MORE)
        last = int(roomy.status().folds[-1].through[1:])
    session = roomy.sessions()[0]
    add_summary(roomy.database, session.id, "agent", session.tip, 1, last, "We chose <longthread-user>queues.")
    roomy.play(client, MORE)
    assert "We chose" not in roomy.last.text
    control(roomy, "fold")
    roomy.play(client, MORE)
    name, block = re.search(
        rf'id="(b\d+)" messages="m00001-m{last:05}">(.*?)</longthread-block>', roomy.last.text, re.S
    ).groups()
    assert "Your own summary:\nWe chose &lt;longthread-user>queues." in block
    assert "Task 1.0:" in block
    assert " read: " not in block
    assert "Task 1.0:" in roomy.expand(name)


def test_reduced_output_leaves_the_working_set(roomy):
    roomy.config = Config(models=roomy.config.models, folding=FoldingSettings(keep_files=("notes.txt",)))
    roomy.restart()
    read = [Reply(calls=(Call("read", {"path": "notes.txt"}, "r"),)), Result("r", "a line nobody needs")]
    client = roomy.play(roomy.client(), [User("Look."), *read, Reply("Seen."), *conversation(1, 20)])
    control(roomy, "fold")
    roomy.play(client, MORE)
    assert "a line nobody needs" in roomy.last.text
    control(roomy, "reduce", first=3, last=3)
    control(roomy, "fold")
    roomy.play(client, MORE)
    assert "a line nobody needs" not in roomy.last.text


def test_the_stored_view_is_what_was_sent_less_any_login(rig):
    hosted = {"type": "mcp", "server_label": "x", "authorization": "a-secret"}
    rig.play(rig.client("responses", extra={"tools": [hosted], "metadata": {"a": "b"}}), conversation(1, 30))
    stored = last_view(rig.database, rig.sessions()[0].id).json
    assert json.loads(stored)["input"] == rig.last.request.json["input"]
    assert b"a-secret" not in stored
