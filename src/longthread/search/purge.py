"""Taking text out of the index files themselves, and not only out of the results."""

from functools import partial

from longthread.errors import UserError
from longthread.search import items
from longthread.search.index import (
    Index,
    discard,
    get_state,
    index_path,
    indexed_projects,
    set_state,
    transaction,
    with_index,
)
from longthread.search.knowledge import follow_knowledge
from longthread.settings.home import Home
from longthread.store.database import Database


def purge_session(home: Home, database: Database, project_id: int, session_id: str) -> None:
    """Memories and notes that have left the store go too. Text that a fork also holds stays with the fork."""

    def remove(index: Index) -> None:
        with transaction(index):
            items.remove_session(index, session_id)

    if index_path(home, project_id).exists():
        with_index(index_path(home, project_id), remove)
    _scrub_all(home, database)


def purge_project(home: Home, database: Database, project_id: int) -> None:
    discard(index_path(home, project_id))
    _scrub_all(home, database)


def _scrub_all(home: Home, database: Database) -> None:
    """A memory of the user's is in every project's index, wherever it was learned."""
    for project_id in indexed_projects(home):
        with_index(index_path(home, project_id), partial(_scrub, database=database, project_id=project_id))


def _scrub(index: Index, database: Database, project_id: int) -> None:
    follow_knowledge(index, database, project_id)
    if get_state(index, "scrubbed") == (removal := get_state(index, "removal")):
        return
    with transaction(index):
        # FTS5 only notes a deletion, and keeps the terms until it merges its segments.
        for table in "words", "trigrams":
            index.execute(f"INSERT INTO {table} ({table}) VALUES ('optimize')")
    index.execute("VACUUM")
    if index.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
        raise UserError("The search index is in use, so its log may still hold purged text. Try again.")
    set_state(index, "scrubbed", removal)
