"""Projects, and the folders in which each one is checked out."""

import hashlib
import os
import secrets
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

from sqlalchemy import ColumnElement, Connection, Text, cast, delete, exists, func, insert, select
from sqlalchemy.dialects.postgresql import ARRAY
from sqlalchemy.exc import DBAPIError

from longthread.store.database import Database
from longthread.store.packing import storable
from longthread.store.project_identity import Identity, commit_marks, identify
from longthread.store.schema import checkouts, projects
from longthread.store.schema.memory import project_marks
from longthread.store.schema.team import lineages
from longthread.store.sql import is_postgres

UNKNOWN = "unknown"  # the key of a project and the id of its one checkout
_UNKNOWN_NAME = "(unknown folder)"
_ITS_MARKS = project_marks.c.project_id == projects.c.id


@dataclass(frozen=True)
class Checkout:
    """A folder in which an agent runs. Its id is part of the base URL."""

    id: str
    project_id: int
    path: str

    @property
    def is_unknown(self) -> bool:
        return self.id == UNKNOWN


NOWHERE = Checkout(UNKNOWN, 0, "")  # for when the store fails; no project has this id


def find_checkout(database: Database, checkout_id: str) -> Checkout | None:
    with database.read() as connection:
        row = connection.execute(select(checkouts).where(checkouts.c.id == checkout_id)).first()
    return Checkout(*row) if row else None


def checkout_at(database: Database, path: str) -> Checkout | None:
    """By the path that a session has stored. The folder need not exist any more."""
    with database.read() as connection:
        row = connection.execute(select(checkouts).where(checkouts.c.path == path)).first()
    return Checkout(*row) if row else None


def checkout_of(project_id: int, directory: str) -> Checkout:
    """A session's, from what the session has stored."""
    return Checkout(_checkout_id(directory) if directory else UNKNOWN, project_id, directory)


def within_sight(database: Database, checkout: Checkout) -> Checkout:
    """On a team's server it has no path: a member chose that, and it must not lead to the server's own files."""
    return checkout if database.sees_code else replace(checkout, path="")


def checkout_here(database: Database, project_id: int, directory: str) -> Checkout | None:
    """Where this process can read a session's code. In a team, its own folder may be on another machine."""
    own = checkout_of(project_id, directory)
    if not database.is_team:
        return own
    return next((each for each in _here(database, [own, *_checkouts(database)]) if each.project_id == project_id), None)


def projects_here(database: Database) -> set[int]:
    """Those of which this process can read a checkout."""
    return {checkout.project_id for checkout in _here(database, _checkouts(database))}


def _checkouts(database: Database) -> list[Checkout]:
    with database.read() as connection:
        return [Checkout(*row) for row in connection.execute(select(checkouts))]


def _here(database: Database, candidates: Sequence[Checkout]) -> list[Checkout]:
    return [each for each in candidates if database.sees_code and os.path.isdir(each.path)]  # noqa: PTH112


def unknown_checkout(database: Database) -> Checkout:
    """Where sessions go whose folder we could not learn. Its path is empty."""
    if known := find_checkout(database, UNKNOWN):
        return known
    new = insert(projects).values(key=UNKNOWN, name=_UNKNOWN_NAME).returning(projects.c.id)
    with database.write("projects") as connection:
        if is_postgres(connection):
            return _save(connection, Checkout(UNKNOWN, team_project(connection, [UNKNOWN], _UNKNOWN_NAME), ""))
        project_id = connection.scalar(select(projects.c.id).where(projects.c.key == UNKNOWN))
        return _save(connection, Checkout(UNKNOWN, project_id or connection.execute(new).scalar_one(), ""))


def is_unknown_project(database: Database, project_id: int) -> bool:
    """Its sessions come from anywhere. So it must get no memory, and they must not see each other."""
    with database.read() as connection:
        return bool(connection.scalar(select(projects.c.key == UNKNOWN).where(projects.c.id == project_id)))


def register_checkout(database: Database, directory: Path) -> Checkout:
    """Work out the directory's project, and note the marks by which its clones and moves will be known."""
    directory = directory.resolve()
    identity, checkout_id = identify(directory), _checkout_id(str(directory))
    with database.read() as connection:
        project_id = _recognise(connection, identity)
        marked = project_id and _marks_of(connection, project_id).issuperset(_marks(identity))
    known = find_checkout(database, checkout_id)
    if known and known.project_id != project_id:
        known = None
    if known and marked:
        return known
    try:
        with database.write("projects") as connection:
            project_id = project_id or _recognise(connection, identity) or _new_project(connection, identity)
            _mark(connection, project_id, identity)
            return _save(connection, Checkout(checkout_id, project_id, storable(str(directory))))
    except DBAPIError:
        if known:  # so that commands can read a store that cannot be written
            return known
        raise


def team_project(connection: Connection, lineage: Sequence[str], name: str, known: int | None = None) -> int:
    """The project that the team knows by these marks, or a new one. Joining it shares nothing: that takes a grant."""
    marks = cast(list(map(storable, lineage)), ARRAY(Text))
    return int(connection.execute(select(func.longthread_project(marks, storable(name), known))).scalar_one())


def _granted(connection: Connection, identity: Identity) -> int | None:
    """It outranks a project of the member's own, which they may have begun before the team knew the repository."""
    if not is_postgres(connection):
        return None
    query = select(lineages.c.project_id).where(lineages.c.mark.in_([*map(storable, identity.lineage)]))
    return next(iter(connection.scalars(query.order_by(lineages.c.mark)).all()), None)


def _recognise(connection: Connection, identity: Identity) -> int | None:
    """A path alone proves little: the folder may have been removed, and another put in its place."""
    if granted := _granted(connection, identity):
        return granted
    places = list(map(storable, identity.places))
    here = _marked(connection, places)
    commits = {project_id: commit_marks(_marks_of(connection, project_id)) for project_id in here}
    # A store from before there were marks has only the path, as the project's key.
    unmarked = select(projects.c.id).where(projects.c.key.in_(places), ~exists().where(_ITS_MARKS))
    candidates = chain(
        (project_id for project_id in here if identity.unreadable or identity.holds_any(commits[project_id])),
        _marked(connection, [*identity.lineage, *identity.traces]),
        (project_id for project_id in here if not commits[project_id]),
        connection.scalars(unmarked).all(),
    )
    return next(candidates, None)


def _new_project(connection: Connection, identity: Identity) -> int:
    if is_postgres(connection):
        return team_project(connection, identity.lineage, identity.name)
    new = insert(projects).values(key=secrets.token_hex(8), name=storable(identity.name))
    return int(connection.execute(new.returning(projects.c.id)).scalar_one())


def _mark(connection: Connection, project_id: int, identity: Identity) -> None:
    """A place passes to whatever is there now. A commit or an origin stays with the project that had it first."""
    stale: ColumnElement[bool] = project_marks.c.mark.in_([*map(storable, identity.places), *identity.traces])
    if identity.traces and not commit_marks(_marks_of(connection, project_id)):
        stale |= project_marks.c.project_id == project_id  # with no commit there are no clones, so it has moved
    if _granted(connection, identity):
        stale |= project_marks.c.mark.in_([*map(storable, identity.lineage)])
    elif is_postgres(connection) and identity.lineage:  # it may have had none when it was first seen
        team_project(connection, identity.lineage, identity.name, project_id)
    connection.execute(delete(project_marks).where(stale))
    for mark in _marks(identity):
        if not _marked(connection, [mark]):
            connection.execute(insert(project_marks).values(mark=mark, project_id=project_id))


def _marks(identity: Identity) -> list[str]:
    return [storable(mark) for mark in (*identity.places, *identity.lineage, *identity.traces)]


def _marks_of(connection: Connection, project_id: int) -> set[str]:
    return set(connection.scalars(select(project_marks.c.mark).where(project_marks.c.project_id == project_id)))


def _marked(connection: Connection, marks: Sequence[str]) -> list[int]:
    """The projects that have these marks, in the order of the marks."""
    marks = list(map(storable, marks))
    rows = connection.execute(select(project_marks).where(project_marks.c.mark.in_(marks)))
    return [row.project_id for row in sorted(rows, key=lambda row: marks.index(row.mark))]


def _checkout_id(path: str) -> str:
    return hashlib.sha256(os.fsencode(path)).hexdigest()[:12]


def _save(connection: Connection, checkout: Checkout) -> Checkout:
    connection.execute(delete(checkouts).where(checkouts.c.id == checkout.id))
    connection.execute(insert(checkouts).values(vars(checkout)))
    return checkout
