"""The workers' durable queue. A job says what to bring up to date, so asking twice adds nothing."""

from typing import NamedTuple

from sqlalchemy import ColumnElement, and_, delete, func, insert, select, true, update

from longthread.store.database import Database
from longthread.store.projects import projects_here
from longthread.store.schema.team import owned_jobs
from longthread.store.schema.work import jobs
from longthread.store.sql import lock

MOST_JOBS = 10_000  # for each user
# In a team, only their owner's own worker takes these: the first with a checkout of the project that is their
# subject, the second because they follow that user's config.
NEED_THE_CODE = ("checkout", "dream", "index-commits")
_PERSONAL = ("retention",)


class Job(NamedTuple):
    kind: str
    subject: str
    asked: int
    due_at: float
    failures: int
    owner_id: int | None = None  # if the team's server has claimed it


def enqueue(database: Database, kind: str, subject: str, due_at: float, *, sync: bool = True) -> bool:
    """False if the queue is full. Nothing is lost by that: a later job for the subject covers the same ground."""
    with database.write(sync=sync) as connection:
        lock(connection, "job", kind, subject)
        if connection.execute(update(jobs).where(_is(kind, subject)).values(asked=jobs.c.asked + 1)).rowcount:
            return True
        if connection.execute(select(func.count()).select_from(jobs)).scalar_one() >= MOST_JOBS:
            return False
        connection.execute(insert(jobs).values(kind=kind, subject=subject, asked=1, due_at=due_at, failures=0))
    return True


def claim(database: Database, kind: str, now: float, lease: float, *, overdue: float = 0) -> Job | None:
    """The job that has been due longest, by `overdue` at least. If its worker dies, it is due when the lease ends."""
    table = owned_jobs if database.is_admin else jobs
    due = select(table).where(table.c.kind == kind, table.c.due_at <= now - overdue).order_by(table.c.due_at).limit(1)
    due = due.where(_within_reach(database)).with_for_update(skip_locked=True)
    with database.write() as connection:
        if not (row := connection.execute(due).first()):
            return None
        key = {name: value for name, value in row._asdict().items() if name in ("kind", "subject", "owner_id")}
        connection.execute(update(table).filter_by(**key).values(due_at=now + lease))
    return Job(*row)


def finish(database: Database, job: Job, now: float) -> None:
    """Remove a job from the queue, unless it was asked for again while it ran."""
    with database.write() as connection:
        connection.execute(delete(jobs).where(_is(job.kind, job.subject), jobs.c.asked == job.asked))
        connection.execute(update(jobs).where(_is(job.kind, job.subject)).values(due_at=now, failures=0))


def renew(database: Database, job: Job, until: float) -> None:
    with database.write() as connection:
        connection.execute(update(jobs).where(_is(job.kind, job.subject)).values(due_at=until))


def postpone(database: Database, job: Job, due_at: float, *, failed: bool) -> None:
    failures = job.failures + 1 if failed else 0
    with database.write() as connection:
        connection.execute(update(jobs).where(_is(job.kind, job.subject)).values(due_at=due_at, failures=failures))


def list_jobs(database: Database) -> list[Job]:
    with database.read() as connection:
        return [Job(*row) for row in connection.execute(select(jobs).order_by(jobs.c.due_at))]


def due_kinds(database: Database, now: float) -> set[str]:
    """The kinds of due job that this process may claim."""
    table = owned_jobs if database.is_admin else jobs
    query = select(table.c.kind).where(table.c.due_at <= now, _within_reach(database))
    with database.read() as connection:
        return set(connection.scalars(query.distinct()))


def _within_reach(database: Database) -> ColumnElement[bool]:
    if not database.is_team:
        return true()
    if not database.sees_code:
        return (owned_jobs if database.is_admin else jobs).c.kind.not_in(NEED_THE_CODE + _PERSONAL)
    return jobs.c.kind.not_in(NEED_THE_CODE) | jobs.c.subject.in_([str(each) for each in projects_here(database)])


def _is(kind: str, subject: str) -> ColumnElement[bool]:
    return and_(jobs.c.kind == kind, jobs.c.subject == subject)
