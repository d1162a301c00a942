"""The last view that each session's provider accepted."""

from collections.abc import Callable
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, insert, select, update

from longthread.store.database import Database
from longthread.store.packing import pack, unpack
from longthread.store.schema import views

_UPDATE = update(views).where(views.c.session_id == bindparam("session"))


class StoredView(NamedTuple):
    dialect: str
    json: bytes  # the request body, with only the model, prompt, tools and messages


def view_writer(session_id: str, view: StoredView) -> Callable[[Connection], None]:
    """The view is compressed now, so that the transaction which takes it stays short."""
    values = {"dialect": view.dialect, "body": pack(view.json)}

    def write(connection: Connection) -> None:
        if not connection.execute(_UPDATE, {"session": session_id, **values}).rowcount:
            connection.execute(insert(views), {"session_id": session_id, **values})

    return write


def last_view(database: Database, session_id: str) -> StoredView | None:
    with database.read() as connection:
        row = connection.execute(select(views).where(views.c.session_id == session_id)).first()
    return StoredView(row.dialect, unpack(row.body)) if row else None
