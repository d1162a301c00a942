"""One salvage, and what to tell the user about it."""

import sqlite3
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import groupby
from pathlib import Path

from sqlalchemy import delete
from zstandard import ZstdError

from longthread.admin import backup
from longthread.admin.salvage.copying import copy_readable
from longthread.admin.salvage.mending import fill_from, mark_changed, mend
from longthread.config.home import Home
from longthread.core.refs import list_refs
from longthread.errors import UserError
from longthread.store import folds, schema
from longthread.store.copies import backups_of, draft_in, editing
from longthread.store.integrity import connect, find_damage
from longthread.store.packing import LOST
from longthread.store.sessions import list_sessions

_ONLY_COPIES = {
    "sessions": "sessions",
    "messages": "messages",
    "memories": "memories",
    "notes": "notes",
    "wishes": "pins",
    "summaries": "summaries",
    "unrecorded": "settings of `record`",
}


def salvage(home: Home) -> list[str]:
    """Put a sound store in place of a damaged or lost one, which is kept. Gives the lines of a report."""
    try:
        with backup.preparing_replacement(home) as draft:
            backup.require_unused(home.database)
            damaged = copy_readable(home.database, draft)
            backup.migrate(draft)
            with connect(draft) as store:
                mark_changed(store)
                filled = list(_fill(home, store, damaged))
                mend(store, damaged)
                lost = list(_lost_messages(store))
            _drop_broken_folds(draft)
            if damage := find_damage(draft):
                raise UserError(f"The store could not be repaired: {damage}. Try `longthread restore FILE`.")
            contents = backup.contents_of(draft)
            kept = backup.replace_store(home, draft, keep_index=bool(damaged or lost))
    except (OSError, sqlite3.Error) as fault:
        raise UserError(f"The store could not be repaired: {fault}. Check the free space and the disk.") from None
    report = [f"The store now holds {contents}.", *filled, *lost]
    if torn := [name for table, name in _ONLY_COPIES.items() if table in damaged]:
        since = " that are newer than that backup" if filled else ", as there was no backup of them"
        report.append(f"Some {', '.join(torn)} may be missing{since}.")
    if lost or damaged & {"sessions", "messages"}:
        report.append(
            "A session's text comes back when you resume it, and `longthread import --all` adds lost sessions."
        )
    return report + [f"Kept as it was: {path}" for path in kept]


def _fill(home: Home, store: sqlite3.Connection, damaged: set[str]) -> Iterator[str]:
    """Fill the damaged tables from the newest sound backup."""
    taken = Counter[str]()
    for source in backups_of(home.database):
        with draft_in(home.data) as copy, suppress(UserError, sqlite3.DatabaseError):
            backup.copy_checked(source, copy)
            backup.migrate(copy)
            taken = fill_from(store, copy, damaged)
            break
    if counts := [f"{name} ({taken[table]:,})" for table, name in _ONLY_COPIES.items() if taken[table]]:
        when = time.strftime("%Y-%m-%d %H:%M", time.localtime(source.stat().st_mtime))
        yield f"Taken from the backup of {when}, as they were then: {', '.join(counts)}."


def _lost_messages(store: sqlite3.Connection) -> Iterator[str]:
    rows = store.execute("SELECT session_id, ref FROM messages WHERE body = ? ORDER BY 1, 2", (LOST,))
    for session_id, lost in groupby(rows, key=lambda row: row[0]):
        yield f"Not readable in session {session_id}: {list_refs([ref for _, ref in lost])}."


def _drop_broken_folds(draft: Path) -> None:
    """The session then folds again."""
    with editing(draft) as database:
        for session in list_sessions(database, None):
            for record in folds.list_folds(database, session.id):
                try:
                    folds.load_fold(database, session.id, record.number)
                except (ValueError, ZstdError):
                    with database.write() as connection:
                        connection.execute(delete(schema.folds).filter_by(session_id=session.id, number=record.number))
