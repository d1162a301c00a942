"""Each session's recap, which the worker keeps up to date."""

from sqlalchemy import bindparam, select

from longthread.core.folding.recap import Recap
from longthread.store.database import Database
from longthread.store.packing import pack_value, unpack_value
from longthread.store.schema import sessions
from longthread.store.schema.work import recaps
from longthread.store.sql import put

_LOAD = select(recaps.c.body).where(recaps.c.session_id == bindparam("session"))


def load_recap(database: Database, session_id: str) -> Recap:
    with database.read() as connection:
        body = connection.scalar(_LOAD, {"session": session_id})
    return unpack_value(body, Recap) if body else Recap()


def save_recap(database: Database, session_id: str, recap: Recap) -> None:
    with database.write(sync=False) as connection:
        if connection.scalar(select(sessions.c.id).filter_by(id=session_id)):  # it may have been forgotten meanwhile
            put(connection, recaps, {"session_id": session_id}, {"body": pack_value(recap)})
