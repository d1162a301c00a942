"""Imported sessions. The daemon gives out refs in memory, so a session that it has served is never added to."""

from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, delete, exists, func, insert, select, update

from longthread.store.database import Database
from longthread.store.journal import NewMessage
from longthread.store.packing import pack_message, storable
from longthread.store.schema import messages, requests, sessions
from longthread.store.schema.imports import forgotten, imports
from longthread.store.sessions import Session

_BATCH_ROWS, _BATCH_BYTES = 200, 2 << 20  # in one transaction, for which a running daemon may have to wait


class Known(NamedTuple):
    """A stored session that carries an agent's id for it."""

    session_id: str
    version: str | None
    served: bool
    role: str
    root: int


class ServedMeanwhile(Exception):
    """The daemon served the session, or it was forgotten, while it was being imported."""


def find_known(database: Database, hint: str) -> list[Known]:
    columns = sessions.c.id, imports.c.version, _served(), sessions.c.role, sessions.c.root
    query = select(*columns).outerjoin(imports).where(sessions.c.hint == storable(hint))
    with database.read() as connection:
        return [Known(*row) for row in connection.execute(query)]


def is_forgotten(database: Database, hint: str) -> bool:
    with database.read() as connection:
        return bool(connection.scalar(select(exists().where(forgotten.c.hint == storable(hint)))))


def create_imported(database: Database, session: Session) -> None:
    texts = {"hint": storable(session.hint), "title": storable(session.title)}
    with database.write() as connection:
        connection.execute(insert(sessions).values(vars(session) | texts | {"recency": session.updated_at}))
        connection.execute(insert(imports).values(session_id=session.id, version="", newest=0))
        connection.execute(delete(forgotten).where(forgotten.c.hint == texts["hint"]))


def classify(database: Database, session_id: str, role: str, exposure: int) -> None:
    """Give a session the role and exposure that its transcript shows, unless the daemon has recorded its own."""
    with database.write() as connection:
        unclassified = [] if _is_untouched(connection, session_id) else [sessions.c.role == "unknown"]
        # A new epoch makes a daemon that holds the session notice when it next goes to a local model.
        values = {"role": role, "least_exposure": int(exposure), "epoch": sessions.c.epoch + 1}
        connection.execute(update(sessions).where(sessions.c.id == session_id, *unclassified).values(values))


def append_imported(database: Database, session_id: str, new: Sequence[NewMessage]) -> None:
    """Each batch stands alone, so an import that was cut off goes on from where it was."""
    rows: list[dict[str, object]] = []
    size = 0
    for message in new:
        node, dialect, time, body = message.node, message.dialect, message.created_at, pack_message(message.json)
        rows.append({"session_id": session_id, **node._asdict(), "dialect": dialect, "created_at": time, "body": body})
        size += len(body)
        if len(rows) == _BATCH_ROWS or size > _BATCH_BYTES or message is new[-1]:
            _append_batch(database, session_id, rows, message)
            rows, size = [], 0


def finish_import(database: Database, session_id: str, version: str, tip: int) -> None:
    with database.write() as connection:
        if _is_untouched(connection, session_id):
            connection.execute(update(imports).where(imports.c.session_id == session_id).values(version=version))
            # The messages stored last may be those of an old branch.
            latest = select(func.max(messages.c.created_at)).filter_by(session_id=session_id).scalar_subquery()
            connection.execute(
                update(sessions).filter_by(id=session_id).values(tip=tip, updated_at=latest, recency=latest)
            )


def _append_batch(database: Database, session_id: str, rows: list[dict[str, object]], last: NewMessage) -> None:
    # A new revision makes a daemon that holds the session look at the store again.
    times = dict.fromkeys(("updated_at", "recency"), last.created_at)
    touch = {"tip": last.node.ref, "revision": sessions.c.revision + 1, **times}
    with database.write() as connection:
        if not _is_untouched(connection, session_id):
            raise ServedMeanwhile
        connection.execute(insert(messages), rows)
        connection.execute(update(imports).where(imports.c.session_id == session_id).values(newest=last.node.ref))
        connection.execute(update(sessions).where(sessions.c.id == session_id).values(touch))


def _is_untouched(connection: Connection, session_id: str) -> bool:
    # A daemon that adds to the session changes this row, and so has either finished or waits.
    connection.execute(select(sessions.c.id).filter_by(id=session_id).with_for_update())
    query = select(sessions.c.id).outerjoin(imports).where(sessions.c.id == session_id, ~_served())
    return connection.scalar(query) is not None


def _served() -> ColumnElement[bool]:
    newest = select(func.max(messages.c.ref)).where(messages.c.session_id == sessions.c.id).scalar_subquery()
    return (
        imports.c.session_id.is_(None)
        | exists().where(requests.c.session_id == sessions.c.id)
        | (func.coalesce(newest, 0) > imports.c.newest)
    )
