"""Counts over the whole store that are cheap to take often. None reads a message."""

from typing import NamedTuple

from sqlalchemy import ColumnElement, Table, func, select

from longthread.store.database import Database
from longthread.store.schema import requests

_SUMMED = ("input", "read", "written", "output", "cost", "baseline_cost")


class Place(NamedTuple):
    """The last request that a reader has seen."""

    id: int = 0
    created_at: float = 0.0


def newest_request(database: Database) -> Place:
    query = select(requests.c.id, requests.c.created_at).order_by(requests.c.id.desc()).limit(1)
    with database.read() as connection:
        return Place(*connection.execute(query).first() or ())


def sum_requests(database: Database, after: Place, through: Place) -> dict[str, float]:
    """By column, with their number as `requests`."""
    sums = [
        func.count().label("requests"),
        *(func.coalesce(func.sum(requests.c[name]), 0).label(name) for name in _SUMMED),
    ]
    with database.read() as connection:
        # The id of a deleted request is given out again, and then only the time tells what is new.
        stands = connection.scalar(select(requests.c.created_at).filter_by(id=after.id)) == after.created_at
        is_new = requests.c.id > after.id if stands else requests.c.created_at > after.created_at
        return connection.execute(select(*sums).where(is_new, requests.c.id <= through.id)).one()._asdict()


def count_rows(database: Database, table: Table, *which: ColumnElement[bool]) -> int:
    with database.read() as connection:
        return connection.execute(select(func.count()).select_from(table).where(*which)).scalar_one()
