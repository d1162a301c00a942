"""Fusing words, meaning, context and exact text into one score for each place."""

import math
from collections.abc import Callable, Iterator

import numpy as np

from longthread.knowledge.search.catalog import NO_SESSION, Mask, Places, Positions, Scores
from longthread.knowledge.search.index import ALL, Index
from longthread.knowledge.search.terms import Terms
from longthread.knowledge.search.vectors import Comparison

# Words and meaning count the same, and together give a place at most 1. The rest is in that unit.
_NEARBY = 0.5  # a word in a neighbouring turn, and the best neighbour's score
_SESSION = 1.0  # the best score in the session
_LITERALS = 1.0  # for holding all the names and quotes in the query
_WHOLE = 3.0  # for holding the whole query; nothing that does not can outrank that

_RELATED = 0.25  # the cosine from which a text is a hit without any word in common


def score(
    index: Index, places: Places, terms: Terms, allowed: Mask, compare: Callable[[Scores], Comparison | None] | None
) -> Scores:
    """Zero for a place that is not allowed, or has no evidence of its own."""
    by_words, matched = _by_words(index, places, terms)
    own = by_words
    if compare and (compared := compare((1 + by_words) * allowed)):
        by_meaning, related = _by_meaning(places, compared)
        # A text with no vector is taken to mean half of what its words say.
        own = ((by_words + np.where(np.isnan(by_meaning), by_words / 2, by_meaning)) / 2).astype(np.float32)
        matched |= related
    exact = _by_exact_text(index, places, terms)
    hits = np.flatnonzero((matched | (exact > 0)) & allowed)
    scores = np.zeros_like(own)
    scores[hits] = own[hits] + _by_context(places, own, hits) + exact[hits] + 1e-3
    return scores


def best_first(places: Places, scores: Scores, likely: int) -> Iterator[int]:
    """The positions of all hits. Of equals, the newest goes first. Only the `likely` best are sorted at once."""
    hits = np.flatnonzero(scores)
    least = np.partition(scores[hits], -likely)[-likely] if len(hits) > likely else 0
    for part in hits[scores[hits] >= least], hits[scores[hits] < least]:
        yield from map(int, part[np.lexsort((part, places.times[part], scores[part]))[::-1]])


def _by_words(index: Index, places: Places, terms: Terms) -> tuple[Scores, Mask]:
    """Rare words count most. Passages are short, so neither their length nor a word's repeats are weighed."""
    total, matched = np.zeros(len(places.ids), np.float32), np.zeros(len(places.ids), bool)
    for word, passages in zip(terms.words, index.with_words(terms.words, ALL), strict=True):
        if not passages and len(word) > 3:  # it may be part of a name
            passages = index.with_substring(word[:100], ALL)
        rarity = math.log((max(places.passage_bound, len(passages)) + 1) / (len(passages) + 0.5))
        holding, credit = places.holding(passages), np.zeros_like(total)
        for neighbours in places.around(holding):
            credit[neighbours] = _NEARBY * rarity
        credit[holding], matched[holding] = rarity, True
        total += credit
    return _scaled(total), matched


def _by_meaning(places: Places, compared: Comparison) -> tuple[Scores, Mask]:
    """NaN for a place that has no vector, or was not compared."""
    embedded, cosines, likeness = places.numbers(compared.passages), compared.cosines, compared.likeness()
    size = max(places.passage_bound, int(embedded.max()) + 1)
    meaning, related = np.full(size, np.nan, np.float32), np.zeros(size, bool)
    meaning[embedded], related[embedded] = _scaled(np.maximum(likeness, 0)), cosines >= _RELATED
    return meaning[places.passages], related[places.passages]


def _by_exact_text(index: Index, places: Places, terms: Terms) -> Scores:
    bonuses = {literal: _LITERALS / len(terms.literals) for literal in terms.literals}
    if terms.whole and not (terms.whole.isascii() and terms.whole.isalpha() and not bonuses):
        bonuses[terms.whole] = _WHOLE  # but not for one plain word: "art" is not what "start" is about
    total = np.zeros(len(places.ids), np.float32)
    for literal, bonus in bonuses.items():
        total[places.holding(index.with_substring(literal, ALL))] += bonus
    return total


def _by_context(places: Places, own: Scores, hits: Positions) -> Scores:
    """Both maxima include the place itself, so context lifts others towards the best hit and never past it."""
    nearby = np.maximum.reduce([own[each] for each in (hits, *places.around(hits))])
    sessions = np.zeros(len(places.sessions), np.float32)
    np.maximum.at(sessions, places.owners, own)
    # What belongs to no session is put halfway to the best one, or any long session would bury the memories.
    alone = (own[hits] + own.max(initial=0)) / 2
    session = np.where(places.owners[hits] == NO_SESSION, alone, sessions[places.owners[hits]])
    context: Scores = _NEARBY * nearby + _SESSION * session
    return context


def _scaled(scores: Scores) -> Scores:
    return scores / np.float32(scores.max(initial=0) or 1)
