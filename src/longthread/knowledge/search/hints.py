"""Strong matches in one session, quickly enough for the request path. Nothing here may import numpy."""

import math
from collections import defaultdict
from collections.abc import Container
from typing import NamedTuple

from longthread.config.home import Home
from longthread.core.refs import parse_ref
from longthread.knowledge.search.connect import read_if_ready
from longthread.knowledge.search.index import Index
from longthread.knowledge.search.snippets import snippet
from longthread.knowledge.search.terms import Terms, read_terms
from longthread.store.database import Database

_RARE_SHARE, _RARE_AT_LEAST, _RARE_AT_MOST = 0.02, 5, 200  # passages that a telling term may occur in
_ENOUGH_WORDS = 4
_MOST_CANDIDATES = 200
_SNIPPET = 200
_SECONDS, _SECONDS_IN_A_TEAM = 0.02, 0.1


class Match(NamedTuple):
    ref: int
    speaker: str  # user, assistant or tool
    snippet: str  # redacted, on one line; not defused


def strong_matches(
    home: Home,
    database: Database,
    project_id: int,
    session_id: str,
    text: str,
    refs: Container[int],
    limit: int = 3,
    seconds: float | None = None,
) -> list[Match]:
    """The best first. Nothing if the index is missing, busy, damaged or too slow."""
    terms, seconds = read_terms(text), seconds or (_SECONDS_IN_A_TEAM if database.is_team else _SECONDS)
    found = read_if_ready(
        home, database, project_id, lambda index: _matches(index, session_id, terms, refs, limit), seconds
    )
    return found or []


def _matches(index: Index, session_id: str, terms: Terms, refs: Container[int], limit: int) -> list[Match]:
    matches: dict[int, Match] = {}
    shown = set()
    for passage, place, name, speaker in index.messages_holding(_strong_passages(index, terms), session_id):
        ref = parse_ref(name)[0]
        if len(matches) < limit and ref in refs and ref not in matches and passage not in shown:
            matches[ref] = Match(ref, speaker, snippet(index.place(place).text, terms, _SNIPPET))
            shown.add(passage)
    return list(matches.values())


def _strong_passages(index: Index, terms: Terms) -> list[int]:
    """The passages with a rare name from the text, or with four of its rare words (two, if that is half)."""
    total = index.count_passages(most=math.ceil(_RARE_AT_MOST / _RARE_SHARE))
    rare = int(min(max(total * _RARE_SHARE, _RARE_AT_LEAST), _RARE_AT_MOST))
    needed = min(max(2, math.ceil(len(terms.words) / 2)), _ENOUGH_WORDS)
    found = [(index.with_substring(literal, _RARE_AT_MOST + 1), needed) for literal in terms.literals]
    found += [(passages, 1) for passages in index.with_words(terms.words, rare + 1, newest=False)]
    weights: dict[int, int] = defaultdict(int)
    for passages, weight in found:
        for passage in passages if len(passages) <= rare else ():
            weights[passage] += weight
    strong = sorted(((weight, passage) for passage, weight in weights.items() if weight >= needed), reverse=True)
    return [passage for _, passage in strong[:_MOST_CANDIDATES]]
