"""An agent's own compaction is answered from the journal, and the session goes on."""

import json
from dataclasses import replace

import pytest
from support.rig import DIALECT_NAMES

from longthread.core.agents.headers import Caller, Purpose
from longthread.evaluation.simulator import Call, Reply, Result, System, User, conversation
from longthread.store.controls import add_control

WRAPPER = "This session is being continued from an earlier one. Summary:\n"


def ask(rig, client, purpose, turns, hint="chat"):
    return replace(client, target=rig.transport(client.dialect, Caller(hint, purpose=purpose)), turns=turns).send()


def summary_of(rig, client, *, flattened=False):
    turns = [User("Summarise this: ...")] if flattened else [*client.turns, User("Summarise our talk.")]
    paid = len(rig.provider.records)
    text = ask(rig, client, Purpose.COMPACTION, turns).text
    assert len(rig.provider.records) == paid
    return text


def kept_tail(turns, replies):
    return turns[[at for at, turn in enumerate(turns) if isinstance(turn, Reply)][-replies] :] if replies else []


@pytest.mark.parametrize("kept", [0, 1, 4])
@pytest.mark.parametrize("rounds", [3, 30])
def test_the_session_goes_on_with_the_same_refs(rig, dialect, kept, rounds):
    client = rig.play(rig.client(dialect, hint="chat", stream=bool(kept)), conversation(1, rounds + kept))
    before, last_result = rig.exported(), [turn for turn in client.turns if isinstance(turn, Result)][-1]
    summary = summary_of(rig, client, flattened=kept > 1)
    assert "Task 1.0:" in summary
    assert rig.exported() == before

    client.turns = [User(WRAPPER + summary), *kept_tail(client.turns, kept)]
    rig.play(client, [User("After the summary."), Reply("Going on.", reasoning="Hm.")])
    assert rig.causes()[-1] == "the agent compacted"
    assert last_result.text in rig.last.text
    assert rig.last.text.count("<longthread-history>") == 1
    assert rig.exported()[: len(before)] == before
    assert len(rig.exported()) == len(before) + 3 + (dialect == "responses")

    view = rig.last.request.digests
    rig.restart()
    rig.play(client, [User("And again."), Reply("Yes.")])
    assert rig.last.request.digests[: len(view)] == view

    rig.play(client, conversation(2, 15))
    client.turns = [User(WRAPPER + summary_of(rig, client))]
    rig.play(client, [User("After the second summary."), Reply("Still here.")])
    assert "After the summary." in rig.last.text
    assert len(rig.sessions()) == 1
    assert not rig.provider.refusals


def test_a_summary_in_the_models_voice_merged_with_the_kept_reply(rig):
    client = rig.play(rig.client(hint="chat"), conversation(1, 30))
    summary, before = summary_of(rig, client, flattened=True), len(rig.exported())
    client.turns = [User("What happened?"), *kept_tail(client.turns, 2), User("Go on.")]
    body = json.loads(client.body())
    body["messages"][1]["content"].insert(0, {"type": "text", "text": summary})
    assert rig.post("anthropic", json.dumps(body).encode(), Caller("chat"))[0] == 200
    assert "summary of session" not in rig.last.text
    assert "What happened?" not in rig.last.text
    assert len(rig.exported()) == before + 3


def test_codex_gets_a_compaction_item_that_never_reaches_the_provider(rig):
    client = rig.play(rig.client("responses", hint="chat"), conversation(1, 30))
    body = json.loads(client.body())
    body["input"].append({"type": "compaction_trigger"})
    _, answer = rig.post("responses", json.dumps(body).encode(), Caller("chat", purpose=Purpose.COMPACTION))
    (item,) = json.loads(answer)["output"]
    assert item["type"] == "compaction"
    asked = [each for each in body["input"] if each.get("role") == "user"]
    body["input"] = [*asked, item, {"role": "user", "content": "Go on."}]
    assert rig.post("responses", json.dumps(body).encode(), Caller("chat"))[0] == 200
    assert b'"compaction"' not in rig.last.body
    assert rig.last.text.count("Task 1.0:") == 1
    assert len(rig.sessions()) == 1


def test_results_that_share_a_message_with_the_question_are_kept(rig):
    client = rig.play(rig.client(hint="chat"), [User("Go."), Reply(calls=(Call("bash", {}, "c1"),))])
    client.turns.append(Result("c1", "the last output"))
    body = json.loads(client.body())
    body["messages"][-1]["content"].append({"type": "text", "text": "Answer in <summary> tags, use no tools."})
    _, answer = rig.post("anthropic", json.dumps(body).encode(), Caller("chat", purpose=Purpose.COMPACTION))
    summary = json.loads(answer)["content"][0]["text"]
    assert summary.startswith("<summary>")
    rig.play(rig.client(hint="chat"), [User(WRAPPER + summary), Reply("Going on.")])
    assert rig.last.request.last_result == "the last output"
    assert "use no tools" not in rig.last.text


def test_a_summary_that_nothing_follows_still_ends_on_the_user(rig, dialect):
    client = rig.play(rig.client(dialect, hint="chat"), conversation(1, 5))
    client.turns = [User(WRAPPER + summary_of(rig, client))]
    rig.play(client, [Reply("Going on."), User("Good."), Reply("Yes.")])
    rig.restart()
    rig.play(client, [User("More."), Reply("Done.")])
    assert not rig.provider.refusals
    talk = [part.role for part in rig.provider.records[-3].request.parts if part.role in ("user", "assistant")]
    assert talk[-1] == "user"
    assert len(rig.sessions()) == 1


def test_a_fork_of_a_compacted_session_keeps_its_past(rig):
    client = rig.play(rig.client(hint="chat"), conversation(1, 30))
    client.turns = [User(WRAPPER + summary_of(rig, client)), *kept_tail(client.turns, 1)]
    rig.play(client, [User("Parent."), Reply("Yes.", reasoning="Hm.")])
    fork = rig.play(rig.renamed(client, "fork"), [User("Fork."), Reply("Yes.")])
    assert rig.last.usage.cache_read > rig.last.usage.tokens * 0.9
    rig.restart()
    rig.play(fork, [User("Fork again."), Reply("Yes.")])
    assert len(rig.sessions()) == 2
    assert not rig.provider.refusals


def test_a_pasted_summary_is_just_text(rig):
    summary = summary_of(rig, rig.play(rig.client(hint="chat"), conversation(1, 5)))
    rig.play(rig.client(hint="other"), [User(f"What do you make of this?\n{summary}"), Reply("Hm.")])
    assert "What do you make of this?" in rig.last.text
    assert rig.sessions()[0].forked_from is None


def test_without_a_journal_the_provider_writes_the_summary(rig):
    rig.playback.reply = Reply("A paid summary.")
    assert ask(rig, rig.client(), Purpose.COMPACTION, [User("Summarise: ...")], "unseen").text == "A paid summary."
    assert not rig.sessions()


def test_while_paused_the_provider_summarises_the_view(rig, dialect):
    client = rig.play(rig.client(dialect, hint="chat"), conversation(1, 40))
    add_control(rig.database, rig.sessions()[0].id, "pause", 1)
    rig.playback.reply = Reply("A paid summary.")
    assert ask(rig, client, Purpose.COMPACTION, [*client.turns, User("Summarise.")]).text == "A paid summary."
    assert rig.last.request.last_user_text == "Summarise."


def test_while_paused_a_history_in_one_text_goes_to_the_provider_only_if_it_fits(rig, dialect):
    client = rig.play(rig.client(dialect, hint="chat"), conversation(1, 10))
    add_control(rig.database, rig.sessions()[0].id, "pause", 1)
    rig.playback.reply = Reply("A paid summary.")
    assert ask(rig, client, Purpose.COMPACTION, [User("Summarise this: ...")]).text == "A paid summary."
    too_long = User("Summarise this: " + "and so on " * rig.provider.model.window)
    assert "Task 1.0:" in ask(rig, client, Purpose.COMPACTION, [too_long]).text
    assert not rig.provider.refusals


def test_a_question_on_the_side_gets_the_view_and_leaves_no_trace(rig, dialect):
    client = rig.play(rig.client(dialect, hint="chat"), conversation(1, 40))
    before, view = rig.exported(), rig.last.request.digests
    ask(rig, client, Purpose.SIDE, [*client.turns, User("By the way?")])
    assert rig.last.request.digests[: len(view)] == view
    assert rig.last.request.last_user_text == "By the way?"
    ask(rig, client, Purpose.SIDE, [User("Write a title."), System("Be brief.")])
    assert len(rig.sessions()) == 1
    assert rig.exported() == before


def test_a_call_whose_result_we_never_saw_does_not_break_the_view(rig, dialect):
    call = Call("bash", {"command": "make deploy"}, "open")
    client = rig.play(rig.client(dialect, hint="chat"), [*conversation(1, 5), User("Ship."), Reply(calls=(call,))])
    client.turns = [User(WRAPPER + summary_of(rig, client, flattened=True))]
    rig.play(client, [User("Go on."), Reply("Yes.")])
    assert "make deploy" in rig.last.text


def test_a_compaction_between_a_request_and_its_retry(rig, dialect):
    client = rig.play(rig.client(dialect, hint="chat"), conversation(1, 40))
    client.rewind(len(client.turns) - 1)
    client.turns = [User(WRAPPER + summary_of(rig, client)), *kept_tail(client.turns, 3)]
    rig.play(client, [Reply("Again.")])
    assert rig.causes()[-1] == "the agent compacted"
    assert not rig.provider.refusals


def test_the_first_reasoning_after_a_summary_stays(rig, dialect):
    call = Call("bash", {}, "c1")
    client = rig.play(rig.client(dialect, hint="chat"), [User("Go."), Reply(calls=(call,))])
    client.turns.append(Result("c1", "ok"))
    client.turns = [User(WRAPPER + summary_of(rig, client))]
    another = Call("bash", {"command": "ls"}, "c2")
    rig.play(client, [Reply(calls=(another,), reasoning="Pondering."), Result("c2", "ok"), Reply("Hm.")])
    assert "reasoning" in [part.kind for part in rig.last.request.parts]
    assert not rig.provider.refusals


def test_a_cut_result_stays_cut_when_the_provider_changes_with_the_summary(rig):
    log = "\n".join(f"line {number} of the log" for number in range(20_000))
    turns = [User("Why?"), Reply(calls=(Call("bash", {}, "c1"),)), Result("c1", log), Reply("The linker failed.")]
    summary = summary_of(rig, rig.play(rig.client(hint="chat"), turns))
    rig.play(rig.client("chat", hint="chat"), [User(WRAPPER + summary), User("Go on."), Reply("Yes.")])
    assert "line 19999 of the log" in rig.last.text
    assert not rig.provider.refusals


def test_long_instructions_that_come_again_after_a_summary_replace_the_old(make_rig):
    rig, rules = make_rig(window=60_000), "Keep to the style of the file.\n" * 120
    client = rig.play(
        rig.client(hint="chat"), [*conversation(1, 2), User("One."), System(rules + "Old."), Reply("Hm.")]
    )
    client.turns = [User(WRAPPER + summary_of(rig, client))]
    rig.play(client, [User("Two."), System(rules + "New."), Reply("Yes."), *conversation(2, 30)])
    client.turns = [User(WRAPPER + summary_of(rig, client))]
    rig.play(client, [User("Three."), Reply("Yes.")])
    assert rig.last.text.count(rules) == rig.last.text.count(rules + "New.") == 1


def test_a_fork_of_a_fork_of_a_compacted_session_keeps_its_view(rig):
    client = rig.play(rig.client(hint="chat"), conversation(1, 10))
    client.turns = [User(WRAPPER + summary_of(rig, client))]
    fork = rig.play(rig.renamed(client, "fork"), conversation(2, 30))
    rig.play(rig.renamed(fork, "second fork"), [User("More."), Reply("Yes.")])
    assert rig.sessions()[0].forked_from == rig.sessions()[1].id
    assert not rig.provider.refusals


def test_a_kept_tail_that_opens_with_reasoning_turned_into_text_is_not_doubled(rig):
    call = Call("bash", {}, "c1")
    turns = [User("Go."), Reply(calls=(call,), reasoning="Hm."), Result("c1", "the output"), Reply("Done.")]
    client = rig.play(rig.client("responses", hint="chat"), turns)
    client.turns = [User(WRAPPER + summary_of(rig, client)), Reply("Hm.", (call,)), *turns[2:]]
    rig.play(client, [User("More."), Reply("Yes."), User("Again."), Reply("No.")])
    assert rig.last.text.count("the output") == 1


@pytest.mark.parametrize("other", DIALECT_NAMES)
def test_a_kept_tail_is_found_in_another_dialect(rig, dialect, other):
    calls = Call("bash", {"command": "ls"}, "c1"), Call("bash", {"command": "pwd"}, "c2")
    tail = [Reply("Looking.", calls), Result("c1", "one"), Result("c2", "two"), Reply("Done."), User("Undone later.")]
    client = rig.play(rig.client(dialect, hint="chat"), [User("Go."), *tail, Reply("Yes.")])
    kept = [User(WRAPPER + summary_of(rig, client)), *tail]

    rig.play(rig.client(other, hint="chat", turns=[*kept, Reply("Yes.")]), [User("More."), Reply("Fine.")])
    assert [rig.last.text.count(text) for text in ("Go.", "Looking.", "Undone later.")] == [1, 1, 1]
    for hint in "chat", "fork":
        rig.play(rig.client(other, hint=hint, turns=kept[:-1]), [User("Instead."), Reply("Fine.")])
        assert "Undone later." not in rig.last.text
    assert not rig.provider.refusals


def make_test(call_id):
    return [Reply(calls=(Call("bash", {"command": "make test"}, call_id),)), Result(call_id, "ok")]


def test_a_call_without_an_id_is_not_taken_for_an_old_one_like_it(rig):
    past = [User("Go."), *make_test("c1"), Reply("Green."), User("Keep the API."), Reply("Yes."), User("Again.")]
    client = rig.play(rig.client("gemini", hint="chat"), past)
    summary = User(WRAPPER + summary_of(rig, client))
    client = rig.play(rig.client("chat", hint="chat"), [summary, *make_test("c2")])
    rig.play(rig.client("gemini", hint="chat", turns=client.turns), [Reply("Still green.")])
    assert rig.last.text.count("Keep the API.") == 1


@pytest.mark.parametrize("kept", [0, 3])
def test_a_kept_reply_is_told_from_the_same_call_after_the_summary(rig, kept):
    past = [User("Go."), *make_test("c1"), Reply("Green."), User("Keep the API."), Reply("Yes.")]
    client = rig.play(rig.client("chat", hint="chat"), past)
    client.turns = [User(WRAPPER + summary_of(rig, client)), *kept_tail(client.turns, kept)]
    rig.play(client, [User("Again."), *make_test("c2"), Reply("Green."), User("Good."), Reply("Thanks.")])
    rig.play(rig.client("gemini", hint="chat", turns=client.turns), [User("More."), Reply("Fine.")])
    assert [rig.last.text.count(text) for text in ("Keep the API.", "Again.")] == [1, 1]
