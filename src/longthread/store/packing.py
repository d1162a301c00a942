"""The format of `body` columns: JSON, in a zstd frame where that is shorter.

A message's frame has `PHRASES` for its dictionary, and one byte of ours in place of zstd's four. Ahead of a
message stand one more byte and a CRC-32, unless it was stored before there were checksums.
"""

import zlib
from typing import TypeVar

import msgspec
import zstandard

from longthread.jsontext import dumps, loads
from longthread.store.zstd_dictionary import PHRASES

LOST = b"\x03"  # in place of a message that a repair could not save

_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
_WORTH_COMPRESSING = 256  # bytes
_LEVEL = 6
_LEVEL_OF_CHANGES = 3  # a request waits for it; 6 takes twice as long, and saves an eighth
_WITH_PHRASES = b"\x01"
_WITH_CHECKSUM, _CHECKSUM_END = b"\x02", 5
_PHRASES = zstandard.ZstdCompressionDict(PHRASES, zstandard.DICT_TYPE_RAWCONTENT)
_PHRASES.precompute_compress(_LEVEL)
_Value = TypeVar("_Value")


def pack(json: bytes) -> bytes:
    return min(json, zstandard.compress(json), key=len) if len(json) >= _WORTH_COMPRESSING else json


def pack_message(json: bytes) -> bytes:
    frame = zstandard.ZstdCompressor(dict_data=_PHRASES).compress(json)
    return with_checksum(min(json, _WITH_PHRASES + frame.removeprefix(_ZSTD_MAGIC), key=len))


def unpack_message(body: bytes) -> bytes | None:
    """A message's JSON, or None if it is damaged. Without a checksum, only damage that breaks the JSON shows."""
    if not is_intact(body):
        return None
    return unpack(body[_CHECKSUM_END:] if has_checksum(body) else body)


def has_checksum(body: bytes) -> bool:
    return body[:1] == _WITH_CHECKSUM


def with_checksum(body: bytes) -> bytes:
    return _WITH_CHECKSUM + zlib.crc32(body).to_bytes(4) + body


def is_intact(message: bytes) -> bool:
    if has_checksum(message):
        return int.from_bytes(message[1:_CHECKSUM_END]) == zlib.crc32(memoryview(message)[_CHECKSUM_END:])
    return is_readable(message)


def is_readable(body: bytes) -> bool:
    try:
        loads(unpack(body))
    except (ValueError, RecursionError, MemoryError, zstandard.ZstdError):
        return False
    return True


def unpack(body: bytes) -> bytes:
    if body.startswith(_WITH_PHRASES):
        return zstandard.ZstdDecompressor(_PHRASES).decompress(_ZSTD_MAGIC + body[1:])
    return zstandard.decompress(body) if body.startswith(_ZSTD_MAGIC) else body


def pack_change(json: bytes, base: bytes) -> bytes:
    """Compress `json` with `base` as its dictionary. The same `base` is needed to read it."""
    return zstandard.ZstdCompressor(_LEVEL_OF_CHANGES, _dictionary(base), write_checksum=True).compress(json)


def unpack_change(frame: bytes, base: bytes) -> bytes:
    return zstandard.ZstdDecompressor(_dictionary(base)).decompress(frame)


def _dictionary(base: bytes) -> zstandard.ZstdCompressionDict:
    return zstandard.ZstdCompressionDict(base, zstandard.DICT_TYPE_RAWCONTENT)


def json_of(value: object) -> bytes:
    return dumps(msgspec.to_builtins(value, str_keys=True))


def pack_value(value: object) -> bytes:
    return pack(json_of(value))


def unpack_value(body: bytes, kind: type[_Value]) -> _Value:
    return msgspec.convert(loads(unpack(body)), kind, str_keys=True)


def storable(text: str) -> str:
    """Text for a text column, which takes no lone surrogate and, in some databases, no NUL."""
    return text.encode(errors="replace").decode().replace("\0", " ")
