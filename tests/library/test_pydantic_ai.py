"""A real pydantic-ai agent, over HTTP."""

import asyncio
import os
import subprocess
import sys
from pathlib import Path

import pytest
from pydantic_ai import Agent, BinaryContent, ModelMessagesTypeAdapter
from pydantic_ai.models.anthropic import AnthropicModel
from pydantic_ai.models.google import GoogleModel
from pydantic_ai.models.openai import OpenAIChatModel, OpenAIResponsesModel
from pydantic_ai.providers.anthropic import AnthropicProvider
from pydantic_ai.providers.google import GoogleProvider
from pydantic_ai.providers.openai import OpenAIProvider
from support.daemon import PATIENCE, exported
from support.library import DONE, TASK, assert_the_task_went_well, output, status

from longthread import Session
from longthread.evaluation.simulator import PIXEL, Call, Reply
from longthread.library.pydantic_ai import toolset


def claude(url, client):
    provider = AnthropicProvider(base_url=url, api_key="made-up", http_client=client)
    return AnthropicModel("simulated", provider=provider, settings={"anthropic_cache": True, "max_tokens": 99})


def chat(url, client):
    return OpenAIChatModel("simulated", provider=OpenAIProvider(f"{url}/v1", "made-up", http_client=client))


def responses(url, client):
    provider = OpenAIProvider(f"{url}/v1", "made-up", http_client=client)
    profile = {"openai_supports_encrypted_reasoning_content": True}
    settings = {"openai_send_reasoning_ids": True}
    return OpenAIResponsesModel("simulated", provider=provider, profile=profile, settings=settings)


def gemini(url, client):
    return GoogleModel("simulated", provider=GoogleProvider(base_url=url, api_key="made-up", http_client=client))


MODELS = [claude, chat, responses, gemini]


def check(number: int) -> str:
    return output(number)


async def run(session, model, url, prompt, *, stream=False, history=()):
    async def drain(_context, events):
        async for _ in events:
            pass

    async with session.async_http_client() as client:
        agent = Agent(model(url, client), instructions="Be thorough.", tools=[check], toolsets=[toolset(session)])
        return await agent.run(prompt, message_history=history, event_stream_handler=drain if stream else None)


@pytest.mark.parametrize("stream", [False, True], ids=["whole", "stream"])
@pytest.mark.parametrize("model", MODELS)
def test_a_long_task_folds_keeps_its_cache_and_can_look_back(session, upstream, provider, model, stream):
    result = asyncio.run(run(session, model, upstream.url, TASK, stream=stream))

    assert result.output == DONE
    assert_the_task_went_well(provider)
    assert all(record.request.stream == stream for record in provider.records)
    assert b"[longthread: ref" not in ModelMessagesTypeAdapter.dump_json(result.all_messages()[:-2])
    if model is claude:
        assert sum(b'"signature"' in record.body for record in provider.records) > len(provider.records) / 2


def test_a_new_process_resumes_with_the_same_view(session, upstream, provider):
    result = asyncio.run(run(session, claude, upstream.url, TASK))
    known, last = len(exported()), provider.records[-1]

    command = [sys.executable, __file__, upstream.url]
    tests = {"PYTHONPATH": str(Path(__file__).parents[1])}
    subprocess.run(command, input=result.all_messages_json(), env=os.environ | tests, check=True, timeout=5 * PATIENCE)

    assert provider.refusals == []
    assert "And now?" in provider.records[-1].text
    assert provider.records[-1].usage.cache_read >= last.usage.tokens
    assert len(exported()) == known + 2


def test_a_wrong_call_is_told_to_the_model_and_an_image_comes_back(session, upstream, provider):
    refs = ["nonsense", "m999", "b7", "m1"]
    replies = (Reply(calls=(Call("ctx_expand", {"ref": ref}),)) for ref in refs)
    provider.script = lambda request: next(replies, DONE)
    image = BinaryContent.from_data_uri(f"data:image/png;base64,{PIXEL.data}")

    assert asyncio.run(run(session, claude, upstream.url, ["What is this?", image])).output == DONE
    assert "has no m00999" in provider.records[2].request.last_result
    assert provider.records[-1].body.count(PIXEL.data.encode()) == 2


def test_runs_at_once_under_one_name_each_expand_their_own_past(session, upstream, provider):
    expand = Reply(calls=(Call("ctx_expand", {"ref": "m1"}),))
    provider.script = lambda request: request.last_result or expand
    secrets = [f"My word is number-{number}." for number in range(4)]

    async def together():
        return await asyncio.gather(*(run(session, claude, upstream.url, secret) for secret in secrets))

    for secret, result in zip(secrets, asyncio.run(together()), strict=True):
        assert [each for each in secrets if each in result.output] == [secret]
    assert status()["problems"] == []


if __name__ == "__main__":
    earlier = ModelMessagesTypeAdapter.validate_json(sys.stdin.read())
    asyncio.run(run(Session("checks"), claude, sys.argv[1], "And now?", history=earlier))
