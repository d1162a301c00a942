"""Taking text out of the index files themselves, and not only out of the results.

In a team's store there is nothing to do: the index loses its rows in the transaction that purges theirs.
"""

from functools import partial
from sqlite3 import Connection

from longthread.config.home import Home
from longthread.errors import UserError
from longthread.knowledge.search.knowledge import follow_knowledge
from longthread.knowledge.search.sqlite.files import (
    discard,
    get_state,
    index_path,
    indexed_projects,
    set_state,
    transaction,
    with_file,
)
from longthread.knowledge.search.sqlite.index import FileIndex
from longthread.store.database import Database


def purge_session(home: Home, database: Database, project_id: int, session_id: str) -> None:
    """Memories and notes that have left the store go too. Text that a fork also holds stays with the fork."""
    if database.is_team:
        return
    path = index_path(home, project_id)

    def remove(file: Connection) -> None:
        with transaction(file):
            FileIndex(path, file, database).remove_session(session_id)

    if path.exists():
        with_file(path, remove)
    _scrub_all(home, database)


def purge_project(home: Home, database: Database, project_id: int) -> None:
    if not database.is_team:
        discard(index_path(home, project_id))
        _scrub_all(home, database)


def _scrub_all(home: Home, database: Database) -> None:
    """A memory of the user's is in every project's index, wherever it was learned."""
    for project_id in indexed_projects(home):
        with_file(index_path(home, project_id), partial(_scrub, home, database, project_id))


def _scrub(home: Home, database: Database, project_id: int, file: Connection) -> None:
    follow_knowledge(FileIndex(index_path(home, project_id), file, database), database, project_id)
    if get_state(file, "scrubbed") == (removal := get_state(file, "removal")):
        return
    with transaction(file):
        # FTS5 only notes a deletion, and keeps the terms until it merges its segments.
        for table in "words", "trigrams":
            file.execute(f"INSERT INTO {table} ({table}) VALUES ('optimize')")
    file.execute("VACUUM")
    if file.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
        raise UserError("The search index is in use, so its log may still hold purged text. Try again.")
    set_state(file, "scrubbed", removal)
