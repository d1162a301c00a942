"""What only Gemini has: signatures that are owed for the current turn, and Gemini CLI's ways with a history."""

import json
from dataclasses import replace

import pytest

from longthread.core.agents.headers import Caller, Purpose
from longthread.evaluation.simulator import Call, Refused, Reply, Result, Tool, User, conversation
from longthread.evaluation.simulator.dialects.gemini import UNSIGNED


def rounds(count, start=0):
    for number in range(start, start + count):
        yield Reply(" Next. ", (Call("bash", {"command": f"check {number}"}, f"c{number}"),))
        yield Result(f"c{number}", f"output {number} " * 300)


def signatures(rig):
    return [part.source.get("thoughtSignature") for part in rig.last.request.parts if part.kind == "call"]


def text(role, *texts):
    return {"role": role, "parts": [{"text": each} for each in texts]}


def post(rig, contents, purpose=Purpose.TURN):
    body = json.dumps({"model": "simulated", "contents": contents}).encode()
    status, answer = rig.post("gemini", body, Caller("chat", purpose=purpose))
    assert status == 200, answer
    return json.loads(answer)["candidates"][0]["content"]


def test_folds_and_riders_leave_a_tool_loop_one_turn_with_its_signatures(rig):
    client = rig.client("gemini", tools=[Tool("ctx_expand")])
    rig.play(client, [User("Go."), *rounds(30), Reply("Done.")])

    assert rig.causes()
    assert not rig.provider.refusals
    assert set(signatures(rig)) <= {turn.signature for turn in client.turns if isinstance(turn, Reply)}
    head, *loop = rig.last.request.json["contents"]
    assert "<longthread-history>" in json.dumps(head)
    assert all(list(part) == ["functionResponse"] for content in loop[1::2] for part in content["parts"])
    assert "[longthread: ref m00061]" in rig.last.request.last_result


def test_calls_that_the_agent_compacted_away_come_back_with_a_stand_in(rig):
    client = rig.play(rig.client("gemini", hint="chat"), [User("Go."), *rounds(3)])
    summary = post(rig, [*json.loads(client.body())["contents"], text("user", "Sum up.")], Purpose.COMPACTION)
    post(rig, [summary | {"role": "user"}])

    assert signatures(rig) == [UNSIGNED] * 3
    assert not rig.provider.refusals


def test_a_corrupted_signature_is_cured_once(rig):
    client = rig.play(rig.client("gemini"), [User("Go."), *rounds(2)])
    client.turns[1] = replace(client.turns[1], signature="A" * 64)
    rig.play(client, rounds(3, start=2))

    assert rig.provider.refusals == ["Corrupted thought signature."]
    assert [signature == UNSIGNED for signature in signatures(rig)] == [True, True, False, False]


def test_a_signature_that_the_client_has_lost_is_for_it_to_mend(rig):
    client = rig.play(rig.client("gemini"), [User("Go."), *rounds(1)])
    direct = client.target
    client.target = lambda body: direct(
        body.replace(f',"thoughtSignature":"{client.turns[1].signature}"'.encode(), b"")
    )
    with pytest.raises(Refused, match="missing a thought_signature"):
        client.send()


def test_a_resumed_session_keeps_its_refs_and_renews_its_context(rig):
    def opening(day):
        return text("user", f"<session_context>\nIt is {day}.\n</session_context>", "Go.")

    history = [opening("Monday")]
    for turn in [*rounds(25), Reply(" Done. ")]:
        if isinstance(turn, Reply):
            rig.playback.reply = turn
            history.append(post(rig, history))
        else:
            history.append({"parts": [{"functionResponse": {"name": "bash", "response": {"output": turn.text}}}]})
    folds = rig.causes()
    resumed = json.loads(json.dumps([opening("Friday"), *history[1:]]).replace(" Next. ", "Next."))
    post(rig, [*resumed, text("user", "More.")])

    assert rig.causes() == folds != []
    assert ("Friday" in rig.last.text, "Monday" in rig.last.text) == (True, False)
    assert json.dumps(rig.exported()).count(json.dumps("output 3 " * 300)) == 1


def test_gemini_cli_summarises_the_older_part_and_has_the_summary_checked(rig):
    client = rig.play(rig.client("gemini", hint="chat", system="", tools=()), conversation(1, 12) + conversation(2, 4))
    history, journal, paid = json.loads(client.body())["contents"], rig.exported(), len(rig.provider.records)
    cut = next(at for at, content in enumerate(history) if "Task 2.0" in json.dumps(content))

    draft = post(rig, [*history[:cut], text("user", "Sum up.")], Purpose.COMPACTION)
    checked = post(rig, [*history[:cut], draft, text("user", "Check it.")], Purpose.COMPACTION)
    assert (checked, rig.exported(), len(rig.provider.records)) == (draft, journal, paid)

    opening = text("user", "<session_context>Rules.</session_context>", checked["parts"][0]["text"])
    thanks = text("model", "Got it. Thanks for the additional context!")
    post(rig, [opening, thanks, *history[cut:], text("user", "More.")])

    assert rig.causes()[-1] == "the agent compacted"
    assert [rig.last.text.count(words) for words in ("Task 1.0", "Task 2.0", "Rules.", "Got it.")] == [1, 1, 1, 0]
    assert rig.ref_of("Task 2.0") == journal[cut]["ref"]


def test_the_routers_excerpts_go_as_they_came_and_make_no_session(rig):
    rig.play(rig.client("gemini", hint="chat"), [User("One."), Reply("1"), User("Two."), Reply("2")])
    excerpt = [text("model", "1"), text("user", "Two."), text("model", "2"), text("user", "Three.")]
    for contents in excerpt, excerpt[1:]:
        post(rig, contents, Purpose.SIDE)
        assert rig.last.request.json["contents"] == contents
    assert len(rig.sessions()) == 1
