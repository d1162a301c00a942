"""How far a session has got in the store. The daemon asks before every request, so it is one statement."""

from typing import NamedTuple

from sqlalchemy import Column, ScalarSelect, bindparam, func, select

from longthread.store.database import Database
from longthread.store.schema import folds, messages, sessions


class Progress(NamedTuple):
    epoch: int
    revision: int
    tip: int
    newest_ref: int
    newest_fold: int


def _highest(column: Column[int]) -> ScalarSelect[int]:
    in_session = column.table.c.session_id == bindparam("session")
    return select(func.coalesce(func.max(column), 0)).where(in_session).scalar_subquery()


_PROGRESS = select(
    sessions.c.epoch, sessions.c.revision, sessions.c.tip, _highest(messages.c.ref), _highest(folds.c.number)
).where(sessions.c.id == bindparam("session"))


def progress(database: Database, session_id: str) -> Progress | None:
    """How far the session has got, or None if it is gone."""
    with database.read() as connection:
        row = connection.execute(_PROGRESS, {"session": session_id}).first()
    return Progress(*row) if row else None
