"""A search of all of a user's projects. Each has its own index, whose scores mean nothing beside another's."""

import math
from dataclasses import replace

from longthread.config.config import load_config
from longthread.config.home import Home
from longthread.errors import UserError
from longthread.knowledge.search.filters import Filters
from longthread.knowledge.search.model import Model
from longthread.knowledge.search.searcher import Hit, Results, find_model, search
from longthread.knowledge.search.terms import composed, read_terms
from longthread.store.database import Database
from longthread.store.listings import list_projects, project_checkouts
from longthread.store.packing import storable
from longthread.store.projects import checkout_of

_STEM = 5  # letters
_LONGEST_EMBEDDED = 2_000  # characters
_OWN_RANKING = 0.1  # the weight of a hit's score in its own project


def search_everywhere(home: Home, database: Database, query: str, filters: Filters, limit: int) -> Results:
    """The best hits of each project, ranked again by their text. A project that fails costs only its own hits."""
    hits: dict[tuple[str, str | None, str], Hit] = {}  # a memory of the user's is in every index
    notices: list[str] = []
    model, common = find_model(load_config(home.config_file).search)
    for project in list_projects(database):
        checkout = next(iter(project_checkouts(database, project.id)), checkout_of(project.id, ""))
        try:
            found = search(home, database, checkout, query, filters, limit)
        except UserError as fault:
            found = Results([], [f"It was not searched. {fault}"], 0)
        notices += (f"{project.name}: {notice}" for notice in found.notices if notice not in common)
        for hit in found.hits:
            hits.setdefault((hit.kind, hit.session, hit.ref), replace(hit, project=project.name))
    return Results(_ranked(list(hits.values()), query, model)[:limit], common + notices, 0)


def _ranked(hits: list[Hit], query: str, model: Model | None) -> list[Hit]:
    terms, texts = read_terms(query), [composed(hit.text).casefold() for hit in hits]
    wanted = {*(word.casefold()[:_STEM] for word in terms.words), *(each.casefold() for each in terms.literals)}
    rarity = {each: math.log((len(texts) + 1) / (sum(each in text for text in texts) + 0.5)) for each in wanted}
    vector = model.embed(storable(query[:_LONGEST_EMBEDDED])) if model and terms.words else None

    def score(hit: Hit, text: str) -> float:
        words = sum(weight for each, weight in rarity.items() if each in text) / (sum(rarity.values()) or 1)
        meaning = float(model.embed(hit.text) @ vector) if model and vector is not None else 0
        is_exact = bool(terms.whole) and terms.whole.casefold() in text
        return round(words + meaning + is_exact + _OWN_RANKING * hit.score, 3)

    scored = (replace(hit, score=score(hit, text)) for hit, text in zip(hits, texts, strict=True))
    return sorted(scored, key=lambda hit: (-hit.score, -hit.time))
