"""Taking text out of the index files themselves, and not only out of the results.

In a team's store there is nothing to do: the index loses its rows in the transaction that purges theirs.
"""

import sqlite3
from collections.abc import Collection
from contextlib import closing
from functools import partial
from pathlib import Path
from sqlite3 import Connection

from longthread.config.home import Home
from longthread.knowledge.search.index import Edition
from longthread.knowledge.search.knowledge import follow_knowledge
from longthread.knowledge.search.sqlite.files import (
    connect,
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

_PATIENCE = 10  # seconds
_PLACES_OF_TEXT = """
    SELECT kind, ref, version FROM places JOIN passages ON passages.id = passage
    WHERE kind IN ('memory', 'note') AND (instr(:text, text) OR instr(text, :text))
"""


def purge_sessions(home: Home, database: Database, session_ids: Collection[str]) -> list[Path]:
    """Memories and notes that have left the store go too. Gives the files whose log is in use, and so keeps the text.

    It goes through every project's index: a memory of the user's is in all of them, and a session may have moved.
    """
    return [
        path
        for project_id in ([] if database.is_team else indexed_projects(home))
        if not with_file(path := index_path(home, project_id), partial(_scrub, path, database, project_id, session_ids))
    ]


def purge_project(home: Home, database: Database, project_id: int) -> None:
    if not database.is_team:
        discard(index_path(home, project_id))


def purge_kept(path: Path, database: Database, session_ids: Collection[str], texts: Collection[str]) -> bool:
    """The same for an index that was set aside, which must not follow the store. False if that failed."""
    try:
        with closing(connect(path, _PATIENCE)) as file:
            index = FileIndex(path, file, database)
            with transaction(file):
                for session_id in session_ids:
                    index.remove_session(session_id)
                for text in texts:
                    for kind, *edition in file.execute(_PLACES_OF_TEXT, {"text": text}).fetchall():
                        index.remove(kind, [Edition(*edition)])
            return _rebuild(file)
    except sqlite3.Error:
        return False


def _scrub(path: Path, database: Database, project_id: int, session_ids: Collection[str], file: Connection) -> bool:
    index = FileIndex(path, file, database)
    with transaction(file):
        for session_id in index.extents().keys() & set(session_ids):
            index.remove_session(session_id)
    follow_knowledge(index, database, project_id)
    if get_state(file, "scrubbed") == (removal := get_state(file, "removal")):
        return True
    if is_clean := _rebuild(file):
        set_state(file, "scrubbed", removal)
    return is_clean


def _rebuild(file: Connection) -> bool:
    with transaction(file):
        # FTS5 only notes a deletion, and keeps the terms until it merges its segments.
        for table in "words", "trigrams":
            file.execute(f"INSERT INTO {table} ({table}) VALUES ('optimize')")
    file.execute("VACUUM")
    return not file.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]
