"""The readers of answers and messages never fail, and never pass a part off as the whole."""

import gzip
import json

import pytest
import zstandard
from hypothesis import given
from hypothesis import strategies as st
from slow.fuzz.mutation import fuzzed, spoiled_bytes, spoiled_json

from longthread.core.dialects import DIALECTS
from longthread.core.dialects.answers import read_answer, stream_events
from longthread.core.dialects.compression import decompress, decompress_start
from longthread.core.dialects.refusals import read_refusal
from longthread.core.dialects.request import BadRequest
from longthread.core.journal.alignment import Trace
from longthread.evaluation.simulator import Call, Client, Playback, Provider, Reply, User, conversation
from longthread.evaluation.simulator.routes import path_for
from longthread.jsontext import dumps

REPLY = Reply("Look 🧵\u2028here.\n\ndata: {}", (Call("read", {"path": "é.py"}), Call("bash", "ls")), "Think.")
COMPRESSORS = {"gzip": gzip.compress, "zstd": zstandard.compress}

each_dialect = pytest.mark.parametrize("name", DIALECTS)


def answer_in(name, stream):
    client = Client(name, "", stream=stream, turns=[User("Go.")])
    return Provider(Playback(REPLY)).handle(path_for(name, client.model, stream=stream), client.body()).body


def take_in(name, body):
    """As the daemon does."""
    answer = read_answer(DIALECTS[name], body)
    for item in answer.items:
        Trace.of(DIALECTS[name].read(item))
        dumps(item)
    for usage in (answer.usage, *answer.usage.other_passes) if answer.usage else ():
        assert all(0 <= count < 2**33 for count in (usage.input, usage.read, usage.written or 0, usage.output))
    read_refusal(200, dumps(answer.error))
    return answer


@each_dialect
@fuzzed
@given(st.booleans(), st.data())
def test_spoiled_bytes(name, stream, data):
    take_in(name, data.draw(spoiled_bytes(answer_in(name, stream))))


@each_dialect
@fuzzed
@given(st.data())
def test_events_of_the_wrong_shape(name, data):
    events = data.draw(spoiled_json(stream_events(answer_in(name, stream=True))))
    take_in(name, "".join(f"data: {json.dumps(event)}\n\n" for event in events).encode())
    take_in(name, json.dumps(data.draw(spoiled_json(json.loads(answer_in(name, stream=False))))).encode())


@each_dialect
@fuzzed
@given(st.data())
def test_messages_of_the_wrong_shape(name, data):
    dialect, client = DIALECTS[name], Client(name, "", turns=conversation(1, 3, lines=2, images=True, system=True))
    for item in data.draw(spoiled_json(json.loads(client.body())[dialect.key])):
        if isinstance(item, dict):
            Trace.of(dialect.read(item))
            dumps([dialect.with_annotation(item, "A rider."), dialect.without_reasoning(item)])


@each_dialect
def test_a_cut_stream_gives_the_whole_reply_or_none(name):
    stream = answer_in(name, stream=True)
    whole = take_in(name, stream).items
    assert whole
    assert all(take_in(name, stream[:cut]).items in ([], whole) for cut in range(0, len(stream), 7))


@each_dialect
@fuzzed
@given(
    st.sampled_from([b"\n", b"\r\n", b"\r"]),
    st.sampled_from([b"data: ", b"data:", b": ping\ndata: ", b"id: 1\nretry: 5\ndata: ", b"data:\ndata: "]),
    st.sampled_from([b"", b"\n", b"\xef\xbb\xbf", b": hello\n\n"]),
)
def test_any_legal_framing_reads_the_same(name, line_end, field, opening):
    events = stream_events(answer_in(name, stream=True))
    stream = opening + b"".join(field + dumps(event) + b"\n\n" for event in events)
    assert stream_events(stream.replace(b"\n", line_end)) == events


@pytest.mark.parametrize("encoding", COMPRESSORS)
@fuzzed
@given(st.lists(st.binary(max_size=40).map(lambda piece: piece * 30), min_size=1, max_size=3), st.data())
def test_compression(encoding, pieces, data):
    plain, frames = b"".join(pieces), list(map(COMPRESSORS[encoding], pieces))
    packed = b"".join(frames)
    assert decompress(packed, encoding, len(plain)) == plain
    assert decompress_start(packed, encoding) == plain
    assert plain.startswith(decompress_start(packed[: data.draw(st.integers(0, len(packed)))], encoding))

    spoiled, limit = data.draw(spoiled_bytes(packed)), data.draw(st.integers(0, 4_000))
    decompress_start(spoiled, encoding)
    try:
        assert len(decompress(spoiled, encoding, limit)) <= limit
    except BadRequest as refusal:
        assert refusal.status in (400, 413)
