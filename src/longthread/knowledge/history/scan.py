"""Searching messages by reading them, newest first. It needs no index, so it is never behind."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from longthread.core.dialects.stored import message_of
from longthread.core.messages import Call, Media, Part, Result, arguments_text
from longthread.core.own_tools import calls_only
from longthread.knowledge.history.query import Query
from longthread.knowledge.search.terms import composed
from longthread.store import journal
from longthread.store.database import Database

MOST_BYTES = 200_000_000
_AT_ONCE = 100  # messages
_TYPICAL_LENGTH = 2_000  # characters
# Such a call and its result repeat the history, and would crowd out the originals.
_LOOK_BACK = ("ctx_search", "ctx_expand", "ctx_status", "ctx_brief")


class Hit(NamedTuple):
    ref: int
    speaker: str
    exact: bool
    snippet: str


class Findings(NamedTuple):
    hits: list[Hit]  # best first
    stopped_at: int | None  # the oldest ref that was read, if older ones were not


class _Match(NamedTuple):
    ref: int
    part: int
    exact: bool
    terms: tuple[str, ...]
    length: int


def scan(database: Database, session_id: str, refs: Sequence[int], query: Query, limit: int) -> Findings:
    matches: list[_Match] = []
    size, parts, stopped_at = 0, 0, None
    unpaired: dict[str, int] = {}  # where in `matches` a result is, until its call has been read
    echoes: set[int] = set()
    for stored in _newest_first(database, session_id, refs):
        for index, part in enumerate(message_of(stored).parts):
            parts += 1
            if isinstance(part, Call):
                result = unpaired.pop(part.id, -1)
                if calls_only(part, _LOOK_BACK):
                    echoes.add(result)
                    continue
            text = composed(_text_of(part)).lower()
            exact, terms = query.is_in(text), query.terms_in(text)
            if exact or terms:
                if isinstance(part, Result):
                    unpaired[part.id] = len(matches)
                matches.append(_Match(stored.ref, index, exact, terms, len(text)))
        if (size := size + len(stored.json)) > MOST_BYTES and stored.ref != refs[0]:
            stopped_at = stored.ref
            break
    ranked = _ranked([match for at, match in enumerate(matches) if at not in echoes], parts)
    return Findings(_hits(database, session_id, ranked, query, limit), stopped_at)


def _newest_first(database: Database, session_id: str, refs: Sequence[int]) -> Iterator[journal.StoredMessage]:
    for stop in range(len(refs), 0, -_AT_ONCE):
        yield from reversed(list(journal.read(database, session_id, refs[max(stop - _AT_ONCE, 0) : stop])))


def _text_of(part: Part) -> str:
    if isinstance(part, Call):
        return f"{part.name}\n{arguments_text(part)}"
    return "" if isinstance(part, Media) else part.text


def _ranked(matches: list[_Match], parts: int) -> list[_Match]:
    """The best match of each message: exact ones first, then by rare words in a short text, then the newest."""
    frequency = Counter(term for match in matches for term in match.terms)

    def rank(match: _Match) -> tuple[bool, float, int]:
        rarity = sum(math.log(1 + parts / frequency[term]) for term in match.terms)
        return match.exact, rarity / (1 + 0.1 * math.log2(1 + match.length // _TYPICAL_LENGTH)), match.ref

    best: dict[int, _Match] = {}
    for match in sorted(matches, key=rank, reverse=True):
        best.setdefault(match.ref, match)
    return list(best.values())


def _hits(database: Database, session_id: str, ranked: list[_Match], query: Query, limit: int) -> list[Hit]:
    """A file that was read ten times gives one hit."""
    hits: dict[str, Hit] = {}
    for match in ranked[: limit * 10]:
        for message in map(message_of, journal.read(database, session_id, [match.ref])):
            snippet = query.snippet(_text_of(message.parts[match.part]))
            hits.setdefault(snippet, Hit(match.ref, message.speaker, match.exact, snippet))
        if len(hits) == limit:
            break
    return list(hits.values())
