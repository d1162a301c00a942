"""Our own failures, kept for `status`."""

from typing import NamedTuple

from sqlalchemy import delete, insert, select

from longthread.store.database import Database
from longthread.store.packing import storable
from longthread.store.schema import problems

_KEPT = 200


class Problem(NamedTuple):
    session_id: str | None
    created_at: float
    text: str


def save_problem(database: Database, problem: Problem) -> None:
    row = problem._replace(text=storable(problem.text))._asdict()
    with database.write() as connection:
        newest = connection.execute(insert(problems).values(row).returning(problems.c.id)).scalar_one()
        connection.execute(delete(problems).where(problems.c.id <= newest - _KEPT))


def list_problems(database: Database, since: float) -> list[Problem]:
    columns = (problems.c[name] for name in Problem._fields)
    query = select(*columns).where(problems.c.created_at >= since).order_by(problems.c.id)
    with database.read() as connection:
        return [Problem(*row) for row in connection.execute(query)]
