"""Checking a table against its struct key by key, since msgspec's own error gives no table's name and no suggestion."""

from collections.abc import Iterator
from functools import cache
from typing import Annotated, Any, Literal, get_args, get_origin

import msgspec
from msgspec import Struct

from longthread.config.keys import Key, dotted, suggestion


class BadKey(Exception):
    """The message says what is wrong. The caller knows which file or variable the key came from."""

    def __init__(self, key: Key, message: str) -> None:
        super().__init__(message)
        self.key = key


def check(value: Any, kind: Any, key: Key = ()) -> None:
    """Raises BadKey for the innermost fault."""
    struct = _struct_in(kind)
    if struct and isinstance(value, list):
        for item in value:
            if isinstance(item, dict):
                check(item, struct, key)
    elif struct and isinstance(value, dict):
        for name, inner in value.items():
            if (inner_kind := kind_of(kind, (name,))) is None:
                raise BadKey((*key, name), _unknown(struct, key, name, inner))
            check(inner, inner_kind, (*key, name))
    try:
        msgspec.convert(value, kind)
    except msgspec.ValidationError as fault:
        cause = str(fault).replace("`$.", "`").replace(" | null", "").replace("`object`", "a table")
        # A struct's own check starts with the name of the key that it finds fault with.
        named = (word,) if isinstance(value, dict) and (word := cause.split()[0]) in value else ()
        subject = _header(key) if isinstance(value, dict) else f"`{key[-1]}` in {_header(key[:-1])}"
        bare = get_args(kind)[0] if get_origin(kind) is Annotated else kind
        choices = ", ".join(f'"{each}"' for each in get_args(bare)) if get_origin(bare) is Literal else ""
        fix = f"Use one of {choices}." if choices else "Correct it."
        raise BadKey((*key, *named), f"{subject}: {cause}. {fix}") from None


def kind_of(kind: Any, key: Key) -> Any:
    """The type of a key inside `kind`, or None if there is no such key."""
    for name in key:
        bare = get_args(kind)[0] if get_origin(kind) is Annotated else kind
        struct = _struct_in(bare)
        kind = get_args(bare)[1] if get_origin(bare) is dict else _fields(struct).get(name) if struct else None
    return kind


def _unknown(struct: type[Struct], key: Key, name: str, value: object) -> str:
    if key[:-1] in (("providers",), ("models",)) and isinstance(value, dict):
        return f'{_header(key)} holds a table. Put a name with a dot in quotes: [{key[0]}."a-4.1"].'
    home = next(_tables_with(struct, name), None) if not key else None
    advice = f"It belongs under [{home}]." if home else suggestion(name, _fields(struct))
    return f"unknown field `{name[:60]}` in {_header(key)}. {advice}"


def _tables_with(struct: type[Struct], name: str) -> Iterator[str]:
    tables = [table for table, kind in _fields(struct).items() if name in _fields(_struct_in(kind))]
    for table in sorted(tables):
        yield table if kind_of(struct, (table, name, name)) is None else f'{table}."NAME"'


def _header(key: Key) -> str:
    if len(key) == 2 and key[0] in ("providers", "models"):
        return f'[{key[0]}."{key[1]}"]'
    return f"[{dotted(key)}]" if key else "the top level"


@cache
def _fields(struct: type[Struct] | None) -> dict[str, Any]:
    return {field.name: field.type for field in msgspec.structs.fields(struct)} if struct else {}


def _struct_in(kind: Any) -> type[Struct] | None:
    if isinstance(kind, type) and issubclass(kind, Struct):
        return kind
    return next(filter(None, map(_struct_in, get_args(kind))), None)
