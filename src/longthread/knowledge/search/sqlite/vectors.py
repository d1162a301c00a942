"""Vectors of one model at a time. One is stored as a byte for each dimension, and a searcher holds them all."""

from collections.abc import Mapping
from functools import lru_cache
from sqlite3 import Connection

import numpy as np
from numpy.typing import NDArray

from longthread.knowledge.search.catalog import Places, Scores
from longthread.knowledge.search.sqlite.files import get_state, renew, set_state, transaction
from longthread.knowledge.search.sqlite.index import FileIndex
from longthread.knowledge.search.vectors import DAMPING, Comparison

_BLOCK = 512  # vectors; as floats, this many stay in the processor's cache
_OF_OTHER_SIZE = "SELECT 1 FROM (SELECT vector FROM vectors LIMIT 1) WHERE length(vector) != ?"


class FileVectors:
    def __init__(self, index: FileIndex, model_name: str) -> None:
        self._file, self._key, self._model_name = index.file, index.key, model_name

    def count_waiting(self) -> int:
        condition = "NOT embedded" if self._is_adopted() else "TRUE"
        return int(self._file.execute(f"SELECT count(*) FROM prose WHERE {condition}").fetchone()[0])

    def adopt(self, dimensions: int) -> None:
        if self._is_adopted() and not self._file.execute(_OF_OTHER_SIZE, (dimensions,)).fetchone():
            return
        with transaction(self._file):
            self._file.execute("DELETE FROM vectors")
            self._file.execute("UPDATE prose SET embedded = FALSE WHERE embedded")
            set_state(self._file, "model", self._model_name)
            renew(self._file, "epoch")

    def waiting(self, most: int, *, only_urgent: bool) -> dict[int, str]:
        query = """
            SELECT passage, text FROM prose JOIN passages ON id = passage
            WHERE NOT embedded AND urgent >= ? ORDER BY urgent DESC, time DESC LIMIT ?
        """
        return dict(self._file.execute(query, (only_urgent, most))) if self._is_adopted() else {}

    def save(self, vectors: Mapping[int, Scores]) -> None:
        claim = "UPDATE prose SET embedded = TRUE WHERE passage = ? AND NOT embedded"
        with transaction(self._file):
            for passage, vector in vectors.items() if self._is_adopted() else ():
                if self._file.execute(claim, (passage,)).rowcount:
                    self._file.execute("INSERT INTO vectors VALUES (NULL, ?, ?)", (passage, _packed(vector)))

    def compare(self, query: Scores, _places: Places, _promise: Scores, /) -> Comparison | None:
        if not self._is_adopted():
            return None
        (matrix := _matrix(self._key)).refresh(self._file)
        return matrix.compare(query)

    def _is_adopted(self) -> bool:
        return get_state(self._file, "model") == self._model_name


class _Matrix:
    def __init__(self) -> None:
        self._start_over("")

    def _start_over(self, epoch: str) -> None:
        self._epoch, self._newest = epoch, 0
        self._passages = np.empty(0, np.int64)
        self._blocks: list[NDArray[np.int8]] = []
        self._norms, self._shared = np.empty(0, np.float32), np.empty(0, np.float32)
        self._sum: Scores | float = 0.0

    def refresh(self, file: Connection) -> None:
        """It reads only what is new."""
        if self._epoch != (epoch := get_state(file, "epoch")):
            self._start_over(epoch)
        cursor = file.execute("SELECT id, passage, vector FROM vectors WHERE id > ? ORDER BY id", (self._newest,))
        while rows := cursor.fetchmany(_BLOCK):
            ids, passages, vectors = zip(*rows, strict=True)
            block = np.frombuffer(b"".join(vectors), np.int8).reshape(len(rows), -1)
            norms = np.maximum(np.linalg.norm(block.astype(np.float32), axis=1), 1)
            self._sum = self._sum + (1 / norms) @ block
            self._norms, self._passages = np.append(self._norms, norms), np.append(self._passages, passages)
            self._newest = ids[-1]
            if self._blocks and len(self._blocks[-1]) + len(block) <= _BLOCK:
                block = np.concatenate([self._blocks.pop(), block])
            self._blocks.append(block)

    def compare(self, query: Scores) -> Comparison | None:
        if not self._blocks or self._blocks[0].shape[1] != len(query):
            return None
        mean = np.asarray(self._sum / (len(self._passages) + DAMPING), np.float32)
        if len(self._shared) != len(self._passages):
            self._shared = self._products(mean)
        return Comparison(self._passages, self._products(query), self._shared, query, mean)

    def _products(self, vector: Scores) -> Scores:
        products: Scores = np.concatenate([block.astype(np.float32) @ vector for block in self._blocks]) / self._norms
        return products


@lru_cache(maxsize=4)
def _matrix(_key: str) -> _Matrix:
    return _Matrix()


def _packed(vector: Scores) -> bytes:
    return bytes(np.rint(vector * 127 / (np.abs(vector).max() or 1)).astype(np.int8))
