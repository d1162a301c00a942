"""A session's requests for charts and tables, cut down to size in SQL."""

from typing import Any

from sqlalchemy import BigInteger, Double, case, cast, func, select

from longthread.store.database import Database
from longthread.store.misses import Difference
from longthread.store.packing import unpack_value
from longthread.store.schema import requests

_LISTED = ("id", "head", "created_at", "measured", "input", "read", "written", "miss", "difference")


def request_trend(database: Database, session_id: str, most: int) -> list[dict[str, Any]]:
    """At most so many points, each for an equal run of requests: its peak sizes, and its mean use of the cache."""
    column, ours = requests.c, requests.c.session_id == session_id
    view = case((column.view_estimate > 1, column.view_estimate), else_=1)
    steps = select(
        func.row_number().over(order_by=column.id).label("number"),
        (column.fold > func.lag(column.fold, 1, 0).over(order_by=column.id)).label("folded"),
        (cast(column.history_estimate, BigInteger) * column.input // view).label("history"),
        column.miss.is_not(None).label("missed"),
        *(column[name] for name in ("created_at", "input", "read", "written")),
    )
    step = steps.where(ours).subquery().c
    points = select(
        func.min(step.number).label("first"),
        func.max(step.number).label("last"),
        func.max(step.created_at).label("time"),
        func.max(step.history).label("history"),
        func.max(step.input).label("view"),
        *(cast(func.avg(step[name]), Double).label(name) for name in ("input", "read", "written")),
        func.count().filter(step.folded).label("folds"),
        func.count().filter(step.missed).label("misses"),
    )
    with database.read() as connection:
        run = (connection.scalar(select(func.count()).where(ours)) or 0) // most + 1
        rows = connection.execute(points.group_by((step.number - 1) // run).order_by("first"))
        return [dict(row) for row in rows.mappings()]


def page_of_requests(
    database: Database, session_id: str, offset: int, most: int, *, only_misses: bool
) -> list[dict[str, Any]]:
    """Newest first."""
    query = select(*(requests.c[name] for name in _LISTED)).where(requests.c.session_id == session_id)
    if only_misses:
        query = query.where(requests.c.miss.is_not(None))
    with database.read() as connection:
        rows = connection.execute(query.order_by(requests.c.id.desc()).offset(offset).limit(most)).mappings().all()
    return [{**row, "difference": row["difference"] and unpack_value(row["difference"], Difference)} for row in rows]
