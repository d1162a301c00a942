import gzip
import json
from dataclasses import replace

import pytest
import zstandard

from longthread.evaluation.simulator import DIALECTS, PIXEL, Call, Client, Model, Provider, Refused, Reply, Result, User

CALL = Reply(calls=(Call("read", {}, "c1"),))
MARK = {"cache_control": {"type": "ephemeral"}}


def connect(dialect, **model):
    provider = Provider(lambda request: Reply("Yes.", reasoning="Hm."), Model(**model))
    return provider, Client(dialect, provider.transport(dialect))


def post(dialect, **body):
    provider = Provider()
    provider.handle(DIALECTS[dialect].PATH, json.dumps({"model": "m", **body}).encode())
    return provider.records[0]


@pytest.mark.parametrize(
    ("dialect", "wording"),
    [
        ("anthropic", r"prompt is too long: \d+ tokens > 1000 maximum"),
        ("chat", "maximum context length is 1000 tokens.*context_length_exceeded"),
        ("responses", "exceeds the context window.*context_length_exceeded"),
        ("gemini", r"input token count \(\d+\) exceeds the maximum number of tokens allowed \(1000\)"),
    ],
)
def test_the_window(dialect, wording):
    provider, client = connect(dialect, window=1000)
    client.send(User("x" * 3000))
    with pytest.raises(Refused, match=wording):
        client.send(User("x" * 1000))
    assert provider.records[-1].usage.cost == 0


@pytest.mark.parametrize("dialect", DIALECTS)
def test_the_byte_limit(dialect):
    with pytest.raises(Refused, match="HTTP 413"):
        connect(dialect, max_bytes=2000)[1].send(User("x" * 2000))


@pytest.mark.parametrize("dialect", DIALECTS)
@pytest.mark.parametrize(
    "history",
    [
        [CALL],
        [CALL, User("no result")],
        [Result("c1", "no call")],
        [CALL, Result("c2", "another call's")],
        [CALL, Result("c1", "once"), Result("c1", "twice")],
        [CALL, Result("c1", "same"), CALL, Result("c1", "id")],
    ],
)
def test_calls_and_results_must_pair(dialect, history):
    _, client = connect(dialect)
    client.fork().send(User("Go"), CALL, Result("c1", "fine"))
    with pytest.raises(Refused, match="HTTP 400"):
        client.send(User("Go"), *history)


@pytest.mark.parametrize("dialect", DIALECTS)
@pytest.mark.parametrize("body", [b"", b"{", b"[]", b'{"model": "m"}', b'{"model":"m","messages":[1],"input":[1]}'])
def test_malformed_bodies(dialect, body):
    response = Provider().handle(DIALECTS[dialect].PATH, body)
    key, kind = ("status", "INVALID_ARGUMENT") if dialect == "gemini" else ("type", "invalid_request_error")
    assert (response.status, json.loads(response.body)["error"][key]) == (400, kind)


@pytest.mark.parametrize("content", ["", " \n", [], [{"type": "text", "text": ""}]])
def test_empty_text(content):
    assert not post("anthropic", messages=[{"role": "user", "content": content}]).accepted


def test_a_top_level_mark_is_one_of_the_four():
    messages = [{"role": "user", "content": [{"type": "text", "text": "x", **MARK}] * 4}]
    assert post("anthropic", messages=messages).accepted
    assert "Found 5" in post("anthropic", messages=messages, **MARK).refusal


def without_reasoning(client, *replies):
    fork = client.fork()
    for number in replies:
        fork.turns[2 * number + 1] = replace(fork.turns[2 * number + 1], signature="")
    return fork


@pytest.fixture
def thinker():
    _, client = connect("anthropic")
    for text in ("one", "two", "three"):
        client.send(User(text))
    return client


def test_reasoning_is_bound_to_messages_system_and_tools(thinker):
    edited = thinker.fork()
    edited.turns[0] = User("One")
    for client in (edited, replace(thinker.fork(), system="Other"), replace(thinker.fork(), tools=())):
        with pytest.raises(Refused, match="bound to a different conversation"):
            client.fork().send(User("four"))
        assert without_reasoning(client, 0, 1, 2).send(User("four")).text == "Yes."


def test_reasoning_must_be_an_unbroken_run(thinker):
    assert without_reasoning(thinker, 0).send(User("four")).text == "Yes."
    with pytest.raises(Refused, match="signature"):
        without_reasoning(thinker, 1).send(User("four"))


def test_reasoning_cannot_be_put_back(thinker):
    later = without_reasoning(thinker, 0, 1, 2).send(User("four"))
    with pytest.raises(Refused, match="signature"):
        thinker.send(User("four"), later, User("five"))


def test_a_caller_may_have_invalid_reasoning_dropped_instead(thinker):
    thinker.turns[2] = User("Edited")
    thinker.turns.append(User("four"))
    thinker.extra = {"thinking": {"type": "adaptive", "block_binding": {"prefix_mismatch_behavior": "drop_block"}}}
    provider, beta = Provider(), {"anthropic-beta": "other,thinking-binding-controls-2026-08-01"}
    assert provider.handle("/v1/messages", thinker.body()).status == 400
    assert provider.handle("/v1/messages", thinker.body(), beta).status == 200
    request = provider.records[-1].request
    assert (request.dropped_reasoning, [part.kind for part in request.parts].count("reasoning")) == (2, 1)


def test_a_reasoning_item_needs_what_followed_it_and_its_content():
    user, answer = {"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}
    reasoning = {"type": "reasoning", "id": "rs_1", "summary": []}
    assert post("responses", input=[user, reasoning, answer, user]).accepted
    assert "following item" in post("responses", input=[user, reasoning, user]).refusal
    assert "not persisted" in post("responses", input=[user, reasoning, answer, user], store=False).refusal


def test_tools_inside_the_input_and_unknown_items():
    tools = [{"type": "namespace", "name": "all", "tools": [{"type": "custom", "name": "exec"}]}]
    items = [{"type": "additional_tools", "tools": tools}, {"role": "developer", "content": "Rule"}, {"type": "new"}]
    assert post("responses", input=items, novel=1).request.tools == ["exec"]


@pytest.mark.parametrize(("encoding", "compress"), [("gzip", gzip.compress), ("zstd", zstandard.compress)])
def test_compressed_bodies(encoding, compress):
    provider, client = connect("chat")
    client.turns.append(User("Hello"))
    for body, status in ((compress(client.body()), 200), (client.body(), 400)):
        assert provider.handle("/v1/chat/completions", body, {"Content-Encoding": encoding}).status == status
    assert provider.records[0].body == client.body()


@pytest.mark.parametrize("dialect", DIALECTS)
def test_an_image_in_a_result_is_counted_as_an_image(dialect):
    provider, client = connect(dialect)
    client.send(User("Go"), CALL, Result("c1", "shot", (replace(PIXEL, data="A" * 100_000),)))
    assert 1_500 < provider.records[0].usage.tokens < 1_800
