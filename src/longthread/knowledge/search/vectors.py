"""Embedding the passages that deserve it, and comparing a query with them."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from longthread.knowledge.search.catalog import Places, Scores
from longthread.knowledge.search.model import Model

DAMPING = 20  # the mean of a few vectors is not yet what the project's texts have in common

_PASSAGES_A_STEP = 16


class Comparison(NamedTuple):
    passages: NDArray[np.int64]  # their ids
    cosines: Scores  # with the query
    shared: Scores  # each vector's product with the mean
    query: Scores
    mean: Scores

    def likeness(self) -> Scores:
        """Each vector's cosine with the query, after the mean of all vectors is subtracted from both."""
        mean, shared = self.mean, self.shared
        lengths = np.sqrt(np.maximum(1 - 2 * shared + mean @ mean, 1e-6))
        likeness: Scores = (self.cosines - shared - mean @ self.query + mean @ mean) / lengths
        return likeness


class Vectors(Protocol):
    """What one model has made of an index's passages."""

    def count_waiting(self) -> int: ...

    def adopt(self, dimensions: int) -> None:
        """Begin to keep this model's vectors, unless that has been done."""

    def waiting(self, most: int, *, only_urgent: bool) -> dict[int, str]:
        """Texts by passage. Memories and notes are urgent and go first, then the newest."""

    def save(self, vectors: Mapping[int, Scores]) -> None:
        """Meanwhile another process may have embedded a passage, or removed it."""

    def compare(self, query: Scores, places: Places, promise: Scores, /) -> Comparison | None:
        """Compare the query with all vectors, or else with the nearest and those of the most promising places."""


def embed_waiting(vectors: Vectors, model: Model, *, only_urgent: bool = False) -> Iterator[int]:
    """Yields before each step of work, with the number of passages in it."""
    vectors.adopt(model.dimensions)
    while waiting := vectors.waiting(_PASSAGES_A_STEP, only_urgent=only_urgent):
        yield len(waiting)
        vectors.save({passage: model.embed(text) for passage, text in waiting.items()})
