"""A search from start to end. A process keeps what it has loaded, so its later searches are quick."""

import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np

from longthread.config.config import SearchSettings, load_config
from longthread.config.home import Home
from longthread.errors import UserError
from longthread.knowledge.memory.standing import standings
from longthread.knowledge.search.catalog import KINDS, Mask, Places, Scores
from longthread.knowledge.search.connect import vectors_of, with_index
from longthread.knowledge.search.filters import Filters
from longthread.knowledge.search.index import ALL, Index
from longthread.knowledge.search.items import KNOWLEDGE, Kind
from longthread.knowledge.search.model import NO_RUNTIME, Model, can_run, load_model
from longthread.knowledge.search.ranking import best_first, score
from longthread.knowledge.search.snippets import snippet
from longthread.knowledge.search.terms import Terms, read_terms
from longthread.knowledge.search.upkeep import run_steps, text_steps
from longthread.knowledge.search.vectors import embed_waiting
from longthread.store.database import Database
from longthread.store.memories import find_memory
from longthread.store.packing import storable
from longthread.store.projects import Checkout

CATCH_UP_SECONDS = 0.5

_SNIPPET, _WHOLE_PASSAGE = 320, 1_000  # characters
_SPARE_PLACES = 500  # beyond the limit, since one long message can hold hundreds
_OWN_SESSION = 1.1
_NOTABLE_BACKLOG = 100  # passages
_LONGEST_EMBEDDED = 2_000  # characters

_searching = threading.Lock()  # for what is held in memory


@dataclass(frozen=True)
class Hit:
    kind: Kind
    session: str | None
    ref: str  # a message, block or range; a memory's or note's id; a commit's hash
    text: str  # redacted, on one line
    score: float
    label: str  # the speaker, author, category or state
    time: float
    doubtful: bool = False
    caveat: str = ""  # for a memory that is doubtful, or could not be checked
    project: str = ""  # its name, in a search of all projects


class Results(NamedTuple):
    hits: list[Hit]
    notices: list[str]  # what keeps this search from being as good as it could be
    indexed: int  # the last of the caller's refs that it covered


def search(
    home: Home,
    database: Database,
    checkout: Checkout,
    query: str,
    filters: Filters,
    limit: int = 10,
    accept: Callable[[Hit], bool] = lambda _hit: True,
) -> Results:
    settings = load_config(home.config_file).search
    model, notices = find_model(settings)
    terms = read_terms(query)

    def work(index: Index) -> Results:
        delays = list(_catch_up(index, database, checkout.project_id, settings, model))
        places, compare = _places(index.key), None
        if model and terms.words:
            vector = model.embed(storable(query[:_LONGEST_EMBEDDED]))
            compare = partial(vectors_of(index, model.name).compare, vector, places)
        with _searching, index.reading():
            places.refresh(index)
            scores = score(index, places, terms, _allowed(index, places, filters), compare)
            if filters.caller:
                scores[places.owners == places.sessions.get(filters.caller, -1)] *= _OWN_SESSION
            hits = _hits(index, places, scores, terms, limit, accept)
            return Results(hits, notices + delays, index.extent(filters.caller).message)

    found = with_index(home, database, checkout.project_id, work)
    return found._replace(hits=list(map(partial(_with_doubt, database, checkout), found.hits)))


@lru_cache(maxsize=4)
def _places(_key: str) -> Places:
    return Places()


def find_model(settings: SearchSettings) -> tuple[Model | None, list[str]]:
    if not settings.model:
        return None, []
    if not can_run():
        return None, [f"Searched by full text only. {NO_RUNTIME}"]
    try:
        model = load_model(settings.model)
    except UserError as fault:
        return None, [f"Searched by full text only. {fault}"]
    missing = f"Searched by full text only: the model {settings.model} is not on disk. `longthread index` downloads it."
    return model, [] if model else [missing]


def _catch_up(
    index: Index, database: Database, project_id: int, settings: SearchSettings, model: Model | None
) -> Iterator[str]:
    deadline = time.monotonic() + CATCH_UP_SECONDS
    if run_steps(text_steps(index, database, project_id, settings), deadline):
        yield "Part of the history is not indexed yet. `longthread index` catches up."
    elif model:
        vectors = vectors_of(index, model.name)
        run_steps(embed_waiting(vectors, model, only_urgent=True), deadline)
        if (waiting := vectors.count_waiting()) >= _NOTABLE_BACKLOG:
            yield f"{waiting:,} passages can be found by full text only so far. `longthread index` embeds them."


def _allowed(index: Index, places: Places, filters: Filters) -> Mask:
    allowed = np.ones(len(places.ids), bool)
    if filters.kinds:
        allowed &= np.array([kind in filters.kinds for kind in KINDS])[places.kinds]
    if filters.session:
        allowed &= places.owners == places.sessions.get(filters.session, -1)
    if filters.since is not None:
        allowed &= places.times >= filters.since
    if filters.until is not None:
        allowed &= places.times <= filters.until
    if path := storable(filters.file).replace("\\", "/").removeprefix("./").strip("/")[:1_000]:
        named = places.among(index.places_naming(path))
        if len(path) >= 3:
            named[places.holding(index.with_substring(path, ALL))] = True
        allowed &= named
    return allowed


def _hits(
    index: Index, places: Places, scores: Scores, terms: Terms, limit: int, accept: Callable[[Hit], bool]
) -> list[Hit]:
    """One for each item, and one for each text however often it occurs."""
    hits: dict[tuple[str, str, str], Hit] = {}
    seen: set[tuple[int, int]] = set()
    for position in best_first(places, scores, limit + _SPARE_PLACES):
        if len(hits) >= limit:
            break
        if (repeat := (places.kinds[position], places.passages[position])) in seen:
            continue
        kind, session, ref, label, when, text = index.place(int(places.ids[position]))
        hit = Hit(kind, session or None, ref, text, round(float(scores[position]), 3), label, when)
        if accept(hit):
            seen.add(repeat)
            if (kind, session, ref) not in hits:
                length = _WHOLE_PASSAGE if kind in KNOWLEDGE else _SNIPPET
                hits[kind, session, ref] = replace(hit, text=snippet(text, terms, length))
    return list(hits.values())


def _with_doubt(database: Database, checkout: Checkout, hit: Hit) -> Hit:
    if hit.kind != "memory":
        return hit
    with database.read() as connection:
        memory = find_memory(connection, int(hit.ref))
    if not memory:
        return hit
    (found,) = standings(checkout, [memory], patience=1)
    caveat = "doubtful: its code has changed" if found.doubts else "not checked" if found.unchecked else ""
    return replace(hit, doubtful=bool(found.doubts), caveat=caveat)
