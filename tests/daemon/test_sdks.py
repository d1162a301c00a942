"""The official SDKs hold a conversation through the daemon, far past the window."""

import json

import anthropic
import openai
import pytest
from support.daemon import cli, exported

from longthread.evaluation.simulator import Call, Model, Provider, Reply

ROUNDS = 16
ASK = {"role": "user", "content": "Run every check."}


def output(number):
    return "".join(f"check {number} line {line} passed\n" for line in range(200))


@pytest.fixture
def provider():
    calls = (Call("bash", {"command": f"check {number}"}) for number in range(ROUNDS))
    replies = (Reply("Next check.", (call,), "One more to run.") for call in calls)
    return Provider(lambda request: next(replies, "All checks pass."), Model(window=12_000))


def talk_anthropic(url, stream):
    history = [ASK]
    with anthropic.Anthropic(base_url=url, api_key="made-up", max_retries=0) as client:
        for number in range(ROUNDS + 1):
            if stream:
                with client.messages.stream(model="simulated", max_tokens=99, messages=history) as events:
                    answer = events.get_final_message()
            else:
                answer = client.messages.create(model="simulated", max_tokens=99, messages=history)
            if (last := answer.content[-1]).type == "tool_use":
                result = {"type": "tool_result", "tool_use_id": last.id, "content": output(number)}
                history += [{"role": "assistant", "content": answer.content}, {"role": "user", "content": [result]}]
    return last.text, len(history) + 1


def talk_chat(url, stream):
    history = [ASK]
    with openai.OpenAI(base_url=f"{url}/v1", api_key="made-up", max_retries=0) as client:
        for number in range(ROUNDS + 1):
            if stream:
                with client.chat.completions.stream(model="simulated", messages=history) as events:
                    answer = events.get_final_completion()
            else:
                answer = client.chat.completions.create(model="simulated", messages=history)
            history.append(message := answer.choices[0].message)
            for call in message.tool_calls or ():
                history.append({"role": "tool", "tool_call_id": call.id, "content": output(number)})
    return message.content, len(history)


def talk_responses(url, stream):
    history = [ASK]
    with openai.OpenAI(base_url=f"{url}/v1", api_key="made-up", max_retries=0) as client:
        for number in range(ROUNDS + 1):
            if stream:
                with client.responses.stream(model="simulated", input=history, store=False) as events:
                    answer = events.get_final_response()
            else:
                answer = client.responses.create(model="simulated", input=history, store=False)
            history += answer.output
            if (last := answer.output[-1]).type == "function_call":
                history.append({"type": "function_call_output", "call_id": last.call_id, "output": output(number)})
    return answer.output_text, len(history)


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("talk", [talk_anthropic, talk_chat, talk_responses])
def test_a_session_folds_and_every_message_is_journalled_once(daemon, provider, talk, stream):
    last_words, length = talk(daemon.url, stream)
    daemon.stop()

    assert last_words == "All checks pass."
    assert provider.refusals == []
    assert ASK["content"] in provider.records[-1].text
    assert output(0) not in provider.records[-1].text
    status = json.loads(cli("status", "--json"))
    assert status["session"]["folds"]
    assert status["problems"] == []
    journal = exported()
    assert len(journal) == length
    assert json.dumps(journal).count(json.dumps(output(0))) == 1
    assert "All checks pass." in json.dumps(journal[-1])
