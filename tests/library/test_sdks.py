"""Agents on the official SDKs, by both ways in: the session's HTTP client, and `prepare`."""

import copy
from dataclasses import replace

import anthropic
import openai
import pytest
from google import genai
from support.daemon import configure, exported
from support.library import DONE, TASK, assert_the_task_went_well, output, status

from longthread.evaluation.simulator import Reply


class Agent:
    """With `by_hand` it uses `prepare`, `retry` and `record`."""

    def __init__(self, session, url, *, by_hand, stream=False, records=True):
        self.session, self.by_hand, self.stream, self.records = session, by_hand, stream, records
        self.client = self.connect(url, None if by_hand else session.http_client())
        self.history = [self.user(TASK)]

    def user(self, text):
        return {"role": "user", "content": text}

    def run(self):
        while self.step(self.ask()):
            pass

    def ask(self):
        arguments = self.arguments() | {"model": "simulated"}
        if not self.by_hand:
            return self.send(arguments)[0]
        before = copy.deepcopy(self.history)
        view = self.session.prepare(self.dialect, **arguments)
        while True:
            try:
                response, raw = self.send(view.arguments)
                break
            except Exception as error:
                view = view.retry(error)
        if self.records:
            view.record(raw)
        assert self.history == before
        return response

    def call(self, name, arguments, call_id):
        if name == "check":
            return output(int("".join(filter(str.isdigit, str(arguments)))))
        return self.session.call_tool(name, arguments, call_id).text


class Anthropic(Agent):
    dialect = "anthropic"

    def connect(self, url, http_client):
        return anthropic.Anthropic(base_url=url, api_key="made-up", max_retries=0, http_client=http_client)

    def arguments(self):
        tools, mark = self.session.tools("anthropic"), {"type": "ephemeral"}
        return {"messages": self.history, "max_tokens": 99, "tools": tools, "cache_control": mark}

    def send(self, arguments):
        if not self.stream:
            return (self.client.messages.create(**arguments),) * 2
        with self.client.messages.stream(**arguments) as stream:
            events = list(stream)
            return stream.get_final_message(), events

    def step(self, response):
        self.history.append({"role": "assistant", "content": response.content})
        if (last := response.content[-1]).type != "tool_use":
            return False
        result = {"type": "tool_result", "tool_use_id": last.id, "content": self.call(last.name, last.input, last.id)}
        self.history.append(self.user([result]))
        return True


class Chat(Agent):
    dialect = "chat"

    def connect(self, url, http_client):
        return openai.OpenAI(base_url=f"{url}/v1", api_key="made-up", max_retries=0, http_client=http_client)

    def arguments(self):
        return {"messages": self.history, "tools": self.session.tools("chat"), "seed": openai.omit, "timeout": 60}

    def send(self, arguments):
        if not self.stream:
            return (self.client.chat.completions.create(**arguments),) * 2
        with self.client.chat.completions.stream(**arguments, stream_options={"include_usage": True}) as stream:
            chunks = [event.chunk for event in stream if event.type == "chunk"]
            return stream.get_final_completion(), chunks

    def step(self, response):
        self.history.append(message := response.choices[0].message)
        for call in message.tool_calls or ():
            text = self.call(call.function.name, call.function.arguments, call.id)
            self.history.append({"role": "tool", "tool_call_id": call.id, "content": text})
        return bool(message.tool_calls)


class Responses(Chat):
    dialect = "responses"

    def arguments(self):
        return {"input": self.history, "tools": self.session.tools("responses"), "store": False}

    def send(self, arguments):
        if not self.stream:
            return (self.client.responses.create(**arguments),) * 2
        with self.client.responses.stream(**arguments) as stream:
            events = list(stream)
            return stream.get_final_response(), events

    def step(self, response):
        self.history += response.output
        if (last := response.output[-1]).type != "function_call":
            return False
        text = self.call(last.name, last.arguments, last.call_id)
        self.history.append({"type": "function_call_output", "call_id": last.call_id, "output": text})
        return True


class Gemini(Agent):
    dialect = "gemini"

    def connect(self, url, http_client):
        return genai.Client(api_key="made-up", http_options={"base_url": url, "httpx_client": http_client})

    def user(self, text):
        return text

    def arguments(self):
        config = {"tools": self.session.tools("gemini"), "system_instruction": "Be thorough.", "max_output_tokens": 99}
        return {"contents": self.history, "config": config}

    def send(self, arguments):
        if not self.stream:
            return [response := self.client.models.generate_content(**arguments)], response
        return (list(self.client.models.generate_content_stream(**arguments)),) * 2

    def step(self, chunks):
        parts = [part for chunk in chunks for part in chunk.candidates[0].content.parts]
        self.history.append(genai.types.ModelContent(parts))
        calls = [part.function_call for part in parts if part.function_call]
        for call in calls:
            result = {
                "id": call.id,
                "name": call.name,
                "response": {"output": self.call(call.name, call.args, call.id)},
            }
            self.history.append({"role": "user", "parts": [{"function_response": result}]})
        return bool(calls)


AGENTS = [Anthropic, Chat, Responses, Gemini]
both_ways = pytest.mark.parametrize("by_hand", [False, True], ids=["client", "prepare"])


@both_ways
@pytest.mark.parametrize("stream", [False, True], ids=["whole", "stream"])
@pytest.mark.parametrize("kind", AGENTS)
def test_a_long_task_folds_keeps_its_cache_and_can_look_back(session, upstream, provider, kind, stream, by_hand):
    agent = kind(session, upstream.url, by_hand=by_hand, stream=stream)
    agent.run()

    assert_the_task_went_well(provider)
    assert len(exported()) == len(agent.history)


def test_recording_is_optional(session, upstream, provider):
    agent = Anthropic(session, upstream.url, by_hand=True, records=False)
    agent.run()

    assert provider.refusals == []
    assert "check 1 line 100 passed" in provider.records[-1].request.last_result
    assert len(exported()) == len(agent.history) - 1


@both_ways
@pytest.mark.parametrize("kind", AGENTS)
def test_an_overflow_is_cured(home, session, upstream, provider, kind, by_hand):
    configure(home, upstream.url, window=1_000_000)
    provider.model = replace(provider.model, window=7_000)
    kind(session, upstream.url, by_hand=by_hand).run()

    assert provider.refusals
    assert provider.records[-1].reply.text == DONE
    assert status()["problems"] == []


@both_ways
def test_a_broken_signature_is_cured(session, upstream, provider, by_hand):
    provider.script = lambda request: Reply("Yes.", reasoning="Let me think.")
    agent = Anthropic(session, upstream.url, by_hand=by_hand)
    agent.step(agent.ask())
    agent.history[1]["content"][0].signature = "forged"
    agent.history.append(agent.user("Again."))

    assert agent.ask().content[-1].text == "Yes."
    assert ["signature" in refusal for refusal in provider.refusals] == [True]


@both_ways
def test_any_other_error_is_the_sdks_own(session, upstream, provider, by_hand):
    agent = Anthropic(session, upstream.url, by_hand=by_hand)
    agent.history.append(agent.user([{"type": "tool_result", "tool_use_id": "never_called", "content": "?"}]))

    with pytest.raises(anthropic.BadRequestError, match="never_called"):
        agent.ask()
    assert len(provider.records) == 1
