"""Sessions: finding, listing and forking them."""

import secrets
from collections.abc import Collection
from dataclasses import dataclass, replace

from sqlalchemy import ColumnElement, Connection, Table, insert, literal, select, update

from longthread.core.exposure import Exposure
from longthread.errors import UserError
from longthread.store.database import Database
from longthread.store.journal import batches
from longthread.store.packing import storable
from longthread.store.private_parts import remove_private_parts
from longthread.store.schema import blocks, folds, messages, sessions, summaries, wishes


@dataclass(frozen=True)
class Session:
    id: str
    project_id: int
    directory: str
    hint: str
    root: int
    agent: str
    title: str
    forked_from: str | None
    created_at: float
    updated_at: float
    revision: int = 0
    tip: int = 0
    recency: float = 0
    epoch: int = 0
    role: str = "unknown"
    least_exposure: int = Exposure.LOCAL
    most_exposure: int = Exposure.HOSTED
    handed_over_at: int = 0
    own_root: int = 0


@dataclass(frozen=True)
class Inheritance:
    """What a fork copies from its parent, under the same refs."""

    session_id: str
    refs: Collection[int]
    folds: Collection[int]


def new_session_id() -> str:
    return secrets.token_hex(5)


def create_session(database: Database, session: Session, inheritance: Inheritance | None = None) -> Session:
    """Create a session, or return the one that another daemon has just created for the same conversation."""
    key = {"project_id": session.project_id, "root": session.root, "hint": session.hint}
    parent = inheritance.session_id if inheritance else None
    session = replace(session, title=storable(session.title), forked_from=parent, recency=session.updated_at)
    with database.write("session", *key.values(), sync=False) as connection:
        if first := connection.execute(select(sessions).filter_by(**key)).first():
            return Session(*first)
        if parent and (row := connection.execute(select(sessions).filter_by(id=parent)).first()):
            session = replace(session, least_exposure=row.least_exposure, most_exposure=row.most_exposure)
        connection.execute(insert(sessions).values(vars(session)))
        if inheritance:
            _inherit(connection, session.id, inheritance)
        if session.handed_over_at:
            remove_private_parts(connection, session.id)
    return session


def _inherit(connection: Connection, session_id: str, inheritance: Inheritance) -> None:
    def copy(table: Table, wanted: ColumnElement[bool], **changes: ColumnElement[int]) -> None:
        columns = {column.name: column for column in table.c if column.name != "id"}
        values = {**columns, "session_id": literal(session_id), **changes}
        rows = select(*values.values()).where(table.c.session_id == inheritance.session_id, wanted)
        connection.execute(insert(table).from_select(list(values), rows))

    parent_revision = connection.scalar(select(sessions.c.revision).where(sessions.c.id == inheritance.session_id))
    connection.execute(update(sessions).where(sessions.c.id == session_id).values(revision=parent_revision))
    for refs in batches(sorted(inheritance.refs)):
        copy(messages, messages.c.ref.in_(refs))
        copy(blocks, blocks.c.last.in_(refs))
        copy(wishes, wishes.c.at.in_(refs))
        copy(summaries, summaries.c.at.in_(refs))
    for numbers in batches(sorted(inheritance.folds)):
        copy(folds, folds.c.number.in_(numbers), newest=folds.c.at)


def renew_sessions(connection: Connection, which: ColumnElement[bool]) -> None:
    """Make every daemon reload these sessions before their next request."""
    connection.execute(update(sessions).where(which).values(epoch=sessions.c.epoch + 1))


def widen_exposure(database: Database, session_id: str, least: int, most: int) -> None:
    own, column = sessions.c.id == session_id, sessions.c
    with database.write(sync=False) as connection:
        connection.execute(update(sessions).where(own, column.least_exposure > int(least)).values(least_exposure=least))
        connection.execute(update(sessions).where(own, column.most_exposure < int(most)).values(most_exposure=most))
        renew_sessions(connection, own)


def latest_main_sessions(database: Database, project_id: int, exposure: int, limit: int) -> list[Session]:
    """Coding agents' sessions whose every request had at least this exposure, newest first."""
    wanted = sessions.c.project_id == project_id, sessions.c.role == "main", sessions.c.least_exposure >= int(exposure)
    return _select(database, *wanted, limit=limit)


def sessions_opening_with(database: Database, project_id: int, root: int, hint: str | None = None) -> list[Session]:
    """The newest few sessions with this first message, under any hint unless one is given."""
    wanted = [sessions.c.project_id == project_id, sessions.c.root == root]
    return _select(database, *wanted, *([] if hint is None else [sessions.c.hint == hint]), limit=16)


def sessions_named(database: Database, hint: str, project_id: int | None = None) -> list[Session]:
    """Those that the agent calls by this name, newest first."""
    in_project = [] if project_id is None else [sessions.c.project_id == project_id]
    return _select(database, sessions.c.hint == storable(hint), *in_project, limit=16)


def list_sessions(database: Database, project_id: int | None) -> list[Session]:
    """Newest first, of one project or of all."""
    if project_id is None:  # only the clock can compare two projects
        return sorted(_select(database), key=lambda session: session.updated_at, reverse=True)
    return _select(database, sessions.c.project_id == project_id)


def find_session(database: Database, session_id: str) -> Session | None:
    return next(iter(_select(database, sessions.c.id == session_id)), None)


def get_session(database: Database, name: str) -> Session:
    """Find a session by its id, or by a unique prefix of it."""
    found = _select(database, sessions.c.id.startswith(storable(name), autoescape=True), limit=2) if name else []
    if len(found) != 1:
        problem = "More than one session starts with" if found else "There is no session"
        raise UserError(f"{problem} {name[:40]!r}. `longthread sessions --all` lists them.")
    return found[0]


def _select(database: Database, *wanted: ColumnElement[bool], limit: int | None = None) -> list[Session]:
    query = select(sessions).where(*wanted).order_by(sessions.c.recency.desc()).limit(limit)
    with database.read() as connection:
        return [Session(*row) for row in connection.execute(query)]
