"""Copying the store to one file, and putting such a copy in its place."""

import sqlite3
import tempfile
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from itertools import count
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock, Timeout

from longthread.config.home import Home
from longthread.errors import UserError
from longthread.knowledge.search.sqlite.files import discard, index_path, indexed_projects
from longthread.store import backup_checksum
from longthread.store.connect import open_database, store_url
from longthread.store.copies import holding_copies
from longthread.store.integrity import connect, files_of, find_damage, is_busy, is_newer, revision_of


class Contents(NamedTuple):
    sessions: int
    messages: int
    memories: int


def back_up(home: Home, target: Path) -> Contents:
    """One snapshot, which holds up no writer. The file appears only once it has been checked."""
    _refuse_a_team(home, "backs it up with pg_dump")
    if not home.database.exists():
        raise UserError(f"There is no store at {home.database} yet, so there is nothing to back up.")
    if target.exists() or target.is_symlink():
        raise UserError(f"{target} exists already. Give the backup a new name.")
    try:
        with _draft_in(target.parent) as draft:
            with connect(home.database) as store:
                store.execute("VACUUM INTO ?", (str(draft),))  # unlike a copy of the pages, it has no deleted text
            if damage := find_damage(draft):
                raise UserError(f"No backup was made, as the copy is damaged: {damage}. Run `longthread doctor`.")
            contents = _contents(draft)
            backup_checksum.append(draft)
            draft.rename(target)
    except OSError as fault:
        raise UserError(f"Cannot write {target}: {fault.strerror}. Choose a folder that you can write to.") from None
    except sqlite3.Error as fault:
        raise UserError(f"No backup was made: {fault}. Check the free space, and run `longthread doctor`.") from None
    return contents


def restore(home: Home, source: Path) -> tuple[Contents, Path | None]:
    """Also gives where the replaced store is kept. That is not touched until the copy is checked and migrated."""
    _refuse_a_team(home, "restores it with pg_restore")
    if home.database.exists() and source.exists() and source.samefile(home.database):
        raise UserError(f"{source} is the store itself. Name a file that `longthread backup` wrote.")
    try:
        with _no_daemon(home), holding_copies(home.database), _draft_in(home.data) as draft:
            _copy_checked(source, draft)
            open_database(draft).close()
            contents = _contents(draft)
            with FileLock(f"{home.database}.lock", mode=0o600):  # or a command could make an empty store in between
                kept = _set_aside(home.database)
                for project_id in indexed_projects(home):
                    discard(index_path(home, project_id))
                draft.rename(home.database)
    except (OSError, sqlite3.Error) as fault:
        raise UserError(
            f"Cannot restore {source}: {fault}. Check the file and the free space, or try another."
        ) from None
    return contents, kept


def _refuse_a_team(home: Home, how: str) -> None:
    if store_url(home):
        raise UserError(f"[store] url names a team's PostgreSQL. Its administrator {how}; see docs/team.md.")


@contextmanager
def _draft_in(folder: Path) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(dir=folder.absolute(), prefix=".longthread-") as private:
        (draft := Path(private, "draft.db")).touch(mode=0o600)
        yield draft


def _copy_checked(source: Path, draft: Path) -> None:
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


def _contents(path: Path) -> Contents:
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


def _set_aside(store: Path) -> Path | None:
    try:
        with connect(store) as connection:
            connection.execute("PRAGMA journal_mode = DELETE")  # takes in the log, and fails if others have it open
    except sqlite3.Error as fault:  # a store that is damaged or missing is the usual reason to restore
        if is_busy(fault):
            raise UserError("Another program has the store open. Close your agents and try again.") from None
    stamp = time.strftime("%Y%m%d-%H%M%S")
    names = (store.with_name(f"replaced-{stamp}-{number}.db") for number in count(1))
    kept = next(name for name in names if not name.exists())
    for file in files_of(store):
        file.rename(f"{kept}{file.name.removeprefix(store.name)}")
    return kept if kept.exists() else None
