"""Finding a folder's project by its marks, which `project_identity` describes.

A project has one origin, or none, unless the user has joined others to it. A repository whose origin does not fit the
project that it was in has to leave that project.
"""

import os
import secrets
from collections.abc import Collection, Sequence
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, Text, cast, delete, exists, func, insert, select
from sqlalchemy.dialects.postgresql import ARRAY

from longthread.git import digest
from longthread.store.packing import storable
from longthread.store.project_identity import Identity, commits_in, of_kind, path_mark
from longthread.store.schema import projects
from longthread.store.schema.memory import project_marks
from longthread.store.schema.team import lineages, memberships
from longthread.store.sql import is_postgres

_MARK, _PROJECT = project_marks.c.mark, project_marks.c.project_id


class Recognition(NamedTuple):
    project: int | None = None  # None if it needs a new one
    leaves: int | None = None  # the project that it was in, and that its origin no longer fits
    was_mixed: bool = False  # that project holds its origin beside another one


def recognise(connection: Connection, identity: Identity) -> Recognition:
    if settled := marked(connection, identity.choices) or _granted(connection, identity):
        return Recognition(settled[0])
    former = _former(connection, identity)
    home = next(iter(marked(connection, [identity.origin])), None)
    if home and not _fits(connection, home, identity):
        return Recognition(None, home, was_mixed=True)
    if former and not _fits(connection, former, identity):
        return Recognition(home, former)
    return Recognition(home or former)


def is_marked(connection: Connection, project_id: int, identity: Identity) -> bool:
    """Whether `mark` has nothing to do."""
    shared = identity.shared_marks()
    return marks_of(connection, project_id) >= set(identity.marks()) and len(marked(connection, shared)) == len(shared)


def mark(connection: Connection, project_id: int, identity: Identity) -> None:
    """Tie these marks to a project.

    A path goes to whichever repository is there now. An origin stays with the project that has it, unless a team's has
    it.
    """
    stale: ColumnElement[bool] = _MARK.in_(identity.marks())
    if identity.born:
        stale |= _MARK.startswith(_birthplace(identity))
    known = marks_of(connection, project_id)
    if identity.traces and not (identity.commits or commits_in(known) or of_kind("chosen", known)):
        stale |= project_marks.c.project_id == project_id  # with no commit there are no clones, so it has moved
    if _granted(connection, identity) == [project_id]:
        stale |= _MARK.in_(identity.shared_marks())
    elif is_postgres(connection) and identity.lineage and not marked(connection, identity.choices):
        team_project(connection, identity.lineage, identity.name, project_id)  # it may have had none at first
    connection.execute(delete(project_marks).where(stale))
    for each in dict.fromkeys(identity.marks() + identity.shared_marks()):
        if not marked(connection, [each]):
            connection.execute(insert(project_marks).values(mark=each, project_id=project_id))


def put_marks(connection: Connection, project_id: int, marks: Collection[str]) -> None:
    connection.execute(delete(project_marks).where(_MARK.in_(marks)))
    for each in set(marks):
        connection.execute(insert(project_marks).values(mark=each, project_id=project_id))


def remove_marks(connection: Connection, project_id: int, marks: Collection[str]) -> None:
    connection.execute(delete(project_marks).where(project_marks.c.project_id == project_id, _MARK.in_(marks)))
    if is_postgres(connection):
        connection.execute(select(func.longthread_unmark(project_id, cast(list(marks), ARRAY(Text)))))


def marks_of(connection: Connection, project_id: int) -> set[str]:
    return set(connection.scalars(select(_MARK).where(project_marks.c.project_id == project_id)))


def marked(connection: Connection, marks: Sequence[str]) -> list[int]:
    """The projects that have these marks, in the order of the marks."""
    rows = connection.execute(select(project_marks).where(_MARK.in_(marks)))
    return [row.project_id for row in sorted(rows, key=lambda row: marks.index(row.mark))]


def has_moved(connection: Connection, project_id: int, old: Path, root: Path) -> bool:
    """Whether a folder that is gone was in the working tree that is now at `root`, and not in another checkout."""
    marks = marks_of(connection, project_id)

    def births(folder: Path) -> set[str]:
        place = f"born:{digest(str(folder))}:"
        return {each.removeprefix(place) for each in marks if each.startswith(place)}

    if of_kind("path", marks) == {path_mark(root)}:  # without commits, a move leaves no mark of the old place
        return True
    old_root = next((folder for folder in (old, *old.parents) if path_mark(folder) in marks), old)
    return old_root == root or bool(births(old_root) & births(root))


def perhaps_mixed(connection: Connection) -> set[int]:
    """Projects in several places that were last marked when a first commit was enough to join one."""
    checked = select(_PROJECT).where(_MARK.startswith("born:"))
    query = select(_PROJECT).where(_MARK.startswith("path:"), _PROJECT.not_in(checked))
    return set(connection.scalars(query.group_by(_PROJECT).having(func.count() > 1)))


def new_project(connection: Connection, name: str, lineage: Sequence[str] = ()) -> int:
    """Make a project. In a team, reuse the one with the same lineage, unless this member uses it for something else."""
    if not is_postgres(connection):
        new = insert(projects).values(key=secrets.token_hex(8), name=storable(name))
        return int(connection.execute(new.returning(projects.c.id)).scalar_one())
    granted = set(connection.scalars(select(memberships.c.project_id).where(memberships.c.granted)))
    project_id = team_project(connection, lineage, name)
    return (
        team_project(connection, [], name) if project_id in granted or marks_of(connection, project_id) else project_id
    )


def team_project(connection: Connection, lineage: Sequence[str], name: str, known: int | None = None) -> int:
    """The project that the team knows by these marks, or a new one. Joining it shares nothing: that takes a grant."""
    marks = cast(list(map(storable, lineage)), ARRAY(Text))
    return int(connection.execute(select(func.longthread_project(marks, storable(name), known))).scalar_one())


def team_origins(connection: Connection, project_id: int) -> set[str]:
    """The origins by which the project was granted to this member."""
    query = select(lineages.c.mark).where(lineages.c.project_id == project_id)
    return of_kind("origin", connection.scalars(query)) if is_postgres(connection) else set()


def _granted(connection: Connection, identity: Identity) -> list[int]:
    """The project granted for these marks.

    It outranks one that the member began before the team knew the repository.
    """
    if not is_postgres(connection):
        return []
    query = select(lineages.c.project_id).where(lineages.c.mark.in_(identity.lineage)).order_by(lineages.c.mark)
    found = connection.scalars(query).all()
    return [each for each in found if identity.origin or not team_origins(connection, each)][:1]


def _fits(connection: Connection, project_id: int, identity: Identity) -> bool:
    marks = marks_of(connection, project_id)
    joined = {each.removeprefix("joined:") for each in of_kind("joined", marks)}
    origins = (of_kind("origin", marks) - joined) | team_origins(connection, project_id)
    return identity.unreadable or identity.origin in joined or origins == {identity.origin} - {""}


def _former(connection: Connection, identity: Identity) -> int | None:
    """The project in which this repository, or its source, was last seen. A path alone proves little."""
    here = marked(connection, [*identity.places, *map(path_mark, identity.sources)])
    births = set(connection.scalars(select(_MARK).where(_MARK.startswith(_birthplace(identity)))))
    if births - {identity.birth}:  # a new repository has taken the place of the one that was seen here
        here = [project_id for project_id in here if _fits(connection, project_id, identity)]
    commits = {project_id: commits_in(marks_of(connection, project_id)) for project_id in here}
    # A store from before there were marks has only the path, as the project's key.
    unmarked = select(projects.c.id).where(
        projects.c.key.in_(identity.places), ~exists().where(project_marks.c.project_id == projects.c.id)
    )
    candidates = chain(
        (project_id for project_id in here if identity.unreadable or identity.holds_any(commits[project_id])),
        marked(connection, identity.traces),
        (project_id for project_id in here if not commits[project_id]),
        connection.scalars(unmarked).all(),
    )
    return next(candidates, None) or _vanished(connection, identity)


def _vanished(connection: Connection, identity: Identity) -> int | None:
    """After a move to another disk, a repository with no origin is known only by its first commit."""
    for commit in () if identity.origin else identity.commits:
        for project_id in connection.scalars(select(_PROJECT).where(_MARK.startswith(f"commit:{commit}"))).all():
            folders = (each.removeprefix("path:") for each in of_kind("path", marks_of(connection, project_id)))
            if _fits(connection, project_id, identity) and not any(map(os.path.isdir, folders)):
                return int(project_id)
    return None


def _birthplace(identity: Identity) -> str:
    return identity.birth.rpartition(":")[0] + ":"
