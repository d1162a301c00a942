"""Looking at a store's file as it is: without creating it, migrating it or needing it to be sound."""

import sqlite3
from contextlib import closing
from pathlib import Path
from typing import Literal

from longthread.store.migrations import known_revisions
from longthread.store.packing import LOST, is_intact

_BUSY_SECONDS = 5


def connect(path: Path, mode: Literal["ro", "rw"] = "rw") -> closing[sqlite3.Connection]:
    uri = f"{path.absolute().as_uri()}?mode={mode}"
    return closing(sqlite3.connect(uri, uri=True, timeout=_BUSY_SECONDS, isolation_level=None))


def is_busy(fault: sqlite3.Error) -> bool:
    return getattr(fault, "sqlite_errorcode", 0) & 0xFF in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED)


def find_damage(path: Path) -> str | None:
    """The first fault in the file. SQLite names pages, tables and row numbers, never what a row holds."""
    try:
        with connect(path) as connection:
            if (verdict := connection.execute("PRAGMA integrity_check(1)").fetchone()[0]) != "ok":
                return str(verdict).splitlines()[-1]
            if orphan := connection.execute("PRAGMA foreign_key_check").fetchone():
                return f"a row of {orphan[0]} has lost its row of {orphan[2]}"
            if changed := len(changed_messages(connection)):
                return f"the bytes of {changed:,} of its messages have changed"
    except sqlite3.Error as fault:
        if is_busy(fault):
            raise
        return str(fault)
    return None


def changed_messages(connection: sqlite3.Connection) -> list[int]:
    """The ids of messages that fail their checksum and are not yet marked lost. A search index has none."""
    if not connection.execute("SELECT 1 FROM sqlite_master WHERE name = 'messages'").fetchone():
        return []
    rows = connection.execute("SELECT id, CAST(coalesce(body, '') AS BLOB) FROM messages")
    return [key for key, body in rows if body != LOST and not is_intact(body)]


def revision_of(path: Path) -> str | None:
    """The schema's revision, or None if the file is not a store."""
    with connect(path) as connection:
        if not connection.execute("SELECT 1 FROM sqlite_master WHERE name = 'alembic_version'").fetchone():
            return None
        return next((str(row[0]) for row in connection.execute("SELECT version_num FROM alembic_version")), None)


def is_newer(revision: str | None) -> bool:
    return revision is not None and revision not in known_revisions()


def files_of(path: Path) -> list[Path]:
    """A database and the side files that it has now."""
    return [file for suffix in ("", "-wal", "-shm") if (file := Path(f"{path}{suffix}")).exists()]


def size_of(*paths: Path) -> int:
    """A database's size with its side files, which may disappear at any moment."""
    size = 0
    for path in paths:
        try:
            size += path.stat().st_size
        except FileNotFoundError:
            continue
    return size
