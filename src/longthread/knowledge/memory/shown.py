"""Which code each reader was last shown beside a memory, so that their confirmation vouches for no other."""

import time
from collections.abc import Iterable
from contextlib import suppress

from sqlalchemy.exc import DBAPIError

from longthread.git import digest
from longthread.knowledge.memory.standing import Standing
from longthread.store import dreams
from longthread.store.database import Database
from longthread.store.projects import Checkout

_TASK = "shown"  # kept beside the dreamer's marks, which are also stamps of what was last seen of an item
_KEPT_SECONDS = 90 * 86_400


def note_shown(database: Database, checkout: Checkout, reader: str, shown: Iterable[Standing]) -> None:
    """`reader` is a session's id, or the user."""
    if not (stamps := {_key(checkout, reader, each): each.stamp for each in shown if not each.unchecked}):
        return
    with (
        suppress(DBAPIError),
        database.write(sync=False) as connection,
    ):  # a store that cannot be written can still be read
        dreams.drop_marks(connection, checkout.project_id, _TASK, before=time.time() - _KEPT_SECONDS)
        for key, stamp in stamps.items():
            dreams.save_mark(connection, checkout.project_id, _TASK, key, dreams.Mark(stamp, time.time()))


def last_shown(database: Database, checkout: Checkout, reader: str, standing: Standing) -> str:
    """The stamp; empty if this reader has not been shown the memory's code."""
    mark = dreams.marks_of(database, checkout.project_id, _TASK).get(_key(checkout, reader, standing))
    return mark.stamp if mark else ""


def _key(checkout: Checkout, reader: str, standing: Standing) -> str:
    return digest(f"{checkout.path}\0{reader}\0{standing.memory.fingerprint}")
