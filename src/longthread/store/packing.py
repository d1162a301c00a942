"""The format of `body` columns: JSON, in a zstd frame where that is shorter."""

from typing import TypeVar

import msgspec
import zstandard

from longthread.jsontext import dumps, loads

_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
_WORTH_COMPRESSING = 256  # bytes
_CHANGE_LEVEL = 3
_Value = TypeVar("_Value")


def pack(json: bytes) -> bytes:
    return min(json, zstandard.compress(json), key=len) if len(json) >= _WORTH_COMPRESSING else json


def unpack(body: bytes) -> bytes:
    return zstandard.decompress(body) if body.startswith(_ZSTD_MAGIC) else body


def pack_change(json: bytes, base: bytes) -> bytes:
    """A frame that is short where `json` repeats `base`, and that only opens with it."""
    return zstandard.ZstdCompressor(_CHANGE_LEVEL, _dictionary(base), write_checksum=True).compress(json)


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
