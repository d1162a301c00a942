"""Notes for later. One with a condition waits until that is found to hold."""

import time
from dataclasses import dataclass

from sqlalchemy import Connection, bindparam, insert, select, update

from longthread.store.database import Database
from longthread.store.packing import storable
from longthread.store.schema.memory import notes

_OPEN = select(notes).filter_by(project_id=bindparam("project"), closed_at=None).order_by(notes.c.id)


@dataclass(frozen=True)
class Note:
    id: int
    project_id: int
    session_id: str | None
    text: str
    condition: str
    created_at: float
    checked_at: float | None
    met_at: float | None
    evidence: str
    closed_at: float | None

    @property
    def due(self) -> bool:
        return not self.condition or self.met_at is not None


def save_note(database: Database, project_id: int, session_id: str | None, text: str, condition: str) -> Note:
    """Add a note, or return an open one that has the same text."""
    values = {"project_id": project_id, "text": text, "condition": condition, "closed_at": None}
    new = insert(notes).values(**values, session_id=session_id, created_at=time.time(), evidence="")
    with database.write("notes", project_id) as connection:
        same = connection.execute(select(notes).filter_by(**values)).first()
        return Note(*(same or connection.execute(new.returning(notes)).one()))


def list_open_notes(database: Database, project_id: int) -> list[Note]:
    """Oldest first."""
    with database.read() as connection:
        return [Note(*row) for row in connection.execute(_OPEN, {"project": project_id})]


def list_closed_notes(database: Database, project_id: int) -> list[Note]:
    """The one that was closed last first."""
    closed = select(notes).filter_by(project_id=project_id).where(notes.c.closed_at.is_not(None))
    with database.read() as connection:
        return [Note(*row) for row in connection.execute(closed.order_by(notes.c.closed_at.desc()))]


def reword_note(database: Database, note: Note, text: str, condition: str) -> bool:
    """False if its words have changed meanwhile. A new condition has yet to be checked."""
    unchecked = {} if condition == note.condition else {"checked_at": None, "met_at": None, "evidence": ""}
    as_seen = update(notes).filter_by(id=note.id, text=note.text, condition=note.condition)
    with database.write("notes", note.project_id) as connection:
        return bool(connection.execute(as_seen.values(text=text, condition=condition, **unchecked)).rowcount)


def record_check(connection: Connection, note_id: int, *, met: bool, evidence: str) -> bool:
    """False if the note is no longer open."""
    now = time.time()
    values = {"checked_at": now, "met_at": now if met else None, "evidence": storable(evidence)}
    return bool(connection.execute(update(notes).filter_by(id=note_id, closed_at=None).values(values)).rowcount)


def mark_closed(database: Database, note_id: int) -> None:
    with database.write() as connection:
        connection.execute(update(notes).filter_by(id=note_id).values(closed_at=time.time()))


def mark_open(database: Database, note_id: int) -> None:
    with database.write() as connection:
        connection.execute(update(notes).filter_by(id=note_id).values(closed_at=None))
