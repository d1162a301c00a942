"""Controls and summaries. Each change raises the session's revision, which is how the daemon notices it."""

from collections.abc import Collection, Sequence
from typing import Any

from sqlalchemy import Connection, Table, bindparam, delete, insert, or_, select, update

from longthread.core.folding.controls import Author, Control, ControlKind, Summary
from longthread.core.refs import Span
from longthread.store.database import Database
from longthread.store.packing import pack_value, unpack_value
from longthread.store.schema import sessions, summaries, wishes

_REVISION = select(sessions.c.revision).where(sessions.c.id == bindparam("session"))


def revision(database: Database, session_id: str) -> int | None:
    """The session's revision, or None if the session is gone."""
    with database.read() as connection:
        number: int | None = connection.scalar(_REVISION, {"session": session_id})
    return number


def add_control(
    database: Database, session_id: str, kind: ControlKind, at: int, *, first: int = 0, last: int = 0, text: str = ""
) -> int:
    with database.write() as connection:
        return _add(connection, wishes, session_id, kind=kind, at=at, first=first, last=last, text=pack_value(text))


def remove_controls(database: Database, session_id: str, numbers: Collection[int]) -> None:
    with database.write() as connection:
        connection.execute(delete(wishes).where(wishes.c.session_id == session_id, wishes.c.number.in_(numbers)))
        _revise(connection, session_id)


def list_controls(database: Database, session_id: str) -> list[Control]:
    columns = (wishes.c[name] for name in Control.__struct_fields__)
    query = select(*columns).where(wishes.c.session_id == session_id).order_by(wishes.c.number)
    with database.read() as connection:
        return [Control(*_unpacked(row)) for row in connection.execute(query)]


def add_summary(database: Database, session_id: str, author: Author, at: int, first: int, last: int, text: str) -> int:
    with database.write() as connection:
        return insert_summary(connection, session_id, author, at, Span(first, last), text)


def insert_summary(connection: Connection, session_id: str, author: Author, at: int, span: Span, text: str) -> int:
    return _add(connection, summaries, session_id, author=author, at=at, text=pack_value(text), **span._asdict())


def list_summaries(
    database: Database, session_id: str, *, newer_than: int = 0, or_ending_after: int = 0
) -> list[Summary]:
    columns = (summaries.c[name] for name in Summary.__struct_fields__)
    wanted = or_(summaries.c.number > newer_than, summaries.c.last > or_ending_after)
    query = select(*columns).where(summaries.c.session_id == session_id, wanted).order_by(summaries.c.number)
    with database.read() as connection:
        return [Summary(*_unpacked(row)) for row in connection.execute(query)]


def _unpacked(row: Sequence[Any]) -> list[Any]:
    return [*row[:-1], unpack_value(row[-1], str)]


def _add(connection: Connection, table: Table, session_id: str, **values: Any) -> int:
    number = _revise(connection, session_id)
    connection.execute(insert(table).values(session_id=session_id, number=number, **values))
    return number


def _revise(connection: Connection, session_id: str) -> int:
    change = update(sessions).where(sessions.c.id == session_id).values(revision=sessions.c.revision + 1)
    number: int = connection.execute(change.returning(sessions.c.revision)).scalar_one()
    return number
