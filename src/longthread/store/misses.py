"""Why a request did not find its prefix in the provider's cache."""

from typing import Literal

from msgspec import Struct
from sqlalchemy import func, select, update

from longthread.store.database import Database
from longthread.store.packing import pack_value
from longthread.store.schema import requests

MissCause = Literal["expiry", "model", "setup", "fold", "history", "provider"]


class Difference(Struct, frozen=True):
    """Where a view first departs from the one before it. The excerpts are redacted."""

    place: str
    shared: str  # what leads up to it
    before: str
    after: str


def save_miss(database: Database, session_id: str, cause: MissCause, difference: Difference | None) -> None:
    """Store the cause of a miss for the session's latest request."""
    latest = select(func.max(requests.c.id)).where(requests.c.session_id == session_id).scalar_subquery()
    values = {"miss": cause, "difference": pack_value(difference) if difference else None}
    with database.write(sync=False) as connection:
        connection.execute(update(requests).where(requests.c.id == latest).values(values))


def count_misses(database: Database, session_id: str) -> dict[MissCause, int]:
    wanted = requests.c.session_id == session_id, requests.c.miss.is_not(None)
    query = select(requests.c.miss, func.count()).where(*wanted).group_by(requests.c.miss)
    with database.read() as connection:
        return {row.miss: row[1] for row in connection.execute(query)}
