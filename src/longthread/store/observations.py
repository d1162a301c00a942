"""The user's habits and questions, as the historian noticed them. The dreamer looks for those that recur."""

import time
from typing import Literal, NamedTuple

from sqlalchemy import Connection, insert, select

from longthread.store.database import Database
from longthread.store.packing import storable
from longthread.store.schema import sessions
from longthread.store.schema.historian import observations

Kind = Literal["habit", "question"]


class Observation(NamedTuple):
    id: int
    kind: Kind
    session: str
    ref: int  # a message in the user's own words
    text: str
    created_at: float


def add_observation(connection: Connection, kind: Kind, session_id: str, ref: int, text: str) -> None:
    """Within a `Database.write()`. Adding the same one again does nothing."""
    row = {"kind": kind, "session_id": session_id, "ref": ref, "text": storable(text)}
    if not connection.scalar(select(observations.c.id).filter_by(**row)):
        connection.execute(insert(observations).values(created_at=time.time(), **row))


def list_observations(database: Database, kind: Kind, project_id: int | None = None) -> list[Observation]:
    """Oldest first, of one project or of all."""
    query = select(observations).where(observations.c.kind == kind).order_by(observations.c.id)
    if project_id is not None:
        query = query.join(sessions).where(sessions.c.project_id == project_id)
    with database.read() as connection:
        return [Observation(*row) for row in connection.execute(query)]
