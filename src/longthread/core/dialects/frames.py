"""AWS's binary event stream, which Amazon Bedrock sends in place of server-sent events."""

import base64
import struct
import zlib
from collections.abc import Iterator
from contextlib import suppress

from longthread.jsontext import JsonObject, as_object, as_text, dumps, loads

AS_FRAMES = "frames"  # as the field `stream`
FRAMES_TYPE = "application/vnd.amazon.eventstream"

_PRELUDE = struct.Struct(">III")  # the frame's length, that of its headers, and a checksum of those two
_CHECKSUM_BYTES = 4
_STRING = 7  # the type of a header's value
_CHUNK_HEADERS = b"".join(
    struct.pack(f">B{len(name)}sBH{len(value)}s", len(name), name, _STRING, len(value), value)
    for name, value in {
        b":event-type": b"chunk",
        b":content-type": b"application/json",
        b":message-type": b"event",
    }.items()
)


def is_framed(stream: bytes) -> bool:
    """A frame starts with its length, which is below 16 MB. No text starts with a zero byte."""
    return stream.startswith(b"\0")


def read_frames(stream: bytes) -> Iterator[JsonObject]:
    """The events of the whole frames. An exception, whose payload is just a message, becomes an error event."""
    start = 0
    while start + _PRELUDE.size <= len(stream):
        length, headers, _ = _PRELUDE.unpack_from(stream, start)
        if not _PRELUDE.size + headers + _CHECKSUM_BYTES <= length <= len(stream) - start:
            return
        with suppress(ValueError, RecursionError):
            payload = as_object(loads(stream[start + _PRELUDE.size + headers : start + length - _CHECKSUM_BYTES]))
            if "bytes" in payload:
                yield as_object(loads(base64.b64decode(as_text(payload["bytes"]))))
            elif "message" in payload:
                yield {"type": "error", "error": payload}
        start += length


def write_frame(event: JsonObject | str) -> bytes:
    content = _CHUNK_HEADERS + dumps({"bytes": base64.b64encode(dumps(event)).decode()})
    lengths = struct.pack(">II", _PRELUDE.size + len(content) + _CHECKSUM_BYTES, len(_CHUNK_HEADERS))
    return _with_checksum(_with_checksum(lengths) + content)


def _with_checksum(data: bytes) -> bytes:
    return data + zlib.crc32(data).to_bytes(_CHECKSUM_BYTES)
