"""Embedding the passages that deserve it. A vector is stored as one byte for each dimension."""

from collections.abc import Iterator

import numpy as np

from longthread.search.index import Index, get_state, renew, set_state, transaction
from longthread.search.model import Model

_PASSAGES_A_STEP = 16
_NEXT = """
    SELECT passage, text FROM prose JOIN passages ON id = passage
    WHERE NOT embedded AND urgent >= ? ORDER BY urgent DESC, time DESC LIMIT ?
"""


def count_waiting(index: Index, model_name: str) -> int:
    condition = "NOT embedded" if get_state(index, "model") == model_name else "TRUE"
    return int(index.execute(f"SELECT count(*) FROM prose WHERE {condition}").fetchone()[0])


def embed_waiting(index: Index, model: Model, *, only_urgent: bool = False) -> Iterator[int]:
    """Yields before each step of work, with the number of passages in it."""
    if get_state(index, "model") != model.name:
        _start_over(index, model.name)
    while waiting := index.execute(_NEXT, (only_urgent, _PASSAGES_A_STEP)).fetchall():
        yield len(waiting)
        vectors = {passage: _packed(model, text) for passage, text in waiting}
        with transaction(index):
            if get_state(index, "model") != model.name:
                return
            for passage, vector in vectors.items():
                # Meanwhile another process may have embedded the passage, or removed it.
                claim = "UPDATE prose SET embedded = TRUE WHERE passage = ? AND NOT embedded"
                if index.execute(claim, (passage,)).rowcount:
                    index.execute("INSERT INTO vectors VALUES (NULL, ?, ?)", (passage, vector))


def _packed(model: Model, text: str) -> bytes:
    vector = model.embed(text)
    return bytes(np.rint(vector * 127 / (np.abs(vector).max() or 1)).astype(np.int8))


def _start_over(index: Index, model_name: str) -> None:
    with transaction(index):
        index.execute("DELETE FROM vectors")
        index.execute("UPDATE prose SET embedded = FALSE WHERE embedded")
        set_state(index, "model", model_name)
        renew(index, "epoch")
