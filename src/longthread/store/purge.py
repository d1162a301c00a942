"""Deleting sessions with all that rests on them, and getting their text out of the files."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

from msgspec.structs import replace
from sqlalchemy import Boolean, ColumnElement, Connection, Table, column, delete, exists, func, insert, select, update
from sqlalchemy.exc import OperationalError

from longthread.store import memories
from longthread.store.database import Database
from longthread.store.memories import Memory
from longthread.store.packing import unpack_value
from longthread.store.schema import blocks, checkouts, folds, messages, projects, sessions, summaries
from longthread.store.schema.dreams import dream_changes, dream_marks, dream_tasks
from longthread.store.schema.imports import forgotten, unrecorded
from longthread.store.schema.memory import memories as memory_rows
from longthread.store.schema.memory import memory_changes, notes, project_marks
from longthread.store.schema.runs import runs
from longthread.store.schema.team import change_reasons
from longthread.store.schema.work import jobs
from longthread.store.sessions import Session, list_sessions
from longthread.store.sql import is_postgres, lift_timeouts

_COUNTED = (messages, folds, blocks, summaries, notes)
_COMMON = column("common", Boolean)
_FORGOTTEN = "its source was forgotten"


@dataclass
class Removed:
    sessions: int = 0
    messages: int = 0
    folds: int = 0
    blocks: int = 0
    summaries: int = 0
    memories: int = 0
    notes: int = 0
    texts: set[str] = field(default_factory=set)  # every wording of those memories and notes


def related_sessions(database: Database, session: Session) -> list[Session]:
    """Its forks, its parent and its subagents, which hold copies of its messages or of words from them."""
    theirs, ours = messages.alias(), select(messages.c.identity).filter_by(session_id=session.id, reply=True)
    shares_a_reply = exists().where(theirs.c.session_id == sessions.c.id, theirs.c.identity.in_(ours))
    related = (sessions.c.forked_from == session.id) | ((sessions.c.root == session.root) & shares_a_reply)
    if session.hint:
        related |= (sessions.c.hint == session.hint) | sessions.c.hint.startswith(f"{session.hint}/", autoescape=True)
    query = select(sessions).where(sessions.c.project_id == session.project_id, sessions.c.id != session.id, related)
    with database.read() as connection:
        return [Session(*row) for row in connection.execute(query.order_by(sessions.c.created_at))]


def descendants(database: Database, session: Session) -> list[Session]:
    """Its forks and subagents, and theirs. They began as copies of its messages, or of words from them."""
    found, others = [session], [each for each in list_sessions(database, None) if each.id != session.id]
    for parent in found:  # it grows
        below = f"{parent.hint}/" if parent.hint else None
        children = [each for each in others if each.forked_from == parent.id or (below and each.hint.startswith(below))]
        found += children
        others = [each for each in others if each not in children]
    return found[1:]


def purge_sessions(database: Database, session_ids: Collection[str]) -> Removed:
    with _deleting(database) as connection:
        return _purge(connection, sessions.c.id.in_(session_ids))


def purge_memories(database: Database, doomed: Sequence[Memory]) -> Removed:
    """Erase memories, leaving tombstones. Archived or deleted duplicates in the project are erased too."""
    removed = Removed(memories=len(doomed))
    with _deleting(database) as connection:
        for memory in doomed:
            memories.hold(connection, memory.project_id)
            twins = memories.find_duplicates(connection, memory.project_id, memory.fingerprint)
            others = (each for each in twins if each.status != "active" and each.project_id == memory.project_id)
            for each in memory, *(twin for twin in others if all(twin.id != other.id for other in doomed)):
                removed.texts |= _texts(_states(connection, [each]))
                memories.erase(connection, each, memories.Cause("user"))
    return removed


def fingerprints_of(database: Database, found: Iterable[Memory]) -> set[str]:
    """The fingerprints of every wording that these memories have had. A backup may use other ids for them."""
    with database.read() as connection:
        return {state.fingerprint for state in _states(connection, found)}


def purge_wordings(database: Database, fingerprints: Collection[str]) -> Removed:
    with database.read() as connection:
        rows = connection.execute(select(memory_rows.c.id, memory_rows.c.fingerprint)).all()
        found = [memories.find_memory(connection, row.id) for row in rows if row.fingerprint in fingerprints]
    return purge_memories(database, list(filter(None, found)))


def project_with_key(database: Database, key: str) -> int | None:
    with database.read() as connection:
        project_id: int | None = connection.scalar(select(projects.c.id).filter_by(key=key))
    return project_id


def purge_project(database: Database, project_id: int) -> Removed:
    with _deleting(database) as connection:
        removed = _purge(connection, sessions.c.project_id == project_id)
        removed.notes += _count(connection, notes, notes.c.project_id == project_id)
        alive = (memory_rows.c.project_id == project_id) & (memory_rows.c.status != "deleted")
        if database.is_team:
            alive &= ~_COMMON
        removed.memories += _count(connection, memory_rows, alive)
        removed.texts.update(connection.scalars(select(memory_rows.c.text).where(alive)))
        (_leave_project if database.is_team else _empty_project)(connection, project_id)
    return removed


def expire_session(database: Database, session: Session) -> bool:
    """Delete a session but keep its memories and notes. False if it has been used since it was read."""
    unused = (sessions.c.id == session.id) & (sessions.c.updated_at == session.updated_at)
    with _deleting(database) as connection:
        if not connection.execute(select(sessions.c.id).where(unused).with_for_update()).first():
            return False
        connection.execute(update(notes).where(notes.c.session_id == session.id).values(session_id=None))
        _delete_sessions(connection, unused)
    return True


def scrub(database: Database) -> bool:
    """False if deleted text may be left in the files, because the store is busy or its disk is full.

    `secure_delete` wipes only what is deleted now. Copies that earlier writes left in free space need the rebuild.
    A team's files are its administrator's to scrub.
    """
    if database.is_team:
        return True
    with database.read() as connection:
        try:
            connection.exec_driver_sql("VACUUM")
            rebuilt = True
        except OperationalError:
            rebuilt = False
        busy = connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").one()[0]
    return rebuilt and not busy


@contextmanager
def _deleting(database: Database) -> Iterator[Connection]:
    with database.write("forgotten") as connection:
        if database.is_team:
            lift_timeouts(connection)
        else:
            connection.exec_driver_sql("PRAGMA secure_delete = ON")
        yield connection


def _purge(connection: Connection, which: ColumnElement[bool]) -> Removed:
    ids = select(sessions.c.id).where(which)
    memories.hold(connection, connection.scalar(select(sessions.c.project_id).where(which).limit(1)))
    doomed = set(connection.scalars(ids.with_for_update()))
    counts = {table.name: _count(connection, table, table.c.session_id.in_(ids)) for table in _COUNTED}
    removed = Removed(sessions=len(doomed), texts=set(), **counts)
    removed.texts.update(connection.scalars(select(notes.c.text).where(notes.c.session_id.in_(ids))))
    _purge_memories(connection, doomed, removed)
    _delete_sessions(connection, which)
    return removed


def _delete_sessions(connection: Connection, which: ColumnElement[bool]) -> None:
    ids = select(sessions.c.id).where(which)
    unlisted = sessions.c.hint != "", sessions.c.hint.not_in(select(forgotten.c.hint))
    connection.execute(
        insert(forgotten).from_select(["hint"], select(sessions.c.hint).where(which, *unlisted).distinct())
    )
    connection.execute(delete(jobs).where(jobs.c.subject.in_(ids)))
    _purge_reasons(connection, which)
    connection.execute(delete(sessions).where(which))  # the rest goes by its foreign keys


def _empty_project(connection: Connection, project_id: int) -> None:
    """Delete a project by cascade, then restore what identifies it, so that base URLs go on working."""
    keys = projects.c.id, checkouts.c.project_id, project_marks.c.project_id, unrecorded.c.project_id
    kept = {key.table: connection.execute(select(key.table).where(key == project_id)).all() for key in keys}
    connection.execute(delete(projects).where(projects.c.id == project_id))
    for table, rows in kept.items():
        for row in rows:
            connection.execute(insert(table).values(row._asdict()))


def _leave_project(connection: Connection, project_id: int) -> None:
    """Delete the member's own rows. Shared memories stay, unless they came from the deleted sessions."""
    connection.execute(delete(memory_rows).where(memory_rows.c.project_id == project_id, ~_COMMON))
    for table in (notes, runs, dream_tasks, dream_marks, dream_changes):
        connection.execute(delete(table).where(table.c.project_id == project_id))


def _purge_memories(connection: Connection, doomed: Collection[str], removed: Removed) -> None:
    """A memory that has another source, or that was first written without one, only loses these sources."""
    for memory_id, packed in connection.execute(select(memory_rows.c.id, memory_rows.c.sources)).all():
        sources = unpack_value(packed, tuple[memories.Source, ...])
        others = tuple(source for source in sources if source.session not in doomed)
        if others == sources or not (memory := memories.find_memory(connection, memory_id)):
            continue
        history = memories.list_changes(connection, memory_id=memory_id)
        if others or (history and not history[0].after.sources) or memories.is_anothers(connection, memory):
            memories.write(
                connection, replace(memory, sources=others), memories.Cause("user", "a source was forgotten")
            )
        else:
            removed.texts |= _texts(_states(connection, [memory]))
            removed.memories += memory.status != "deleted"
            connection.execute(delete(memory_rows).where(memory_rows.c.id == memory_id))


def _states(connection: Connection, found: Iterable[Memory]) -> Iterator[Memory]:
    for memory in found:
        yield memory
        for change in memories.list_changes(connection, memory_id=memory.id):
            yield from filter(None, (change.before, change.after))


def _texts(states: Iterable[Memory]) -> set[str]:
    return {state.text for state in states if state.text}


def _purge_reasons(connection: Connection, which: ColumnElement[bool]) -> None:
    """Where the dreamer's record of a change draws on a session's words, it names the session."""
    quotes_one = exists().where(which, memory_changes.c.reason.contains(sessions.c.id))
    connection.execute(update(memory_changes).where(quotes_one).values(reason=_FORGOTTEN))
    if is_postgres(connection):
        quotes_one = exists().where(which, change_reasons.c.reason.contains(sessions.c.id))
        connection.execute(update(change_reasons).where(quotes_one).values(reason=_FORGOTTEN))
    connection.execute(delete(dream_changes).where(exists().where(which, dream_changes.c.what.contains(sessions.c.id))))


def _count(connection: Connection, table: Table, which: ColumnElement[bool]) -> int:
    return connection.execute(select(func.count()).select_from(table).where(which)).scalar_one()
