"""What each answered request weighed and cost. The columns are explained in schema/journal.py."""

from typing import NamedTuple

from sqlalchemy import Connection, func, insert, select

from longthread.store.database import Database
from longthread.store.schema import requests

_INSERT = insert(requests)


class RequestRecord(NamedTuple):
    head: int
    fold: int
    created_at: float
    model: str
    setup: int
    window: int
    history_estimate: int
    view_estimate: int
    measured: bool
    input: int
    read: int
    written: int
    output: int
    cost: float
    baseline_tokens: int
    baseline_cost: float
    dollars_per_token: float | None
    shadow_fold: int | None = None
    shadow_tokens: int | None = None
    shadow_cost: float | None = None


class Totals(NamedTuple):
    requests: int
    measured_input: int
    measured_read: int
    cost: float
    baseline_cost: float
    dollars_saved: float | None
    input: int
    baseline_tokens: int
    dollars: float | None


class ShadowTotals(NamedTuple):
    requests: int
    folds: int
    input: int
    shadow_tokens: int
    cost: float
    shadow_cost: float
    dollars_saved: float | None


def insert_request(connection: Connection, session_id: str, record: RequestRecord) -> None:
    connection.execute(_INSERT, {"session_id": session_id, **record._asdict()})


def recent_requests(database: Database, session_id: str, count: int) -> list[RequestRecord]:
    """Oldest first."""
    columns = (requests.c[name] for name in RequestRecord._fields)
    query = select(*columns).where(requests.c.session_id == session_id).order_by(requests.c.id.desc()).limit(count)
    with database.read() as connection:
        return [RequestRecord(*row) for row in connection.execute(query)][::-1]


def request_totals(database: Database, session_id: str) -> Totals:
    column = requests.c
    query = select(
        func.count(),
        func.coalesce(func.sum(column.input).filter(column.measured), 0),
        func.coalesce(func.sum(column.read).filter(column.measured), 0),
        func.coalesce(func.sum(column.cost), 0.0),
        func.coalesce(func.sum(column.baseline_cost), 0.0),
        func.sum((column.baseline_cost - column.cost) * column.dollars_per_token),
        func.coalesce(func.sum(column.input), 0),
        func.coalesce(func.sum(column.baseline_tokens), 0),
        func.sum(column.cost * column.dollars_per_token),
    ).where(column.session_id == session_id)
    with database.read() as connection:
        return Totals(*connection.execute(query).one())


def shadow_totals(database: Database, session_id: str) -> ShadowTotals:
    column = requests.c
    query = select(
        func.count(),
        func.count(column.shadow_fold.distinct()).filter(column.shadow_fold > 0),
        func.coalesce(func.sum(column.input), 0),
        func.coalesce(func.sum(column.shadow_tokens), 0),
        func.coalesce(func.sum(column.cost), 0.0),
        func.coalesce(func.sum(column.shadow_cost), 0.0),
        func.sum((column.cost - column.shadow_cost) * column.dollars_per_token),
    ).where(column.session_id == session_id, column.shadow_fold.is_not(None))
    with database.read() as connection:
        return ShadowTotals(*connection.execute(query).one())
