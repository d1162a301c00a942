"""What a searcher holds in memory between searches: the places, as columns."""

from typing import get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray

from longthread.knowledge.search.index import Index
from longthread.knowledge.search.items import Kind

Scores = NDArray[np.float32]
Positions = NDArray[np.intp]
Mask = NDArray[np.bool_]

KINDS: tuple[Kind, ...] = get_args(Kind)
NO_SESSION = 0

_PLACE = np.dtype([(name, "i8") for name in ("shelf", "id", "passage", "kind", "session")] + [("time", "f8")])


class Places:
    """A passage has an id in the index, and here a number that is small enough to index an array by."""

    def __init__(self) -> None:
        self._start_over("", scattered=False)

    def refresh(self, index: Index) -> None:
        """It reads only what is new."""
        if self._epoch != (epoch := index.epoch()):
            self._start_over(epoch, scattered=index.scattered)
        for shelf, removal in index.shelves().items():
            if self._removals.get(shelf, removal) != removal:
                self._set(self._rows[(self._shelves != shelf) | self.among(index.place_ids(shelf))])
            self._removals[shelf] = removal
            newest = int(self.ids.max(initial=0, where=self._shelves == shelf))
            rows = (
                (shelf, place, passage, KINDS.index(kind), self.sessions.setdefault(session, len(self.sessions)), time)
                for place, passage, kind, session, time in index.places_after(shelf, newest)
            )
            if len(new := np.fromiter(rows, _PLACE)):
                self._set(np.concatenate([self._rows, new]))

    def among(self, ids: str) -> Mask:
        return np.isin(self.ids, np.fromstring(ids, np.int64, sep=","))

    def numbers(self, passage_ids: ArrayLike) -> Positions:
        """From 1, in the order of the ids."""
        ids = np.asarray(passage_ids, np.intp)
        return np.searchsorted(self._distinct, ids, side="right") if self._scattered else ids

    def holding(self, passage_ids: list[int]) -> Positions:
        wanted = np.zeros(self.passage_bound, bool)
        wanted[self.numbers(passage_ids)] = True
        return np.flatnonzero(wanted[self.passages])

    def around(self, positions: Positions) -> list[Positions]:
        """The two places on either side. Where a session ends, or there is none, a place stands in for itself."""
        before, after = self._before[positions], self._after[positions]
        return [before, self._before[before], after, self._after[after]]

    def _start_over(self, epoch: str, *, scattered: bool) -> None:
        self._epoch, self._scattered = epoch, scattered
        self._removals: dict[int, str] = {}
        self.sessions = {"": NO_SESSION}
        self._set(np.empty(0, _PLACE))

    def _set(self, rows: NDArray[np.void]) -> None:
        self._rows = rows
        self._shelves, self.ids, self.passage_ids, self.kinds, self.owners, self.times = (
            rows[name].copy() for name in _PLACE.names or ()
        )
        self._distinct = np.unique(self.passage_ids) if self._scattered else np.empty(0, np.int64)
        self.passages = self.numbers(self.passage_ids)
        self.passage_bound = int(self.passages.max(initial=0)) + 1
        messages = np.flatnonzero(self.kinds == KINDS.index("message"))
        order = messages[np.argsort(self.owners[messages], kind="stable")]
        joined = self.owners[order[:-1]] == self.owners[order[1:]]
        earlier, later = order[:-1][joined], order[1:][joined]
        self._before, self._after = np.arange(len(rows)), np.arange(len(rows))
        self._before[later], self._after[earlier] = earlier, later
