"""Anthropic's SDK leaves the history to the provider by default. We get it to send all of it."""

import json

import anthropic
import pytest
from support.daemon import cli, exported, fetch

from longthread.evaluation.simulator import Call, Model, Provider, Reply

ROUNDS = 12
ASK = {"role": "user", "content": "Run every check."}


@anthropic.beta_tool
def check(number: int) -> str:
    """Run one check."""
    return "".join(f"check {number} line {line} passed\n" for line in range(250))


@pytest.fixture
def provider():
    replies = (Reply(calls=(Call("check", {"number": number}),), reasoning="Next.") for number in range(ROUNDS))
    return Provider(lambda request: next(replies, "All checks pass."), Model(window=12_000))


def with_the_runner(messages):
    return messages.tool_runner(model="simulated", max_tokens=99, tools=[check], messages=[ASK]).until_done()


def with_a_thread(messages):
    thread = messages.thread(model="simulated", max_tokens=99, tools=[check.to_dict()])
    answer = thread.send(ASK)
    while (last := answer.content[-1]).type == "tool_use":
        result = {"type": "tool_result", "tool_use_id": last.id, "content": check.call(last.input)}
        answer = thread.send({"role": "user", "content": [result]})
    return answer


@pytest.mark.parametrize("talk", [with_the_runner, with_a_thread])
def test_a_threaded_conversation_is_one_session_and_is_folded(daemon, provider, talk):
    with anthropic.Anthropic(base_url=daemon.url, api_key="made-up", max_retries=0) as client:
        assert talk(client.beta.messages).content[-1].text == "All checks pass."
    daemon.stop()
    assert len(json.loads(cli("sessions", "--json"))) == 1
    assert len(exported()) == 2 * ROUNDS + 2
    assert "<longthread-history>" in provider.records[-1].text


def test_another_client_is_told_that_threads_are_not_supported(daemon, provider):
    thread = {"type": "continue", "previous_message_id": "msg_1"}
    body = json.dumps({"model": "simulated", "messages": [ASK], "thread": thread}).encode()
    status, answer = fetch(f"{daemon.url}/v1/messages", body)[:2]
    assert (status, json.loads(answer)["error"]["details"]) == (400, {"error_code": "thread_unsupported_request"})
    assert not provider.records
