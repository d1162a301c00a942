"""The official SDKs accept the simulator's answers, and it accepts what they send back."""

import anthropic
import openai
import pytest

from longthread.evaluation.simulator import Call, Provider, Reply, Server

ARGUMENTS = {"path": "src/naïve.py"}
ASK = {"role": "user", "content": "Read it"}


@pytest.fixture
def url():
    first = Reply("Let me read that file.", (Call("read", ARGUMENTS),), "It needs a look.")
    with Server(Provider(lambda request: request.last_result or first)) as server:
        yield server.url


@pytest.mark.parametrize("stream", [False, True])
def test_anthropic(url, stream):
    api = anthropic.Anthropic(base_url=url, api_key="made-up").messages

    def ask(*messages):
        if not stream:
            return api.create(model="m", max_tokens=99, messages=messages)
        with api.stream(model="m", max_tokens=99, messages=messages) as events:
            return events.get_final_message()

    answer = ask(ASK)
    thinking, text, call = answer.content
    assert (thinking.thinking, text.text, call.input) == ("It needs a look.", "Let me read that file.", ARGUMENTS)
    assert api.count_tokens(model="m", messages=[ASK]).input_tokens == answer.usage.input_tokens == 2
    result = {"role": "user", "content": [{"type": "tool_result", "tool_use_id": call.id, "content": "Found"}]}
    assert ask(ASK, {"role": "assistant", "content": answer.content}, result).content[0].text == "Found"
    with pytest.raises(anthropic.BadRequestError):
        ask(ASK, result)


@pytest.mark.parametrize("stream", [False, True])
def test_chat(url, stream):
    api = openai.OpenAI(base_url=f"{url}/v1", api_key="made-up").chat.completions

    def ask(*messages):
        if not stream:
            return api.create(model="m", messages=messages)
        with api.stream(model="m", messages=messages, stream_options={"include_usage": True}) as events:
            return events.get_final_completion()

    answer = ask(ASK)
    message = answer.choices[0].message
    (call,) = message.tool_calls
    assert (message.content, call.function.arguments) == ("Let me read that file.", '{"path": "src/naïve.py"}')
    assert answer.usage.prompt_tokens == 2
    result = {"role": "tool", "tool_call_id": call.id, "content": "Found"}
    assert ask(ASK, message, result).choices[0].message.content == "Found"


@pytest.mark.parametrize("stream", [False, True])
def test_responses(url, stream):
    api = openai.OpenAI(base_url=f"{url}/v1", api_key="made-up").responses

    def ask(*items):
        if not stream:
            return api.create(model="m", input=items, store=False)
        with api.stream(model="m", input=items, store=False) as events:
            return events.get_final_response()

    answer = ask(ASK)
    assert [item.type for item in answer.output] == ["reasoning", "message", "function_call"]
    assert (answer.output_text, answer.usage.input_tokens) == ("Let me read that file.", 2)
    result = {"type": "function_call_output", "call_id": answer.output[-1].call_id, "output": "Found"}
    assert ask(ASK, *answer.output, result).output_text == "Found"
