"""The last view that each session's provider accepted."""

from typing import NamedTuple

from sqlalchemy import delete, insert, select

from longthread.store.database import Database
from longthread.store.packing import pack, unpack
from longthread.store.schema import views


class StoredView(NamedTuple):
    dialect: str
    json: bytes  # the request body, with only the model, prompt, tools and messages


def save_view(database: Database, session_id: str, view: StoredView) -> None:
    body = pack(view.json)
    with database.write() as connection:
        connection.execute(delete(views).where(views.c.session_id == session_id))
        connection.execute(insert(views), {"session_id": session_id, "dialect": view.dialect, "body": body})


def last_view(database: Database, session_id: str) -> StoredView | None:
    with database.read() as connection:
        row = connection.execute(select(views).where(views.c.session_id == session_id)).first()
    return StoredView(row.dialect, unpack(row.body)) if row else None
