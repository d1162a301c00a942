"""The worker's durable queue. A job says what to bring up to date, so asking twice adds nothing."""

from typing import NamedTuple

from sqlalchemy import ColumnElement, and_, delete, func, insert, select, update

from longthread.store.database import Database
from longthread.store.schema.work import jobs

MOST_JOBS = 10_000


class Job(NamedTuple):
    kind: str
    subject: str
    asked: int
    due_at: float
    failures: int


def enqueue(database: Database, kind: str, subject: str, due_at: float) -> bool:
    """False if the queue is full. Nothing is lost by that: a later job for the subject covers the same ground."""
    with database.write() as connection:
        if connection.execute(update(jobs).where(_is(kind, subject)).values(asked=jobs.c.asked + 1)).rowcount:
            return True
        if connection.execute(select(func.count()).select_from(jobs)).scalar_one() >= MOST_JOBS:
            return False
        connection.execute(insert(jobs).values(Job(kind, subject, 1, due_at, 0)._asdict()))
    return True


def claim(database: Database, kind: str, now: float, lease: float) -> Job | None:
    """The job that has been due longest. If its worker dies, it is due again when the lease ends."""
    due = select(jobs).where(jobs.c.kind == kind, jobs.c.due_at <= now).order_by(jobs.c.due_at).limit(1)
    with database.write() as connection:
        if not (row := connection.execute(due).first()):
            return None
        job = Job(*row)
        connection.execute(update(jobs).where(_is(job.kind, job.subject)).values(due_at=now + lease))
    return job


def finish(database: Database, job: Job, now: float) -> None:
    """It leaves the queue, unless it was asked for again while it ran."""
    with database.write() as connection:
        connection.execute(delete(jobs).where(_is(job.kind, job.subject), jobs.c.asked == job.asked))
        connection.execute(update(jobs).where(_is(job.kind, job.subject)).values(due_at=now, failures=0))


def postpone(database: Database, job: Job, due_at: float, *, failed: bool) -> None:
    failures = job.failures + 1 if failed else 0
    with database.write() as connection:
        connection.execute(update(jobs).where(_is(job.kind, job.subject)).values(due_at=due_at, failures=failures))


def list_jobs(database: Database) -> list[Job]:
    with database.read() as connection:
        return [Job(*row) for row in connection.execute(select(jobs).order_by(jobs.c.due_at))]


def due_kinds(database: Database, now: float) -> set[str]:
    with database.read() as connection:
        return set(connection.scalars(select(jobs.c.kind).where(jobs.c.due_at <= now).distinct()))


def _is(kind: str, subject: str) -> ColumnElement[bool]:
    return and_(jobs.c.kind == kind, jobs.c.subject == subject)
