"""Projects, and the folders in which each one is checked out."""

import hashlib
import os
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from sqlalchemy import Connection, delete, insert, select
from sqlalchemy.exc import DBAPIError

from longthread.store import project_marks
from longthread.store.database import Database
from longthread.store.packing import storable
from longthread.store.problems import Problem, save_problem
from longthread.store.project_identity import Identity, identify, of_kind
from longthread.store.project_marks import Recognition, team_project
from longthread.store.regrouping import Sides, move_share, take_sides
from longthread.store.schema import checkouts, projects
from longthread.store.sql import is_postgres

UNKNOWN = "unknown"  # the key of a project and the id of its one checkout
_UNKNOWN_NAME = "(unknown folder)"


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
    """The checkout at a path that a session has stored. The folder need not exist any more."""
    with database.read() as connection:
        row = connection.execute(select(checkouts).where(checkouts.c.path == path)).first()
    return Checkout(*row) if row else None


def checkout_of(project_id: int, directory: str) -> Checkout:
    """A session's checkout."""
    return Checkout(_checkout_id(directory) if directory else UNKNOWN, project_id, directory)


def within_sight(database: Database, checkout: Checkout) -> Checkout:
    """The checkout, but with no path on a team's server, where a member's path must not reach the server's files."""
    return checkout if database.sees_code else replace(checkout, path="")


def checkout_here(database: Database, project_id: int, directory: str) -> Checkout | None:
    """Where this process can read a session's code. In a team, its own folder may be on another machine."""
    own = checkout_of(project_id, directory)
    if not database.is_team:
        return own
    return next((each for each in _here(database, [own, *_checkouts(database)]) if each.project_id == project_id), None)


def projects_here(database: Database) -> set[int]:
    """The projects of which this process can read a checkout."""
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
    """Whether this is the project for unknown folders. It gets no memory, and its sessions are kept apart."""
    with database.read() as connection:
        return bool(connection.scalar(select(projects.c.key == UNKNOWN).where(projects.c.id == project_id)))


def register_checkout(database: Database, directory: Path) -> Checkout:
    """Work out the directory's project, and note the marks by which its clones and moves will be known."""
    directory = directory.resolve()
    identity, checkout_id = identify(directory), _checkout_id(str(directory))
    with database.read() as connection:
        found = project_marks.recognise(connection, identity)
        is_marked = found.project and project_marks.is_marked(connection, found.project, identity)
        sides = take_sides(connection, found.leaves, identity.is_clone_of) if found.leaves else None
    known = find_checkout(database, checkout_id)
    if known and known.project_id != found.project:
        known = None
    if known and is_marked and not sides:
        return known
    try:
        with database.write("projects") as connection:
            now = project_marks.recognise(connection, identity)  # another process may have been first
            if sides and now == found:
                project_id, notice = _regroup(connection, identity, found, sides)
            else:
                project_id, notice = now.project or _new_project(connection, identity), ""
            project_marks.mark(connection, project_id, identity)
            checkout = _save(connection, Checkout(checkout_id, project_id, storable(str(directory))))
    except DBAPIError:
        if known:  # so that commands can read a store that cannot be written
            return known
        raise
    if notice:
        save_problem(database, Problem(None, time.time(), notice))
    return checkout


def separate_mixed_projects(database: Database) -> None:
    """Split the projects of an older store that have two origins, since base URLs still lead to them."""
    if not database.sees_code:
        return
    with database.read() as connection:
        mixed = project_marks.perhaps_mixed(connection)
    for checkout in _here(database, _checkouts(database)) if mixed else ():
        if checkout.project_id in mixed:
            register_checkout(database, Path(checkout.path))


def _regroup(connection: Connection, identity: Identity, found: Recognition, sides: Sides) -> tuple[int, str]:
    """Move a repository whose origin no longer fits its project. Returns its new project, and a notice for the user."""
    old = found.leaves or 0
    marks = project_marks.marks_of(connection, old)
    # A folder that is gone was a clone of this one, unless the project was known to hold another origin.
    is_alone = not (sides.staying or project_marks.team_origins(connection, old) or (found.was_mixed and sides.gone))
    if is_alone and not found.project:  # the project follows it, and later clones from the old origin do not get in
        own = {mark for each in (identity, *sides.leaving.values()) for mark in each.marks() + each.shared_marks()}
        joined = {mark.removeprefix("joined:") for mark in of_kind("joined", marks)}
        project_marks.remove_marks(connection, old, (of_kind("origin", marks) | of_kind("path", marks)) - own - joined)
        return old, ""
    if found.was_mixed:
        project_marks.remove_marks(connection, old, [identity.origin])
    new = found.project or _new_project(connection, identity)
    if not (sides.leaving or found.was_mixed):
        return new, ""
    moved = move_share(connection, old, new, sides, was_mixed=found.was_mixed)
    project_marks.put_marks(connection, new, [mark for each in sides.leaving.values() for mark in each.marks()])
    if is_alone:
        return new, ""
    return new, (
        f"{identity.main} has left project {old}, since its origin differs. Sessions that went with it: "
        f"{moved.sessions}. Memories of unknown source, now in both projects: {moved.copied}, of which "
        f"{moved.withheld} are private and were archived. Check `longthread memory list --all` in each. "
        f"If the two belong together, run `longthread project join {old}` there."
    )


def _new_project(connection: Connection, identity: Identity) -> int:
    return project_marks.new_project(connection, identity.name, identity.lineage)


def _checkout_id(path: str) -> str:
    return hashlib.sha256(os.fsencode(path)).hexdigest()[:12]


def _save(connection: Connection, checkout: Checkout) -> Checkout:
    connection.execute(delete(checkouts).where(checkouts.c.id == checkout.id))
    connection.execute(insert(checkouts).values(vars(checkout)))
    return checkout
