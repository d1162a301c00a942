"""JSON at msgspec's speed, with the standard library for what msgspec refuses.

Agents cut text in the middle of an emoji, so real requests hold lone surrogates. Those must survive.
"""

import json
from typing import Any

import msgspec

JsonObject = dict[str, Any]


def loads(data: bytes | memoryview | str) -> Any:
    """Parse JSON. Raises ValueError or RecursionError."""
    try:
        return msgspec.json.decode(data)
    except (msgspec.DecodeError, UnicodeError):
        return json.loads(data if isinstance(data, str) else bytes(data).decode())


def dumps(value: Any, *, sort: bool = False) -> bytes:
    try:
        return msgspec.json.encode(value, order="sorted" if sort else None)
    except UnicodeError:
        text = json.dumps(value, ensure_ascii=False, separators=(",", ":"), sort_keys=sort)
        return text.encode(errors="backslashreplace")


def as_object(value: object) -> JsonObject:
    return value if isinstance(value, dict) else {}


def as_objects(value: object) -> list[JsonObject]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def as_text(value: object) -> str:
    return value if isinstance(value, str) else ""


def as_count(value: object) -> int:
    """A whole number that fits a database column, or 0."""
    return value if isinstance(value, int) and 0 <= value < 2**31 else 0
