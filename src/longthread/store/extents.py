"""What a project holds and how far each session has got, for readers that follow the store."""

from typing import NamedTuple

from sqlalchemy import bindparam, func, select

from longthread.store.database import Database
from longthread.store.schema import blocks, checkouts, messages, projects, sessions


class Extent(NamedTuple):
    message: int = 0
    block: int = 0
    revision: int = 0


_EXTENTS = (
    select(
        sessions.c.id,
        select(func.max(messages.c.ref)).where(messages.c.session_id == sessions.c.id).scalar_subquery(),
        select(func.max(blocks.c.number)).where(blocks.c.session_id == sessions.c.id).scalar_subquery(),
        sessions.c.revision,
    )
    .where(sessions.c.project_id == bindparam("project"))
    .order_by(sessions.c.recency.desc())
)


def session_extents(database: Database, project_id: int) -> dict[str, Extent]:
    """By session id, the one that was used last first."""
    with database.read() as connection:
        rows = connection.execute(_EXTENTS, {"project": project_id}).all()
    return {session: Extent(message or 0, block or 0, revision) for session, message, block, revision in rows}


def refs_after(database: Database, session_id: str, after: int, most: int) -> list[int]:
    """A fork has gaps between its refs."""
    query = select(messages.c.ref).where(messages.c.session_id == session_id, messages.c.ref > after)
    with database.read() as connection:
        return list(connection.scalars(query.order_by(messages.c.ref).limit(most)))


def blocks_after(database: Database, session_id: str, after: int, most: int) -> list[int]:
    query = select(blocks.c.number).where(blocks.c.session_id == session_id, blocks.c.number > after)
    with database.read() as connection:
        return list(connection.scalars(query.order_by(blocks.c.number).limit(most)))


def checkout_paths(database: Database, project_id: int) -> list[str]:
    with database.read() as connection:
        return list(connection.scalars(select(checkouts.c.path).where(checkouts.c.project_id == project_id)))


def project_key(database: Database, project_id: int) -> str:
    """A key that, unlike the id, is never reused for another project. Empty if the project is gone."""
    with database.read() as connection:
        return connection.scalar(select(projects.c.key).where(projects.c.id == project_id)) or ""
