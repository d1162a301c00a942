"""Copying the store to one file, and putting such a copy in its place."""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from itertools import count
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock, Timeout

from longthread.config.home import Home
from longthread.errors import UserError
from longthread.knowledge.history.status import counted
from longthread.knowledge.search.sqlite.files import discard, index_path, indexed_projects
from longthread.store import backup_checksum
from longthread.store.connect import store_url
from longthread.store.copies import draft_in, editing, holding_copies, write_snapshot
from longthread.store.durability import put_in_place
from longthread.store.errors import StoreLost
from longthread.store.integrity import connect, files_of, find_damage, is_busy, is_newer, revision_of, size_of
from longthread.store.safeguards import is_lost


class Contents(NamedTuple):
    sessions: int
    messages: int
    memories: int

    def __str__(self) -> str:
        memories = "1 memory" if self.memories == 1 else f"{self.memories:,} memories"
        return f"{counted(self.sessions, 'session')}, {counted(self.messages, 'message')} and {memories}"


def back_up(home: Home, target: Path) -> Contents:
    """Copy one snapshot of the store, without blocking writers. The file appears only once it has been checked."""
    _refuse_a_team(home, "backs it up with pg_dump")
    if is_lost(home):
        raise StoreLost(home.database)
    if not home.database.exists():
        raise UserError(f"There is no store at {home.database} yet, so there is nothing to back up.")
    if target.exists() or target.is_symlink():
        raise UserError(f"{target} exists already. Give the backup a new name.")
    try:
        with holding_copies(home.database), draft_in(target.parent) as draft:
            write_snapshot(home.database, draft)
            contents = contents_of(draft)
            backup_checksum.append(draft)
            put_in_place(draft, target)
    except OSError as fault:
        raise UserError(f"Cannot write {target}: {fault.strerror}. Choose a folder that you can write to.") from None
    except sqlite3.Error as fault:
        raise UserError(f"No backup was made: {fault}. Check the free space, and run `longthread doctor`.") from None
    return contents


def restore(home: Home, source: Path) -> tuple[Contents, Path | None]:
    """Replace the store with a backup, and also return where the old store is kept.

    The old store is not touched until the backup has been checked and migrated.
    """
    _refuse_a_team(home, "restores it with pg_restore")
    if home.database.exists() and source.exists() and source.samefile(home.database):
        raise UserError(f"{source} is the store itself. Name a file that `longthread backup` wrote.")
    try:
        with preparing_replacement(home) as draft:
            copy_checked(source, draft)
            migrate(draft)
            contents = contents_of(draft)
            is_sound = size_of(home.database) and not find_damage(home.database) and not is_lost(home)
            kept = replace_store(home, draft, keep_index=not is_sound)
    except (OSError, sqlite3.Error) as fault:
        raise UserError(
            f"Cannot restore {source}: {fault}. Check the file and the free space, or try another."
        ) from None
    return contents, next((path for path in kept if path.is_file()), None)


@contextmanager
def preparing_replacement(home: Home) -> Iterator[Path]:
    """An empty file to make a store of, while no daemon can start."""
    with _no_daemon(home), holding_copies(home.database), draft_in(home.data) as draft:
        yield draft


def migrate(draft: Path) -> None:
    with editing(draft):
        pass


def replace_store(home: Home, draft: Path, *, keep_index: bool) -> list[Path]:
    """Gives what was set aside. The index of a damaged store may hold the last copy of a text, so that is kept too."""
    store, stamp = home.database, time.strftime("%Y%m%d-%H%M%S")
    names = (store.with_name(f"replaced-{stamp}-{number}.db") for number in count(1))
    with FileLock(f"{store}.lock", mode=0o600):  # or a command could make an empty store in between
        require_unused(store)
        kept = next(name for name in names if not (name.exists() or name.with_suffix(".search").exists()))
        for project_id in indexed_projects(home):
            if keep_index:
                kept.with_suffix(".search").mkdir(mode=0o700, exist_ok=True)
                _move(index := index_path(home, project_id), kept.with_suffix(".search") / index.name)
            else:
                discard(index_path(home, project_id))
        _move(store, kept)
        put_in_place(draft, store)
    return [path for path in (kept, kept.with_suffix(".search")) if path.exists()]


def _refuse_a_team(home: Home, how: str) -> None:
    if store_url(home):
        raise UserError(f"[store] url names a team's PostgreSQL. Its administrator {how}; see docs/teams.md.")


def copy_checked(source: Path, draft: Path) -> None:
    def refusal(cause: str, cure: str = "Try another backup") -> UserError:
        return UserError(f"{source} {cause}. Nothing was changed. {cure}.")

    if backup_checksum.is_broken(source):
        raise refusal("is damaged: its checksum does not match")
    with connect(source, "ro") as backup, connect(draft) as copy:
        backup.backup(copy)
        copy.executescript("PRAGMA application_id = 0; PRAGMA user_version = 0")
    if damage := find_damage(draft):
        raise refusal(f"is damaged: {damage}")
    if not (revision := revision_of(draft)):
        raise refusal("is no backup of longthread's")
    if is_newer(revision):
        raise refusal("was written by a newer longthread", "Upgrade longthread to restore it")


def contents_of(path: Path) -> Contents:
    """An old store may lack a table."""
    with connect(path) as connection:
        tables = {name for (name,) in connection.execute("SELECT name FROM sqlite_master")}

        def rows(table: str, condition: str = "TRUE") -> int:
            query = f"SELECT count(*) FROM {table} WHERE {condition}"
            return connection.execute(query).fetchone()[0] if table in tables else 0

        return Contents(rows("sessions"), rows("messages"), rows("memories", "status != 'deleted'"))


def _no_daemon(home: Home) -> AbstractContextManager[object]:
    """Holding the daemon's lock also keeps an agent from starting one meanwhile."""
    try:
        with home.turn_at_lock():
            return FileLock(home.daemon_lock, mode=0o600).acquire(timeout=0)
    except Timeout:
        raise UserError("The daemon is running. Close your agents, run `longthread stop`, and try again.") from None


def require_unused(store: Path) -> None:
    if not size_of(store):  # SQLite would delete the log of an empty file
        return
    try:
        with connect(store) as connection:
            connection.execute("PRAGMA journal_mode = DELETE")  # takes in the log, and fails if others have it open
    except sqlite3.Error as fault:  # damage is the usual reason to replace a store
        if is_busy(fault):
            raise UserError("Another program has the store open. Close your agents and try again.") from None


def _move(database: Path, target: Path) -> None:
    for file in files_of(database):
        file.rename(f"{target}{file.name.removeprefix(database.name)}")
