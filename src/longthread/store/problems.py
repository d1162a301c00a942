"""Our own failures, kept for `status`."""

from typing import NamedTuple

from sqlalchemy import ColumnElement, column, delete, insert, select, true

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
    with database.write(sync=False) as connection:
        connection.execute(insert(problems).values(row))
        newest = select(problems.c.id).where(_own(database)).order_by(problems.c.id.desc()).limit(_KEPT)
        connection.execute(delete(problems).where(_own(database), problems.c.id.not_in(newest)))


def list_problems(database: Database, since: float) -> list[Problem]:
    columns = (problems.c[name] for name in Problem._fields)
    query = select(*columns).where(_own(database), problems.c.created_at >= since).order_by(problems.c.id)
    with database.read() as connection:
        return [Problem(*row) for row in connection.execute(query)]


def _own(database: Database) -> ColumnElement[bool]:
    """Select this user's problems. No policy filters for a team's server, whose own problems have no owner."""
    return column("owner_id").is_(None) if database.is_admin else true()
