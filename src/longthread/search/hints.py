"""Strong matches in one session, quickly enough for the request path. Nothing here may import numpy."""

import json
import math
import sqlite3
import time
from collections import defaultdict
from collections.abc import Container
from contextlib import closing
from typing import NamedTuple

from longthread.kernel.refs import parse_ref
from longthread.search.index import Index, connect, index_path, is_current, transaction
from longthread.search.matching import with_substring, with_word
from longthread.search.snippets import snippet
from longthread.search.terms import Terms, read_terms
from longthread.settings.home import Home

_RARE_SHARE, _RARE_AT_LEAST, _RARE_AT_MOST = 0.02, 5, 200  # passages that a telling term may occur in
_ENOUGH_WORDS = 4
_MOST_CANDIDATES = 200
_SNIPPET = 200


class Match(NamedTuple):
    ref: int
    speaker: str  # user, assistant or tool
    snippet: str  # redacted, on one line; not defused


def strong_matches(
    home: Home, project_id: int, session_id: str, text: str, refs: Container[int], limit: int = 3, seconds: float = 0.02
) -> list[Match]:
    """The best first. Nothing if the index is missing, busy, damaged or too slow."""
    deadline = time.monotonic() + seconds
    try:
        with closing(connect(index_path(home, project_id), wait=0, mode="ro")) as index:
            index.set_progress_handler(lambda: time.monotonic() > deadline, 100)
            with transaction(index, write=False):
                return _matches(index, session_id, read_terms(text), refs, limit) if is_current(index) else []
    except sqlite3.Error:
        return []


def _matches(index: Index, session_id: str, terms: Terms, refs: Container[int], limit: int) -> list[Match]:
    query = """
        SELECT passage, ref, label FROM json_each(?) AS wanted CROSS JOIN places INDEXED BY places_by_passage
        WHERE passage = wanted.value AND session = ? AND kind = 'message' AND label != 'system'
        ORDER BY wanted.key, places.id DESC
    """
    matches: dict[int, Match] = {}
    shown = set()
    for passage, name, speaker in index.execute(query, (json.dumps(_strong_passages(index, terms)), session_id)):
        ref = parse_ref(name)[0]
        if len(matches) < limit and ref in refs and ref not in matches and passage not in shown:
            (text,) = index.execute("SELECT text FROM passages WHERE id = ?", (passage,)).fetchone()
            matches[ref] = Match(ref, speaker, snippet(text, terms, _SNIPPET))
            shown.add(passage)
    return list(matches.values())


def _strong_passages(index: Index, terms: Terms) -> list[int]:
    """Those with a rare name from the text, or with several of its rare words: four, or two if that is half of it."""
    (total,) = index.execute("SELECT coalesce(max(id), 0) FROM passages").fetchone()
    rare = int(min(max(total * _RARE_SHARE, _RARE_AT_LEAST), _RARE_AT_MOST))
    needed = min(max(2, math.ceil(len(terms.words) / 2)), _ENOUGH_WORDS)
    found = [(with_substring(index, literal, _RARE_AT_MOST + 1), needed) for literal in terms.literals]
    found += [(with_word(index, word, rare + 1), 1) for word in terms.words]
    weights: dict[int, int] = defaultdict(int)
    for passages, weight in found:
        for passage in passages if len(passages) <= rare else ():
            weights[passage] += weight
    strong = sorted(((weight, passage) for passage, weight in weights.items() if weight >= needed), reverse=True)
    return [passage for _, passage in strong[:_MOST_CANDIDATES]]
