"""What a searcher holds in memory between searches: the places as columns, and the vectors."""

from typing import get_args

import numpy as np
from numpy.typing import NDArray

from longthread.search.index import Index, get_state
from longthread.search.items import Kind

Scores = NDArray[np.float32]
Positions = NDArray[np.intp]
Mask = NDArray[np.bool_]

KINDS: tuple[Kind, ...] = get_args(Kind)
NO_SESSION = 0

_PLACE = np.dtype([("id", "i8"), ("passage", "i8"), ("kind", "i8"), ("session", "i8"), ("time", "f8")])
_BLOCK = 512  # vectors; as floats, this many stay in the processor's cache
_DAMPING = 20  # the mean of a few vectors is not yet what the project's texts have in common


class Places:
    def __init__(self) -> None:
        self.sessions = {"": NO_SESSION}
        self._removal = ""
        self._set(np.empty(0, _PLACE))

    def refresh(self, index: Index) -> None:
        if self._removal != (removal := get_state(index, "removal")):
            self._removal = removal
            if len(self.ids):
                self._set(self._rows[self.where(index, "TRUE")])
        query = "SELECT id, passage, kind, session, time FROM places WHERE id > ? ORDER BY id"
        rows = (
            (place, passage, KINDS.index(kind), self.sessions.setdefault(session, len(self.sessions)), time)
            for place, passage, kind, session, time in index.execute(query, (int(self.ids.max(initial=0)),))
        )
        if len(new := np.fromiter(rows, _PLACE)):
            self._set(np.concatenate([self._rows, new]))

    def where(self, index: Index, condition: str, *values: str) -> Mask:
        (ids,) = index.execute(f"SELECT group_concat(id) FROM places WHERE {condition}", values).fetchone()
        return np.isin(self.ids, np.fromstring(ids or "", np.int64, sep=","))

    def holding(self, passages: list[int]) -> Positions:
        wanted = np.zeros(self.passage_bound, bool)
        wanted[np.array(passages, np.intp)] = True
        return np.flatnonzero(wanted[self.passages])

    def around(self, positions: Positions) -> list[Positions]:
        """The two places on either side. Where a session ends, or there is none, a place stands in for itself."""
        before, after = self._before[positions], self._after[positions]
        return [before, self._before[before], after, self._after[after]]

    def _set(self, rows: NDArray[np.void]) -> None:
        self._rows = rows
        self.ids, self.passages, self.kinds, self.owners, self.times = (
            rows[name].copy() for name in _PLACE.names or ()
        )
        self.passage_bound = int(self.passages.max(initial=0)) + 1
        messages = np.flatnonzero(self.kinds == KINDS.index("message"))
        order = messages[np.argsort(self.owners[messages], kind="stable")]
        joined = self.owners[order[:-1]] == self.owners[order[1:]]
        earlier, later = order[:-1][joined], order[1:][joined]
        self._before, self._after = np.arange(len(rows)), np.arange(len(rows))
        self._before[later], self._after[earlier] = earlier, later


class Vectors:
    def __init__(self) -> None:
        self.passages = np.empty(0, np.int64)
        self._blocks: list[NDArray[np.int8]] = []
        self._norms = np.empty(0, np.float32)
        self._sum: Scores | float = 0.0
        self._newest = 0
        self._shared = np.empty(0, np.float32)  # each vector's product with the mean

    def refresh(self, index: Index) -> None:
        cursor = index.execute("SELECT id, passage, vector FROM vectors WHERE id > ? ORDER BY id", (self._newest,))
        while rows := cursor.fetchmany(_BLOCK):
            ids, passages, vectors = zip(*rows, strict=True)
            block = np.frombuffer(b"".join(vectors), np.int8).reshape(len(rows), -1)
            norms = np.maximum(np.linalg.norm(block.astype(np.float32), axis=1), 1)
            self._sum = self._sum + (1 / norms) @ block
            self._norms, self.passages = np.append(self._norms, norms), np.append(self.passages, passages)
            self._newest = ids[-1]
            if self._blocks and len(self._blocks[-1]) + len(block) <= _BLOCK:
                block = np.concatenate([self._blocks.pop(), block])
            self._blocks.append(block)

    def compare(self, query: Scores) -> tuple[Scores, Scores]:
        """Each vector's cosine with the query, and its likeness once what all the texts share is taken out of both."""
        mean = np.asarray(self._sum / (len(self.passages) + _DAMPING), np.float32)
        if len(self._shared) != len(self.passages):
            self._shared = self._products(mean)
        cosines, shared = self._products(query), self._shared
        lengths = np.sqrt(np.maximum(1 - 2 * shared + mean @ mean, 1e-6))
        return cosines, (cosines - shared - mean @ query + mean @ mean) / lengths

    def _products(self, vector: Scores) -> Scores:
        products: Scores = np.concatenate([block.astype(np.float32) @ vector for block in self._blocks]) / self._norms
        return products


class Catalog:
    def __init__(self) -> None:
        self._epoch = ""
        self.places, self.vectors = Places(), Vectors()

    def refresh(self, index: Index) -> None:
        """It reads only what is new."""
        if self._epoch != (epoch := get_state(index, "epoch")):
            self._epoch, self.places, self.vectors = epoch, Places(), Vectors()
        self.places.refresh(index)
        self.vectors.refresh(index)
