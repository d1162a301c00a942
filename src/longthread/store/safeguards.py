"""What must be true before a home's store file is created or migrated."""

import sqlite3
from contextlib import suppress

from longthread.config.config import load_config
from longthread.config.home import Home
from longthread.config.retention import RetentionSettings
from longthread.errors import UserError
from longthread.store.copies import backups_of, copy_pages, new_backup
from longthread.store.errors import StoreLost
from longthread.store.integrity import revision_of, size_of

_MARK = "store-made"


def note_store(home: Home) -> None:
    """Leave a mark outside the store, by which its loss can be told from a first start."""
    if not (mark := home.data / _MARK).exists():
        with suppress(OSError):
            mark.touch(mode=0o600)


def is_lost(home: Home) -> bool:
    """Whether there was a store, and its file is now missing or empty."""
    try:
        if size_of(home.database) and revision_of(home.database):  # SQLite would delete the log of an empty file
            return False
    except sqlite3.Error:  # it holds something, if nothing readable
        return False
    return (home.data / _MARK).exists() or any(home.data.glob("search/*.db")) or bool(backups_of(home.database))


def before_changing_schema(home: Home) -> None:
    """Refuse to put an empty store in place of a lost one, and back up a store that is about to be migrated."""
    store = home.database
    if is_lost(home):
        raise StoreLost(store)
    if not (size_of(store) and (revision := revision_of(store)) and (settings := _settings(home)).backups):
        return
    try:
        with new_backup(store, settings, f"-schema-{revision}") as draft:
            copy_pages(store, draft)
    except (OSError, sqlite3.Error) as fault:
        raise UserError(
            f"The store {store} needs an upgrade, and could not be backed up first: {fault}. "
            "Free as much space as the store takes, or set backups = 0 under [retention] in config.toml."
        ) from fault


def _settings(home: Home) -> RetentionSettings:
    try:
        return load_config(home.config_file).retention
    except UserError:
        return RetentionSettings()
