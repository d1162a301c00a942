"""Automatic backups of a store file. One is made only after the store has been used."""

import shutil
import sqlite3
import time

from longthread.config.config import load_config
from longthread.config.home import Home
from longthread.errors import UserError
from longthread.store import jobs, journal
from longthread.store.copies import backups_of, new_backup, write_snapshot
from longthread.store.database import Database
from longthread.store.integrity import files_of, size_of

JOB = "backup"
_HOUR, _DAY = 3_600, 86_400
_BYTES_AN_HOUR = 100 << 20  # a larger store is copied less often
_KEPT_FREE = 200 << 20  # bytes; a backup must never be what stops the recording


def start_schedule(home: Home, database: Database) -> None:
    if load_config(home.config_file).retention.backups:
        jobs.enqueue(database, JOB, "", time.time())


def run_due(home: Home, database: Database, _subject: str) -> float | None:
    settings = load_config(home.config_file).retention
    if not (settings.backups and (store := database.path)):
        return None
    size = size_of(*files_of(store))
    interval = min(max(size / _BYTES_AN_HOUR, 1) * _HOUR, _DAY)
    for newest in backups_of(store)[:1]:
        if 0 <= (age := time.time() - newest.stat().st_mtime) < interval:
            return time.time() + interval - age
    if shutil.disk_usage(store.parent).free < size + _KEPT_FREE:
        raise UserError("The disk has no room for a backup. Free some space.")
    journal.add_checksums(database)
    try:
        with new_backup(store, settings) as draft:
            write_snapshot(store, draft)
    except (OSError, sqlite3.Error) as fault:
        raise UserError(f"No backup was made: {fault}. Run `longthread doctor`.") from None
    return None
