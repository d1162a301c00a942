"""What the index holds."""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from longthread.knowledge.search.terms import composed
from longthread.redaction import shareable
from longthread.store.packing import storable

Kind = Literal["message", "block", "memory", "note", "commit"]
KNOWLEDGE: tuple[Kind, ...] = ("memory", "note")

_PASSAGE = 1_000  # characters: about what the embedding model reads
_OVERLAP = 100  # where a line has to be cut, so that a name on the cut is whole on one side
_MOST_EMBEDDED = 4  # passages of one text
_SHORTEST_EMBEDDED = 20


class Passage(NamedTuple):
    text: str
    prose: bool  # whether it deserves a vector


class Item(NamedTuple):
    kind: Kind
    ref: str
    label: str  # who spoke, or what sort of thing it is
    time: float
    passages: Sequence[Passage]
    session: str = ""
    files: Sequence[str] = ()
    version: str = ""  # of something that can be edited


def cut(text: str, *, prose: bool) -> list[Passage]:
    """Redacted first, so that no secret is split beyond recognition, or stored at all."""
    text = composed(storable(shareable(text, pairs_only=True)))
    pieces = filter(None, map(str.strip, _pieces(text)))
    return [
        Passage(piece, prose and number < _MOST_EMBEDDED and len(piece) >= _SHORTEST_EMBEDDED)
        for number, piece in enumerate(pieces)
    ]


def _pieces(text: str) -> Iterator[str]:
    start = 0
    while len(text) - start > _PASSAGE:
        end = start + _PASSAGE
        newline = text.rfind("\n", start + _PASSAGE // 2, end)
        yield text[start : newline if newline >= 0 else end]
        start = newline if newline >= 0 else end - _OVERLAP
    yield text[start:]
