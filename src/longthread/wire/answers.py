"""Reading a copy of the provider's answer, streamed or not."""

import re

from longthread.jsontext import JsonObject, as_object, loads
from longthread.wire.dialect import Answer, Dialect

_LINE_END = re.compile(rb"\r\n|\r")


def read_answer(dialect: Dialect, body: bytes) -> Answer:
    # Going by the bytes, because some gateways send a stream with no content type.
    if body.lstrip().startswith(b"{"):
        return dialect.read_answer(_object(body))
    return dialect.read_stream(stream_events(body))


def stream_events(stream: bytes) -> list[JsonObject]:
    """The JSON objects of a server-sent event stream. Anything else in it is passed over."""
    events = []
    for event in _LINE_END.sub(b"\n", stream).split(b"\n\n"):
        data = b"\n".join(line[5:] for line in event.split(b"\n") if line.startswith(b"data:"))
        if parsed := _object(data):
            events.append(parsed)
    return events


def _object(data: bytes) -> JsonObject:
    try:
        return as_object(loads(data)) if data else {}
    except (ValueError, RecursionError):
        return {}
