"""Following a project's active memories and open notes."""

from collections.abc import Iterator
from typing import NamedTuple

import xxhash

from longthread.core.text import encode
from longthread.knowledge.search.index import Edition, Index
from longthread.knowledge.search.items import KNOWLEDGE, Item, Kind, cut
from longthread.store.database import Database
from longthread.store.memories import list_memories
from longthread.store.notes import list_open_notes

_Key = tuple[Kind, Edition]


class _Known(NamedTuple):
    kind: Kind
    ref: str
    label: str
    time: float
    text: str
    files: tuple[str, ...] = ()

    @property
    def version(self) -> str:
        return xxhash.xxh3_64_hexdigest(encode(repr(self)))


def follow_knowledge(index: Index, database: Database, project_id: int) -> None:
    if _indexed(index) == _stored(database, project_id).keys():
        return
    with index.writing(KNOWLEDGE):
        # Read again under the lock, so that what has just been purged cannot be put back.
        indexed, stored = _indexed(index), _stored(database, project_id)
        for kind, edition in indexed - stored.keys():
            index.remove(kind, [edition])
        index.add(_item(known) for key, known in stored.items() if key not in indexed)


def _indexed(index: Index) -> set[_Key]:
    return {(kind, edition) for kind in KNOWLEDGE for edition in index.editions(kind)}


def _stored(database: Database, project_id: int) -> dict[_Key, _Known]:
    return {(known.kind, Edition(known.ref, known.version)): known for known in _read(database, project_id)}


def _read(database: Database, project_id: int) -> Iterator[_Known]:
    for memory in list_memories(database, project_id):
        files = tuple(anchor.path for anchor in memory.anchors)
        yield _Known("memory", str(memory.id), memory.category, memory.updated_at, memory.text, files)
    for note in list_open_notes(database, project_id):
        text = f"{note.text} (when: {note.condition})" if note.condition else note.text
        yield _Known("note", str(note.id), "due" if note.due else "waiting", note.created_at, text)


def _item(known: _Known) -> Item:
    passages = cut(known.text, prose=True)
    return Item(known.kind, known.ref, known.label, known.time, passages, files=known.files, version=known.version)
