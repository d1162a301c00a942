"""How often each file has been read. Counts belong to a session, and so go when it is forgotten."""

from collections import Counter

from sqlalchemy import delete, func, insert, select

from longthread.store.database import Database
from longthread.store.packing import storable
from longthread.store.schema import sessions
from longthread.store.schema.work import file_reads, tallies


def counted_through(database: Database, session_id: str) -> int:
    with database.read() as connection:
        return connection.scalar(select(tallies.c.through).where(tallies.c.session_id == session_id)) or 0


def add_reads(database: Database, session_id: str, reads: Counter[str], through: int) -> None:
    mine = file_reads.c.session_id == session_id
    totals = Counter({storable(path): count for path, count in reads.items()})
    with database.write() as connection:
        same = mine & file_reads.c.path.in_(list(totals))
        totals.update({row.path: row.reads for row in connection.execute(select(file_reads).where(same))})
        connection.execute(delete(file_reads).where(same))
        if rows := [{"session_id": session_id, "path": path, "reads": count} for path, count in totals.items()]:
            connection.execute(insert(file_reads), rows)
        connection.execute(delete(tallies).where(tallies.c.session_id == session_id))
        connection.execute(insert(tallies).values(session_id=session_id, through=through))


def most_read(database: Database, project_id: int, count: int) -> list[str]:
    """By the number of sessions that needed a file, then by its reads. One read in all says nothing."""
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
