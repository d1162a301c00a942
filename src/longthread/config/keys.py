"""Keys of the config: their names, their descriptions, and the lines on which they stand."""

import difflib
import re
import tomllib
from collections.abc import Collection, Iterator, Mapping
from functools import lru_cache
from typing import Any

from msgspec import Meta

Key = tuple[str, ...]
Table = dict[str, Any]


def about(text: str) -> Meta:
    """What the schema, and so the reference and an editor, say of a key."""
    return Meta(description=text)


def dotted(key: Key) -> str:
    return ".".join(part if re.fullmatch(r"[\w-]+", part, re.ASCII) else f'"{part}"' for part in key)


def flatten(table: Mapping[str, Any], above: Key = ()) -> Iterator[tuple[Key, Any]]:
    for name, value in table.items():
        if isinstance(value, Mapping):
            yield from flatten(value, (*above, name))
        else:
            yield (*above, name), value


def with_values(table: Table, values: Mapping[Key, Any]) -> Table:
    """A copy of the table, with these keys set."""
    table = dict(table)
    for (name, *rest), value in values.items():
        inner = table.get(name)
        table[name] = with_values(inner if isinstance(inner, dict) else {}, {tuple(rest): value}) if rest else value
    return table


def suggestion(word: str, known: Collection[str]) -> str:
    close = difflib.get_close_matches(word.lower(), known, n=1)
    return f"Did you mean `{close[0]}`?" if close else f"Choose from {', '.join(known)}."


def place(file: object, text: str, key: Key) -> str:
    """The file, and the line of the key or else of the nearest table around it."""
    lines = _first_lines(text)
    line = next((lines[key[:length]] for length in range(len(key), 0, -1) if key[:length] in lines), None)
    return f"{file}, line {line}" if line else str(file)


@lru_cache(maxsize=1)
def _first_lines(text: str) -> dict[Key, int]:
    """No TOML parser keeps positions, so each statement is parsed alone, under its table's header."""
    found: dict[Key, int] = {}
    header, statement, start = "", "", 1
    for number, line in enumerate(text.split("\n"), 1):
        statement += f"{line}\n"
        is_header = statement.lstrip().startswith("[")
        try:
            table = tomllib.loads(statement if is_header else header + statement)
        except tomllib.TOMLDecodeError:
            continue  # the value goes on in the next line
        for key in _all_keys(table):
            found.setdefault(key, start)
        header, statement, start = statement if is_header else header, "", number + 1
    return found


def _all_keys(value: object, above: Key = ()) -> Iterator[Key]:
    if isinstance(value, list):
        for item in value:
            yield from _all_keys(item, above)
    elif isinstance(value, dict):
        for name, inner in value.items():
            yield (*above, name)
            yield from _all_keys(inner, (*above, name))
