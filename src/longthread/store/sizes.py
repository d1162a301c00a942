"""How much of the store is in use, and by which session."""

from collections import Counter

from sqlalchemy import ColumnElement, LargeBinary, Table, func, literal, select

from longthread.store.database import Database
from longthread.store.integrity import files_of, size_of
from longthread.store.schema.base import metadata
from longthread.store.schema.memory import memories, memory_changes

_COLUMN_BYTES = 12  # about what a short value takes, with its share of the indexes


def used_bytes(database: Database) -> int:
    """The bytes in use, without free pages. In a team, the user's own share."""
    if database.is_team:
        return _weights(database).total()
    return _bytes_of_pages(database, "(SELECT * FROM pragma_page_count) - (SELECT * FROM pragma_freelist_count)")


def session_bytes(database: Database) -> dict[str, int]:
    """An estimate: the pages in use, shared out by the length of each session's rows."""
    weights, scale = _weights(database), 1.0
    if not database.is_team:
        when_empty = _bytes_of_pages(database, "SELECT count(*) FROM sqlite_master")
        scale = (used_bytes(database) - when_empty) / max(weights.total(), 1)
    return {session_id: round(weight * scale) for session_id, weight in weights.items() if session_id}


def store_bytes(database: Database) -> int:
    """The store's size on disk."""
    if database.path:
        return size_of(*files_of(database.path))
    with database.read() as connection:
        return int(connection.execute(select(func.pg_database_size(func.current_database()))).scalar_one())


def _weights(database: Database) -> Counter[str]:
    weights = Counter[str]()
    with database.read() as connection:
        for table in metadata.tables.values():
            if "session_id" in table.c:
                owner = table.c.session_id
                for session_id, weight in connection.execute(select(owner, _weight(table)).group_by(owner)):
                    weights[session_id or ""] += weight
        weights[""] += sum(connection.scalar(select(_weight(table))) or 0 for table in (memories, memory_changes))
    return weights


def _weight(table: Table) -> ColumnElement[int]:
    size: ColumnElement[int] = literal(_COLUMN_BYTES * len(table.c))
    for column in table.c:
        if isinstance(column.type, LargeBinary):  # the length of a blob is known without reading it
            size += func.coalesce(func.length(column), 0)
    return func.sum(size)


def _bytes_of_pages(database: Database, pages: str) -> int:
    with database.read() as connection:
        return int(connection.exec_driver_sql(f"SELECT ({pages}) * page_size FROM pragma_page_size").scalar_one())
