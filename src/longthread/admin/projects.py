"""What the user can do to projects: list, name, split and join them."""

from pathlib import Path
from typing import NamedTuple

from sqlalchemy import delete, func, select

from longthread.config.home import Home
from longthread.errors import UserError
from longthread.knowledge.search.purge import purge_project
from longthread.store import project_marks
from longthread.store.database import Database
from longthread.store.packing import storable
from longthread.store.project_identity import identify, of_kind
from longthread.store.projects import UNKNOWN, Checkout, register_checkout
from longthread.store.regrouping import Moved, move_all, move_share, rename, take_sides
from longthread.store.schema import checkouts, projects, sessions
from longthread.store.schema.memory import memories

_LONGEST_NAME = 100


class Project(NamedTuple):
    id: int
    name: str
    origins: list[str]
    folders: list[str]
    sessions: int
    memories: int


def list_projects(database: Database) -> list[Project]:
    found = []
    with database.read() as connection:
        for row in connection.execute(select(projects).where(projects.c.key != UNKNOWN).order_by(projects.c.id)).all():
            marks = project_marks.marks_of(connection, row.id) | project_marks.team_origins(connection, row.id)
            folders = connection.scalars(select(checkouts.c.path).filter_by(project_id=row.id))
            counts = (
                select(func.count()).select_from(sessions).filter_by(project_id=row.id),
                select(func.count()).select_from(memories).filter_by(project_id=row.id, status="active"),
            )
            origins = sorted(mark.removeprefix("origin:") for mark in of_kind("origin", marks))
            found.append(
                Project(row.id, row.name, origins, sorted(folders), *(connection.scalar(each) or 0 for each in counts))
            )
    return found


def find_project(database: Database, given: str) -> Project:
    """Find a project by its number, its name or one of its folders."""
    known = list_projects(database)
    found = [each for each in known if str(each.id) == given] or [each for each in known if each.name == given]
    if not found and (folder := Path(given).expanduser()).is_dir():
        project_id = register_checkout(database, folder).project_id
        found = [each for each in list_projects(database) if each.id == project_id]
    if len(found) != 1:
        problem = "More than one project is called" if found else "There is no project"
        raise UserError(f"{problem} {given[:60]!r}. Give its number from `longthread project list`.")
    return found[0]


def name_project(database: Database, project_id: int, name: str) -> None:
    name = storable(name.strip())
    if not name.isprintable() or not 0 < len(name) <= _LONGEST_NAME or name.isdecimal():
        raise UserError(f"A project's name is one line of up to {_LONGEST_NAME} characters, and not just a number.")
    with database.write("projects") as connection:
        if not rename(connection, project_id, name):
            raise UserError("Others work in this project too. To name it, ask the team's administrator for a grant.")


def split_project(database: Database, checkout: Checkout) -> Moved:
    """The checkout's repository, with its worktrees, becomes a project of its own."""
    identity = identify(Path(checkout.path))
    with database.read() as connection:
        sides = take_sides(connection, checkout.project_id, lambda other: other.main == identity.main)
        is_the_teams = bool(project_marks.team_origins(connection, checkout.project_id))
    if not (sides.staying or sides.gone or is_the_teams):
        raise UserError("This repository is the only one in its project, so there is nothing to split it from.")
    with database.write("projects") as connection:
        new = project_marks.new_project(connection, identity.name)
        moved = move_share(connection, checkout.project_id, new, sides)
        marks = [*identity.choices, *(mark for each in sides.leaving.values() for mark in each.marks())]
        if identity.origin and all(other.origin != identity.origin for other in sides.staying.values()):
            project_marks.remove_marks(connection, checkout.project_id, [identity.origin, f"joined:{identity.origin}"])
            marks += [] if is_the_teams else [identity.origin]
        project_marks.put_marks(connection, new, marks)
    return moved


def join_project(home: Home, database: Database, old: int, new: int) -> Moved:
    """All of the old project goes into the new one, and so do later clones from its origin."""
    if old == new:
        raise UserError("That is this project. Name another one; `longthread project list` shows them.")
    with database.read() as connection:
        sides = take_sides(connection, old, lambda _: True)
    with database.write("projects") as connection:
        moved = move_all(connection, old, new, [*sides.leaving, *sides.gone])
        marks = project_marks.marks_of(connection, old)
        foreign = of_kind("origin", marks) - project_marks.marks_of(connection, new)
        marks |= {f"joined:{origin}" for origin in foreign}
        marks |= {choice for identity in sides.leaving.values() for choice in identity.choices}
        project_marks.put_marks(connection, new, marks)
        if not database.is_team:
            connection.execute(delete(projects).filter_by(id=old))
    purge_project(home, database, old)
    return moved
