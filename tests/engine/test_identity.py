"""Which session and which branch a request belongs to."""

import json
import re
from dataclasses import replace

from longthread.core.agents.headers import Caller
from longthread.core.journal.tree import Node
from longthread.evaluation.simulator import PIXEL, Call, Reply, Result, System, User, conversation
from longthread.store.journal import NewMessage, append

GREETING = [User("hi"), Reply("Hello.")]


def test_the_last_reply_is_journalled_once(rig, dialect):
    client = rig.play(rig.client(dialect), [User("one"), Reply("First answer.", reasoning="Hm.")])
    ref = rig.ref_of("First answer.")
    rig.play(client, [User("two"), Reply("Second answer.")])
    assert rig.ref_of("First answer.") == ref


def test_another_session_header_is_another_session(rig):
    for hint in "a", "b", "a":
        rig.play(rig.client(hint=hint), GREETING)
    assert sorted(session.hint for session in rig.sessions()) == ["a", "b"]


def test_a_new_system_prompt_keeps_the_session_and_its_refs(rig, dialect):
    client = rig.play(rig.client(dialect), conversation(1, 6, reasoning=False))
    before = len(rig.exported())
    client.system = "Today is Tuesday."
    rig.play(client, [User("More."), Reply("Done.")])
    assert len(rig.sessions()) == 1
    assert len(rig.exported()) == before + 2 + (dialect == "chat")
    assert "Today is Tuesday." in rig.last.text


def test_a_resume_without_reasoning_adds_nothing(rig, dialect):
    client = rig.play(rig.client(dialect), conversation(1, 40))
    before = len(rig.exported())
    client.turns = [
        replace(turn, reasoning="", signature="") if isinstance(turn, Reply) else turn for turn in client.turns
    ]
    rig.play(client, [User("More."), Reply("Done.")])
    assert len(rig.exported()) == before + 2
    assert not rig.provider.refusals


def test_pruned_results_keep_their_refs_and_originals(rig, dialect):
    client = rig.play(rig.client(dialect), conversation(1, 40, reasoning=False))
    first = next(at for at, turn in enumerate(client.turns) if isinstance(turn, Result))
    before, view = rig.exported(), rig.last.request.digests
    client.turns[first] = replace(client.turns[first], text="[cleared]")
    for number in range(2):
        rig.play(client, [User(f"More {number}."), Reply(f"Done {number}.")])
        rig.restart()
    assert rig.exported()[: len(before)] == before
    assert len(rig.exported()) == len(before) + 1 + 4
    assert rig.provider.records[-2].request.digests[:3] == view[:3]


def test_changed_reminders_keep_the_session_and_reach_the_model(rig):
    def opening(rule):
        return User(f"<system-reminder>{rule}</system-reminder>\nPort the parser.")

    client = rig.play(rig.client(), [opening("Use tabs."), *conversation(1, 40, reasoning=False)[1:]])
    assert rig.causes()
    assert "Use tabs." in rig.last.text
    client.turns[0] = opening("Use spaces.")
    rig.play(client, [User("More."), Reply("Done.")])
    assert len(rig.sessions()) == 1
    assert "Use spaces." in rig.last.text
    assert "Use tabs." not in rig.last.text


def test_a_system_message_that_the_agent_drops_does_not_fork(rig):
    client = rig.play(rig.client(), [*GREETING, User("Go."), System("Only for now."), Reply("Gone.")])
    client.turns.remove(System("Only for now."))
    rig.play(client, [User("More."), Reply("Done.")])
    assert len(rig.exported()) == 7


def test_chats_with_the_same_call_ids_stay_apart(rig, dialect):
    def chat(secret):
        call = Call("bash", {"command": "ls"}, "call_0")
        return [*GREETING, User(f"Look for {secret}."), Reply(calls=(call,)), Result("call_0", secret), Reply("Seen.")]

    rig.play(rig.client(dialect), chat("alpha"))
    arrives_whole = rig.client(dialect, turns=chat("beta"))
    rig.play(arrives_whole, conversation(1, 40))
    assert rig.causes()
    assert "Look for beta." in rig.last.text
    assert "alpha" not in rig.last.text


def test_a_call_sent_back_with_defaults_is_the_same_message(rig):
    call = Call("edit", {"path": "a.py"}, "toolu_1")
    client = rig.play(rig.client(), [User("Edit."), Reply(calls=(call,))])
    client.turns[-1] = Reply(calls=(replace(call, arguments={"replace_all": False, "path": "a.py"}),))
    rig.play(client, [Result("toolu_1", "ok"), Reply("Done.")])
    assert len(rig.exported()) == 4


def test_a_fork_under_a_new_header_inherits_view_refs_and_cache(rig, dialect):
    parent = rig.play(rig.client(dialect, hint="parent"), conversation(1, 45))
    cached, ref = rig.last.usage.tokens, rig.ref_of("Task 1.0:")
    fork = rig.renamed(parent, "fork")
    rig.play(parent, [User("Only the parent hears this."), Reply("Noted.")])
    rig.play(fork, [User("The fork goes on."), Reply("Yes.")])
    assert not rig.provider.refusals
    assert rig.last.usage.cache_read >= cached - 128
    forked, original = rig.sessions()
    assert forked.forked_from == original.id
    assert rig.ref_of("Task 1.0:", forked) == ref
    assert "Only the parent" not in json.dumps(rig.exported(forked))


def test_refs_go_past_five_digits(rig):
    client = rig.play(rig.client(), GREETING)
    far = NewMessage(Node(99_998, 0, 1, 0, reply=False, aside=True), "anthropic", rig.now, b"{}")
    append(rig.database, rig.sessions()[0].id, [far], tip=2)
    rig.play(client, [User("Last of five."), Reply("First of six."), *conversation(1, 40)])
    rig.restart()
    rig.play(client, [User("More."), Reply("Done.")])
    assert [rig.expand("m99999"), rig.expand("m100000")] == ["Last of five.", "First of six."]
    assert re.search(r"m1000\d\d", rig.last.text)
    assert not rig.provider.refusals


def test_reasoning_that_a_change_of_model_turns_into_text_keeps_the_refs(rig):
    for dialect, key in ("anthropic", "messages"), ("responses", "input"):
        client = rig.play(rig.client(dialect, hint=dialect), conversation(1, 12, lines=2))
        ref, body = rig.ref_of("Task 1.0:"), json.loads(client.body())
        last = rig.exported()[-1]["ref"]
        for item in body[key]:
            if item.get("type") == "reasoning":
                item.clear()
                item.update(role="assistant", content=[{"type": "output_text", "text": "Old thoughts."}])
            elif dialect == "anthropic" and item["role"] == "assistant" and item["content"][0]["type"] == "thinking":
                item["content"][0] = {"type": "text", "text": "Old thoughts."}
        body[key].append({"role": "user", "content": "With the new model."})
        assert rig.post(dialect, json.dumps(body).encode(), Caller(dialect))[0] == 200
        assert rig.ref_of("Task 1.0:") == ref
        assert next(line for line in rig.exported() if "new model" in str(line))["parent"] == last


def test_a_session_that_opens_without_words_is_one_session(rig, dialect):
    for seed, name in enumerate(["review", "release"]):
        opening = User(f'<skill name="{name}">Do it well.</skill>')
        rig.play(rig.client(dialect), [opening, *conversation(seed, 3)[1:]])
    assert len(rig.sessions()) == 2


def test_a_session_that_opens_with_an_image_is_the_same_in_every_dialect(rig):
    turns = [User("What is this?", (PIXEL,))]
    for dialect in "anthropic", "chat", "responses":
        turns = rig.play(rig.client(dialect, turns=turns), [Reply("A dot."), User("Sure?")]).turns
    assert len(rig.sessions()) == 1


def test_a_tools_image_that_is_pruned_with_its_caption_does_not_fork(rig):
    caption = User("Attached media from tool result:", (PIXEL,))
    look = [User("Look."), Reply(calls=(Call("look", {}, "c1"),)), Result("c1", "A screen."), caption, Reply("Seen.")]
    client = rig.play(rig.client("chat"), look)
    client.turns.remove(caption)
    rig.play(client, [User("More."), Reply("Done.")])
    assert rig.ref_of("Seen.")


def test_reasoning_stays_with_its_call_when_the_agent_drops_the_message_before_a_cut(make_rig):
    rig, reminder = make_rig(window=8_000), System("Only for now.")
    rounds = (
        [reminder, Reply(calls=(Call("bash", {}, f"c{n}"),), reasoning="Hm."), Result(f"c{n}", f"{n} " * 900)]
        for n in range(20)
    )
    client = rig.play(rig.client("responses"), [User("Go."), *(turn for each in rounds for turn in each), Reply("OK.")])
    shown = rig.last.text.count("Hm.")
    client.turns = [turn for turn in client.turns if turn != reminder]
    rig.play(client, [User("More."), Reply("Done.")])
    assert rig.last.text.count("Hm.") == shown > 0
    assert not rig.provider.refusals
