"""Projects and sessions across the whole store, a page at a time."""

from typing import NamedTuple

from sqlalchemy import func, select

from longthread.store.database import Database
from longthread.store.projects import Checkout
from longthread.store.schema import checkouts, projects, sessions
from longthread.store.sessions import Session


class Project(NamedTuple):
    id: int
    name: str
    sessions: int
    updated_at: float | None


def list_projects(database: Database) -> list[Project]:
    """All projects, the most recently used first."""
    used = func.max(sessions.c.updated_at)
    query = select(projects.c.id, projects.c.name, func.count(sessions.c.id), used).outerjoin(sessions)
    with database.read() as connection:
        return [
            Project(*row)
            for row in connection.execute(query.group_by(projects.c.id).order_by(used.desc().nulls_last()))
        ]


def project_checkouts(database: Database, project_id: int) -> list[Checkout]:
    """A project's checkouts, the most recently used first."""
    here = sessions.c.project_id == project_id, sessions.c.directory == checkouts.c.path
    used = select(func.max(sessions.c.updated_at)).where(*here).scalar_subquery()
    query = select(checkouts).where(checkouts.c.project_id == project_id).order_by(used.desc().nulls_last())
    with database.read() as connection:
        return [Checkout(*row) for row in connection.execute(query)]


def page_of_sessions(database: Database, project_id: int, offset: int, most: int) -> list[Session]:
    """Newest first."""
    query = select(sessions).where(sessions.c.project_id == project_id).order_by(sessions.c.recency.desc())
    with database.read() as connection:
        return [Session(*row) for row in connection.execute(query.offset(offset).limit(most))]
