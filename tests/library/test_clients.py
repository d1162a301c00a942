"""The HTTP clients at their edges, each in both its forms."""

import asyncio
import gzip
import json
import threading

import httpx2
import pytest
from support.daemon import PATIENCE, exported
from support.library import status

from longthread.evaluation.simulator import Provider, Response

ASK = {"model": "simulated", "messages": [{"role": "user", "content": "Hello."}]}
ANSWER = b'{"choices": [{"message": {"role": "assistant", "content": "Hi."}}], "usage": {"prompt_tokens": 9}}'
EVENTS = {"content-type": "text/event-stream"}


@pytest.fixture
def provider():
    return Provider()


@pytest.fixture(params=["sync", "async"])
def post(request, session, upstream):
    """With `hang_up` it closes the response unread."""

    def plainly(path, body, *, hang_up=False, **options):
        with session.http_client(**options) as client:
            response = client.send(client.build_request("POST", upstream.url + path, json=body), stream=hang_up)
            response.close()
            return response

    async def in_a_loop(path, body, *, hang_up=False, **options):
        async with session.async_http_client(**options) as client:
            response = await client.send(client.build_request("POST", upstream.url + path, json=body), stream=hang_up)
            await response.aclose()
            return response

    return plainly if request.param == "sync" else lambda *given, **more: asyncio.run(in_a_loop(*given, **more))


def events(*each):
    return [f"data: {json.dumps(event)}\n\n".encode() for event in each]


def test_a_compressed_answer_is_passed_on_and_recorded(post, provider):
    provider.script = lambda request: Response(200, [gzip.compress(ANSWER)], {"content-encoding": "gzip", "x-id": "7"})
    response = post("/v1/chat/completions", ASK, headers={"x-own": "kept"})

    assert (response.content, response.headers["x-id"]) == (ANSWER, "7")
    assert response.elapsed.total_seconds() > 0
    assert provider.records[0].headers["x-own"] == "kept"
    assert exported()[-1]["content"] == "Hi."


def test_a_transport_that_gives_a_whole_answer_works(post):
    def answer(request):
        return httpx2.Response(200, content=gzip.compress(ANSWER), headers={"content-encoding": "gzip"})

    assert post("/v1/chat/completions", ASK, transport=httpx2.MockTransport(answer)).content == ANSWER
    assert exported()[-1]["content"] == "Hi."


def test_other_routes_pass_through(post, provider, session):
    assert post("/v1/messages/count_tokens", ASK | {"max_tokens": 9}).json()["input_tokens"]
    assert json.loads(provider.records[0].body)["messages"] == ASK["messages"]
    assert session.search("Hello") == []


def test_a_bad_body_gets_an_error_in_the_providers_shape(post, provider):
    response = post("/v1/messages", ASK | {"messages": [7]})

    assert response.status_code == 400
    assert response.json()["error"]["message"] == "longthread: messages[0] must be a JSON object."
    assert provider.records == []


def test_a_reply_that_was_not_read_is_not_recorded(post):
    post("/v1/chat/completions", ASK | {"stream": True}, hang_up=True)

    assert exported() == ASK["messages"]
    assert status()["problems"] == []


def test_an_overflow_inside_a_stream_is_retried_unseen(post, provider):
    error = {"code": "context_length_exceeded", "message": "Your input exceeds the context window of this model."}
    failure = events({"type": "response.created"}, {"type": "response.failed", "response": {"error": error}})
    replies = iter([Response(200, failure, EVENTS), "It fits now."])
    provider.script = lambda request: next(replies)
    history = [
        {"role": role, "content": f"{role} {step} " * 100} for step in range(12) for role in ("user", "assistant")
    ]
    response = post("/v1/responses", {"model": "simulated", "input": history[:-1], "stream": True})

    assert "response.failed" not in response.text
    assert "It fits now." in response.text
    assert len(provider.records[1].body) < len(provider.records[0].body)


def test_the_agents_own_compaction_is_answered_from_the_journal(post, provider):
    post("/v1/chat/completions", ASK)
    more = [{"role": "assistant", "content": "OK."}, {"role": "user", "content": "Summarise."}]
    body, headers = ASK | {"messages": ASK["messages"] + more}, {"x-longthread-request-class": "compaction"}

    assert "Hello." in post("/v1/chat/completions", body, headers=headers).json()["choices"][0]["message"]["content"]
    assert len(provider.records) == 1


def test_a_stream_reaches_the_caller_before_it_has_ended(session, upstream, provider):
    was_seen, waits = threading.Event(), []

    def slowly():
        yield from events({"choices": [{"delta": {"content": "Hi"}}]})
        waits.append(was_seen.wait(PATIENCE))
        yield from events({"choices": [{"delta": {"content": "."}, "finish_reason": "stop"}]})

    provider.script = lambda request: Response(200, slowly(), EVENTS)
    with session.http_client() as client, client.stream("POST", f"{upstream.url}/v1/chat/completions", json=ASK) as got:
        for _ in got.iter_lines():
            was_seen.set()

    assert waits == [True]
    assert exported()[-1]["content"] == "Hi."
