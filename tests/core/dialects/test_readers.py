"""Messages and answers of any shape can be read."""

import json
from functools import cache

import pytest
from hypothesis import given
from hypothesis import strategies as st

from longthread.core.dialects import DIALECTS
from longthread.core.dialects.answers import read_answer, stream_events
from longthread.core.messages import plain_text
from longthread.evaluation.simulator import Call, Client, Playback, Provider, Reply, User, conversation
from longthread.evaluation.simulator.routes import path_for
from longthread.jsontext import dumps

pytestmark = pytest.mark.parametrize("dialect", DIALECTS.values(), ids=DIALECTS)

REPLY = Reply("Let me look, naïvely.", (Call("read", {"path": "a.py"}), Call("bash", {"command": "ls"})), "Hm.")
ODD = [None, True, -1, 2**70, 1.5, "", "\ud83d", "{", [], [None], [[]], [{}], {}, {"type": []}, {"text": 1}]


@cache
def answer_in(name, stream):
    body = Client(name, "", stream=stream, turns=[User("Look.")]).body()
    return Provider(lambda request: REPLY).handle(path_for(name, "simulated", stream=stream), body).body


def real_messages(dialect):
    playback = Playback()
    client = Client(dialect.name, Provider(playback).transport(dialect.name))
    list(client.play(conversation(seed=3, rounds=8, lines=3, images=True, system=True), playback))
    return json.loads(client.body())[dialect.key]


def mutations(value):
    """Copies in which one value, at any depth, is odd or missing."""
    if isinstance(value, dict):
        for key, child in value.items():
            yield {name: kept for name, kept in value.items() if name != key}
            yield from (value | {key: odd} for odd in [*ODD, *mutations(child)])
    elif isinstance(value, list):
        for index, child in enumerate(value):
            yield from ([*value[:index], odd, *value[index + 1 :]] for odd in [*ODD, *mutations(child)])


def assert_readable(dialect, items):
    for item in items:
        message = dialect.read(json.loads(dumps(item)))
        assert message.role in ("user", "assistant", "system")
        assert isinstance(plain_text(message), str)


def test_every_mutation_of_a_real_message(dialect):
    for item in real_messages(dialect):
        assert_readable(dialect, mutations(item))


def test_every_mutation_of_a_real_answer(dialect):
    for answer in mutations(json.loads(answer_in(dialect.name, False))):
        assert_readable(dialect, read_answer(dialect, dumps(answer)).items)
    frames = [b"data: %s\n\n" % dumps(event) for event in stream_events(answer_in(dialect.name, True))]
    for index in {json.loads(frame[5:]).get("type", at): at for at, frame in enumerate(frames)}.values():
        for event in mutations(json.loads(frames[index][5:])):
            stream = b"".join([*frames[:index], b"data: %s\n\n" % dumps(event), *frames[index + 1 :]])
            assert_readable(dialect, read_answer(dialect, stream).items)


NAMES = ["type", "role", "content", "text", "call_id", "output", "source", "function_call", "name", "arguments"]
WORDS = ["tool", "function", "system", "image", "document", "reasoning", "compaction", "x_output", "tool_result"]
values = st.recursive(
    st.sampled_from(WORDS + ODD),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(NAMES), inner, max_size=4),
    max_leaves=6,
)


@given(item=st.dictionaries(st.sampled_from(NAMES), values, max_size=5), noise=st.binary())
def test_any_json(dialect, item, noise):
    assert_readable(dialect, [item])
    assert read_answer(dialect, b"data: %s\n\n%s" % (dumps(item), noise)).items == []


@pytest.mark.parametrize("line_end", [b"\n", b"\r\n", b"\r"])
def test_a_stream_says_what_the_whole_answer_says(dialect, line_end):
    whole = read_answer(dialect, answer_in(dialect.name, False))
    streamed = read_answer(dialect, (b": ping\n\n" + answer_in(dialect.name, True)).replace(b"\n", line_end))
    messages = [dialect.read(item) for item in streamed.items]
    assert messages == [dialect.read(item) for item in whole.items]
    assert REPLY.text in [message.text for message in messages]


def test_no_start_of_a_stream_gives_half_a_reply(dialect):
    stream = answer_in(dialect.name, True)
    whole = read_answer(dialect, stream).items
    for length in range(0, len(stream), 23):
        assert read_answer(dialect, stream[:length]).items in ([], whole)
