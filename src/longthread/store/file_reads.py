"""How often each file has been read. Counts belong to a session, and so go when it is forgotten."""

from collections import Counter

from sqlalchemy import delete, func, insert, select

from longthread.store.database import Database
from longthread.store.packing import storable
from longthread.store.schema import messages, sessions
from longthread.store.schema.work import file_reads, tallies


def counted_through(database: Database, session_id: str) -> int:
    with database.read() as connection:
        return connection.scalar(select(tallies.c.through).where(tallies.c.session_id == session_id)) or 0


def uncounted(database: Database, project_id: int) -> list[str]:
    """The sessions that have grown since their reads were counted."""
    newest = select(func.max(messages.c.ref)).where(messages.c.session_id == sessions.c.id).scalar_subquery()
    wanted = sessions.c.project_id == project_id, newest > func.coalesce(tallies.c.through, 0)
    with database.read() as connection:
        return list(connection.scalars(select(sessions.c.id).outerjoin(tallies).where(*wanted)))


def add_reads(database: Database, session_id: str, reads: Counter[str], after: int, through: int) -> None:
    """Add to a session's counts, unless another process has already counted past `after`."""
    mine = file_reads.c.session_id == session_id
    totals = Counter({storable(path): count for path, count in reads.items()})
    with database.write("tally", session_id) as connection:
        if (connection.scalar(select(tallies.c.through).filter_by(session_id=session_id)) or 0) != after:
            return
        same = mine & file_reads.c.path.in_(list(totals))
        totals.update({row.path: row.reads for row in connection.execute(select(file_reads).where(same))})
        connection.execute(delete(file_reads).where(same))
        if rows := [{"session_id": session_id, "path": path, "reads": count} for path, count in totals.items()]:
            connection.execute(insert(file_reads), rows)
        connection.execute(delete(tallies).where(tallies.c.session_id == session_id))
        connection.execute(insert(tallies).values(session_id=session_id, through=through))


def most_read(database: Database, project_id: int, count: int) -> list[str]:
    """Files ranked by how many sessions read them, then by total reads. A file that was read only once is left out."""
    reads = func.sum(file_reads.c.reads)
    query = (
        select(file_reads.c.path)
        .join(sessions)
        .where(sessions.c.project_id == project_id, sessions.c.forked_from.is_(None))
        .group_by(file_reads.c.path)
        .having(reads > 1)
        .order_by(func.count().desc(), reads.desc(), file_reads.c.path)
        .limit(count)
    )
    with database.read() as connection:
        return list(connection.scalars(query))
