"""What the tables of both versions of OpenCode have in common."""

import sqlite3
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, TypeVar

import msgspec

from longthread.agents.transcripts.transcript import Problem, Transcript, billed_apart
from longthread.core.turns import Billed
from longthread.jsontext import as_object, loads

_Row = TypeVar("_Row")


class Times(msgspec.Struct):
    created: float  # milliseconds
    completed: float = 0


def rows_of(rows: sqlite3.Cursor, kind: type[_Row], table: str, transcript: Transcript) -> Iterator[tuple[Any, _Row]]:
    """From rows of a rowid, a key and JSON."""
    for number, key, data in rows:
        try:
            yield key, msgspec.convert(as_object(loads(data)), kind)
        except (ValueError, RecursionError):
            transcript.problems.append(Problem(number, f"a damaged row of the table `{table}`"))


def first_undone(database: sqlite3.Connection, table: str, session: str) -> str | None:
    query = f"SELECT json_extract(revert, '$.messageID') FROM {table} WHERE id = ? AND json_valid(revert)"
    return next((message_id for (message_id,) in database.execute(query, [session])), None)


def with_undone(kept: Transcript, whole: Transcript) -> Transcript:
    """What follows `kept` becomes a branch. The model and the compactions are those of what was kept."""
    whole.rewind(len(kept.events))
    return replace(whole, model=kept.model, dialect=kept.dialect, compactions=kept.compactions)


def billed_for(tokens: object) -> Billed | None:
    cache = as_object(as_object(tokens).get("cache"))
    return billed_apart(as_object(tokens).get("input"), cache.get("read"), cache.get("write"))


def dialect_of(provider: str) -> str:
    """The database does not say, so this goes by the provider."""
    if provider in ("openai", "azure"):
        return "responses"
    return "anthropic" if "anthropic" in provider else "chat"
