"""The projects and sessions of which nothing is to be recorded."""

from sqlalchemy import bindparam, delete, insert, select

from longthread.store.database import Database
from longthread.store.packing import storable
from longthread.store.schema import sessions
from longthread.store.schema.imports import unrecorded
from longthread.store.sessions import renew_sessions

_IS_OFF = select(unrecorded.c.hint).where(
    unrecorded.c.project_id == bindparam("project"),
    (unrecorded.c.hint == "") | (unrecorded.c.hint == bindparam("hint")) | (unrecorded.c.hint == bindparam("parent")),
)


def is_recorded(database: Database, project_id: int, hint: str = "") -> bool:
    """With no hint it asks about the project. A subagent, named `SESSION/AGENT`, goes with its session."""
    hint = storable(hint)
    with database.read() as connection:
        wanted = {"project": project_id, "hint": hint, "parent": hint.partition("/")[0]}
        return connection.execute(_IS_OFF, wanted).first() is None


def set_recorded(database: Database, project_id: int, hint: str = "", *, recorded: bool) -> None:
    """With no hint it switches the project. It holds from the next request, in running daemons too."""
    row = {"project_id": project_id, "hint": storable(hint)}
    with database.write("unrecorded") as connection:
        connection.execute(delete(unrecorded).filter_by(**row))
        if not recorded:
            connection.execute(insert(unrecorded), row)
            named = sessions.c.hint.startswith(storable(hint), autoescape=True)
            renew_sessions(connection, (sessions.c.project_id == project_id) & named)
