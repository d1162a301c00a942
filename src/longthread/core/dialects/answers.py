"""Reading a copy of the provider's answer, streamed or not, and writing one of our own."""

import codecs
import re
from typing import NamedTuple

from longthread.core.dialects.dialect import AS_ARRAY, Answer, Dialect
from longthread.core.dialects.frames import AS_FRAMES, FRAMES_TYPE, is_framed, read_frames, write_frame
from longthread.core.dialects.request import Request
from longthread.jsontext import JsonObject, as_object, as_objects, dumps, loads

_LINE_END = re.compile(rb"\r\n|\r")


def read_answer(dialect: Dialect, body: bytes) -> Answer:
    # Going by the bytes, because some gateways send a stream with no content type.
    body = body.removeprefix(codecs.BOM_UTF8).lstrip()
    if body.startswith(b"{"):
        return dialect.read_answer(as_object(parsed(body)))
    return dialect.read_stream(as_objects(parsed(body)) if body.startswith(b"[") else stream_events(body))


class OwnAnswer(NamedTuple):
    content_type: str
    body: bytes


def write_answer(request: Request, text: str, now: float) -> OwnAnswer:
    whole, events = request.dialect.own_answer(text, request.model, request.item(len(request) - 1), now)
    if request.field("stream") == AS_ARRAY:
        return OwnAnswer("application/json", dumps(events))
    if request.field("stream") == AS_FRAMES:
        return OwnAnswer(FRAMES_TYPE, b"".join(map(write_frame, events)))
    if request.field("stream") is not True:
        return OwnAnswer("application/json", dumps(whole))
    return OwnAnswer("text/event-stream", b"".join(map(frame, events)))


def frame(event: JsonObject | str) -> bytes:
    if isinstance(event, str):
        return f"data: {event}\n\n".encode()
    return (f"event: {event['type']}\n" if "type" in event else "").encode() + b"data: %s\n\n" % dumps(event)


def stream_events(stream: bytes) -> list[JsonObject]:
    """The JSON objects of an event stream. Anything else in it is passed over."""
    if is_framed(stream):
        return list(read_frames(stream))
    events = []
    for event in _LINE_END.sub(b"\n", stream.removeprefix(codecs.BOM_UTF8)).split(b"\n\n"):
        data = b"\n".join(line[5:] for line in event.split(b"\n") if line.startswith(b"data:"))
        if found := as_object(parsed(data)):
            events.append(found)
    return events


def parsed(data: bytes) -> object:
    try:
        return loads(data) if data else None
    except (ValueError, RecursionError):
        return None
