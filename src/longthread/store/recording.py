"""The projects and sessions of which nothing is to be recorded."""

from collections.abc import Sequence

from sqlalchemy import bindparam, delete, insert, select

from longthread.store.database import Database
from longthread.store.packing import storable
from longthread.store.schema import sessions
from longthread.store.schema.imports import unrecorded
from longthread.store.sessions import Session, list_sessions, renew_sessions

_IS_OFF = select(unrecorded.c.hint).where(
    unrecorded.c.project_id == bindparam("project"),
    (unrecorded.c.hint == "") | (unrecorded.c.hint == bindparam("hint")) | (unrecorded.c.hint == bindparam("parent")),
)


def is_recorded(database: Database, project_id: int, hint: str = "") -> bool:
    """Whether a session is recorded, or with no hint the project. A subagent (`SESSION/AGENT`) follows its session."""
    hint = storable(hint)
    with database.read() as connection:
        wanted = {"project": project_id, "hint": hint, "parent": hint.partition("/")[0]}
        return connection.execute(_IS_OFF, wanted).first() is None


def set_recorded(database: Database, project_id: int, hint: str = "", *, recorded: bool) -> None:
    """Switch recording for a session, or with no hint for the project. Running daemons obey at the next request."""
    row = {"project_id": project_id, "hint": storable(hint)}
    with database.write("unrecorded") as connection:
        connection.execute(delete(unrecorded).filter_by(**row))
        if not recorded:
            connection.execute(insert(unrecorded), row)
            named = sessions.c.hint.startswith(storable(hint), autoescape=True)
            renew_sessions(connection, (sessions.c.project_id == project_id) & named)


def unrecorded_hints(database: Database, project_id: int) -> set[str]:
    """The sessions that are switched off one by one. The store need not hold them."""
    with database.read() as connection:
        return set(connection.scalars(select(unrecorded.c.hint).filter_by(project_id=project_id))) - {""}


def keep_out(database: Database, doomed: Sequence[Session]) -> list[Session]:
    """Stop recording sessions that are about to be forgotten, or their agents' next requests would store them again.

    Gives those for which that cannot be done: their name is missing, or serves other conversations, as a script's may.
    """
    ids = {session.id for session in doomed}
    in_use = {(each.project_id, each.hint) for each in list_sessions(database, None) if each.id not in ids}
    left = [each for each in doomed if not each.hint or each.role == "script" or (each.project_id, each.hint) in in_use]
    names = {(each.project_id, each.hint) for each in doomed} - {(each.project_id, each.hint) for each in left}
    with database.write("unrecorded") as connection:
        for project_id, hint in names:
            parent, slash, _ = hint.partition("/")
            if not (slash and (project_id, parent) in names):
                connection.execute(delete(unrecorded).filter_by(project_id=project_id, hint=hint))
                connection.execute(insert(unrecorded).values(project_id=project_id, hint=hint))
    return left
