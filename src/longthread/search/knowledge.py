"""Following a project's active memories and open notes."""

from collections.abc import Iterator
from typing import NamedTuple

import xxhash

from longthread.kernel.text import encode
from longthread.search import items
from longthread.search.index import Index, transaction
from longthread.search.items import Item, Kind, cut
from longthread.store.database import Database
from longthread.store.memories import list_memories
from longthread.store.notes import list_open_notes

KINDS: tuple[Kind, ...] = ("memory", "note")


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
    if _indexed(index) == {key: known.version for key, known in _stored(database, project_id).items()}:
        return
    with transaction(index):
        # Read again under the lock, so that what has just been purged cannot be put back.
        indexed, stored = _indexed(index), _stored(database, project_id)
        for (kind, ref), version in indexed.items():
            if (kind, ref) not in stored or stored[kind, ref].version != version:
                items.remove(index, kind, [ref])
        items.add(index, (_item(known) for key, known in stored.items() if indexed.get(key) != known.version))


def _indexed(index: Index) -> dict[tuple[Kind, str], str]:
    return {(kind, ref): version for kind in KINDS for ref, version in items.versions(index, kind).items()}


def _stored(database: Database, project_id: int) -> dict[tuple[Kind, str], _Known]:
    return {(known.kind, known.ref): known for known in _read(database, project_id)}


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
