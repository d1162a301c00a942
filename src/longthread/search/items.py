"""What the index holds, and putting it in and taking it out. The caller holds the transaction."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Literal, NamedTuple

import xxhash

from longthread.redaction import redact
from longthread.search.index import Index, renew
from longthread.search.terms import spell_out
from longthread.store.packing import storable

Kind = Literal["message", "block", "memory", "note", "commit"]

_PASSAGE = 1_000  # characters: about what the embedding model reads
_OVERLAP = 100  # where a line has to be cut, so that a name on the cut is whole on one side
_LONGEST_TEXT = 200_000  # of a longer one, the start and the end are indexed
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
    text = storable(redact(text))
    if len(text) > _LONGEST_TEXT:
        text = f"{text[: _LONGEST_TEXT // 2]}\n[…]\n{text[-_LONGEST_TEXT // 2 :]}"
    pieces = filter(None, map(str.strip, _pieces(text)))
    return [
        Passage(piece, prose and number < _MOST_EMBEDDED and len(piece) >= _SHORTEST_EMBEDDED)
        for number, piece in enumerate(pieces)
    ]


def add(index: Index, items: Iterable[Item]) -> None:
    for item in items:
        files = storable("\n".join(item.files))
        where = item.kind, item.session, item.ref, storable(item.label), item.time, files, item.version
        for text, prose in item.passages:
            passage = _intern(index, text)
            index.execute("INSERT INTO places VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)", (passage, *where))
            if prose:
                urgent = item.kind in ("memory", "note")
                index.execute("INSERT OR IGNORE INTO prose VALUES (?, ?, ?, FALSE)", (passage, urgent, item.time))


def versions(index: Index, kind: Kind) -> dict[str, str]:
    """By ref, for a kind that belongs to no session."""
    return dict(index.execute("SELECT ref, version FROM places WHERE session = '' AND kind = ?", (kind,)))


def count_items(index: Index) -> dict[str, int]:
    return dict(index.execute("SELECT kind, count(*) FROM (SELECT DISTINCT session, kind, ref FROM places) GROUP BY 1"))


def remove(index: Index, kind: Kind, refs: Iterable[str]) -> None:
    for ref in refs:
        _remove_places(index, "session = '' AND kind = ? AND ref = ?", kind, ref)


def remove_session(index: Index, session_id: str) -> None:
    _remove_places(index, "session = ?", session_id)
    index.execute("DELETE FROM calls WHERE session = ?", (session_id,))
    index.execute("DELETE FROM sessions WHERE id = ?", (session_id,))


def _pieces(text: str) -> Iterator[str]:
    start = 0
    while len(text) - start > _PASSAGE:
        end = start + _PASSAGE
        newline = text.rfind("\n", start + _PASSAGE // 2, end)
        yield text[start : newline if newline >= 0 else end]
        start = newline if newline >= 0 else end - _OVERLAP
    yield text[start:]


def _intern(index: Index, text: str) -> int:
    digest = xxhash.xxh3_128_digest(text.encode())
    if known := index.execute("SELECT id FROM passages WHERE hash = ?", (digest,)).fetchone():
        return int(known[0])
    passage = index.execute("INSERT INTO passages VALUES (NULL, ?, ?)", (digest, text)).lastrowid or 0
    index.execute("INSERT INTO words (rowid, text) VALUES (?, ?)", (passage, spell_out(text)))
    index.execute("INSERT INTO trigrams (rowid, text) VALUES (?, ?)", (passage, text))
    return passage


def _remove_places(index: Index, condition: str, *values: str) -> None:
    passages = set(index.execute(f"SELECT passage FROM places WHERE {condition}", values))
    if not passages:
        return
    index.execute(f"DELETE FROM places WHERE {condition}", values)
    renew(index, "removal")
    orphan = "SELECT text FROM passages WHERE id = ? AND NOT EXISTS (SELECT 1 FROM places WHERE passage = passages.id)"
    for (passage,) in sorted(passages):
        for (text,) in index.execute(orphan, (passage,)).fetchall():
            index.execute("INSERT INTO words (words, rowid, text) VALUES ('delete', ?, ?)", (passage, spell_out(text)))
            index.execute("INSERT INTO trigrams (trigrams, rowid, text) VALUES ('delete', ?, ?)", (passage, text))
            index.execute("DELETE FROM passages WHERE id = ?", (passage,))
            index.execute("DELETE FROM prose WHERE passage = ?", (passage,))
            index.execute("DELETE FROM vectors WHERE passage = ?", (passage,))
