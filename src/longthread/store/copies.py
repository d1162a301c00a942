"""The copies of a store file that we keep beside it: automatic backups, and stores that were replaced.

Each is a plain SQLite database. Whoever writes, changes or deletes one does so inside `holding_copies`.
"""

import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock

from longthread.config.retention import RetentionSettings
from longthread.errors import UserError
from longthread.store import backup_checksum
from longthread.store.database import PATIENCE, Database
from longthread.store.durability import put_in_place
from longthread.store.integrity import connect, files_of, find_damage, size_of
from longthread.store.sqlite import SQLite

_DRAFT = ".longthread-"


def backup_folder(store: Path) -> Path:
    return store.with_name("backups")


def backups_of(store: Path) -> list[Path]:
    """Newest first. They are numbered, since the clock can be set back."""
    return sorted(backup_folder(store).glob(f"{'[0-9]' * 6}-*.db"), reverse=True)


def copies_of(store: Path) -> list[Path]:
    """All backups and replaced stores. A replaced store may be damaged."""
    return [*backups_of(store), *sorted(store.parent.glob("replaced-*.db"))]


def kept_indexes(store: Path) -> list[Path]:
    """Search indexes that were set aside with a damaged store, because they may hold the last copy of a text."""
    return sorted(store.parent.glob("replaced-*.search/*.db"))


@contextmanager
def holding_copies(store: Path) -> Iterator[None]:
    """Lock the copies, and delete any drafts that a killed process has left."""
    with FileLock(store.with_name("copies.lock"), mode=0o600):
        for folder in store.parent, backup_folder(store):
            for draft in folder.glob(f"{_DRAFT}*/draft.db"):
                shutil.rmtree(draft.parent)
        yield


@contextmanager
def editing(copy: Path) -> Iterator[Database]:
    """Open a copy as a store, which migrates it. A backup that was intact gets a new checksum afterwards."""
    was_intact = backup_checksum.is_intact(copy)
    try:
        with SQLite(copy, PATIENCE) as database:
            yield database
        with connect(copy) as connection:
            connection.execute("PRAGMA journal_mode = DELETE")
    finally:
        Path(f"{copy}.lock").unlink(missing_ok=True)
        if was_intact:
            backup_checksum.append(copy)


@contextmanager
def draft_in(folder: Path) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(dir=folder.absolute(), prefix=_DRAFT) as private:
        (draft := Path(private, "draft.db")).touch(mode=0o600)
        yield draft


@contextmanager
def new_backup(store: Path, settings: RetentionSettings, label: str = "") -> Iterator[Path]:
    """Yield an empty file to fill. On success it becomes the newest backup, and backups past the limits are deleted.

    Of the backups with no label, only each day's last is kept.
    """
    (folder := backup_folder(store)).mkdir(mode=0o700, exist_ok=True)
    with holding_copies(store), draft_in(folder) as draft:
        yield draft
        backup_checksum.append(draft)
        older = backups_of(store)
        number = int(older[0].name[:6]) + 1 if older else 1
        room = (settings.max_backups_mib << 20) - size_of(draft)
        ending = f"-{time.strftime('%Y%m%d')}{label}.db"
        put_in_place(draft, folder / f"{number:06}{ending}")
        if older and older[0].name.endswith(ending):
            _delete(older.pop(0))
        for count, backup in enumerate(older, 2):
            room -= size_of(backup)
            if count > settings.backups or room < 0:
                _delete(backup)


def _delete(copy: Path) -> None:
    for file in files_of(copy):
        file.unlink()


def write_snapshot(store: Path, draft: Path) -> None:
    """A checked copy, which holds up no writer. Unlike a copy of the pages, it has no deleted text."""
    with connect(store) as connection:
        connection.execute("VACUUM INTO ?", (str(draft),))
    if damage := find_damage(draft):
        raise UserError(f"No backup was made, as the copy is damaged: {damage}. Run `longthread doctor`.")


def copy_pages(source: Path, draft: Path) -> None:
    """Copy a snapshot page by page. It is quick and checks nothing."""
    with connect(source, "ro") as original, connect(draft) as copy:
        original.backup(copy)
        copy.execute("PRAGMA journal_mode = DELETE")
