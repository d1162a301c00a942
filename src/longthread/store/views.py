"""The last view that each session's provider accepted."""

from typing import NamedTuple

from sqlalchemy import select

from longthread.store.database import Database
from longthread.store.packing import pack, unpack
from longthread.store.schema import views
from longthread.store.sql import put


class StoredView(NamedTuple):
    dialect: str
    json: bytes  # the request body, with only the model, prompt, tools and messages


def save_view(database: Database, session_id: str, view: StoredView) -> None:
    values = {"dialect": view.dialect, "body": pack(view.json)}
    with database.write(sync=False) as connection:
        put(connection, views, {"session_id": session_id}, values)


def last_view(database: Database, session_id: str) -> StoredView | None:
    with database.read() as connection:
        row = connection.execute(select(views).where(views.c.session_id == session_id)).first()
    return StoredView(row.dialect, unpack(row.body)) if row else None
