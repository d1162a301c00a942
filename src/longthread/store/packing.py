"""The format of `body` columns: JSON, in a zstd frame where that is shorter."""

from typing import TypeVar

import msgspec
import zstandard

from longthread.jsontext import dumps, loads

_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
_WORTH_COMPRESSING = 256  # bytes
_Value = TypeVar("_Value")


def pack(json: bytes) -> bytes:
    return min(json, zstandard.compress(json), key=len) if len(json) >= _WORTH_COMPRESSING else json


def unpack(body: bytes) -> bytes:
    return zstandard.decompress(body) if body.startswith(_ZSTD_MAGIC) else body


def pack_value(value: object) -> bytes:
    return pack(dumps(msgspec.to_builtins(value, str_keys=True)))


def unpack_value(body: bytes, kind: type[_Value]) -> _Value:
    return msgspec.convert(loads(unpack(body)), kind, str_keys=True)


def storable(text: str) -> str:
    """Text for a text column, which takes no lone surrogate and, in some databases, no NUL."""
    return text.encode(errors="replace").decode().replace("\0", " ")
