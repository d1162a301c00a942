"""The record of background runs, and each day's spend."""

import os
import time
from dataclasses import dataclass, fields
from typing import Any, NamedTuple

from sqlalchemy import Connection, Row, cast, func, insert, or_, select, update

from longthread.store.database import Database
from longthread.store.packing import storable
from longthread.store.schema.runs import daily_spend, runs

RUNNING, OK, KILLED, INTERRUPTED = "running", "ok", "killed", "interrupted"
STOPPED_BY_USER = "You stopped the run."
_GRACE = 600  # seconds past its deadline after which a run is dead, whoever has its process id now


class Spend(NamedTuple):
    input_tokens: int = 0
    output_tokens: int = 0
    dollars: float = 0.0

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens

    def less(self, other: "Spend") -> "Spend":
        return Spend(
            self.input_tokens - other.input_tokens,
            self.output_tokens - other.output_tokens,
            self.dollars - other.dollars,
        )


class DayTotal(NamedTuple):
    tokens: int = 0
    dollars: float = 0.0


@dataclass(frozen=True)
class RunRecord:
    id: int
    role: str
    task: str
    project_id: int | None
    session_id: str | None
    started_at: float
    seconds: float
    model: str
    requests: int
    input_tokens: int
    output_tokens: int
    dollars: float
    outcome: str
    cause: str
    result: str


def start_run(
    database: Database, role: str, task: str, project_id: int | None, session_id: str | None, timeout: float
) -> int:
    now = time.time()
    subject = {"role": role, "task": task, "project_id": project_id, "session_id": session_id, "pid": os.getpid()}
    times = {"started_at": now, "updated_at": now, "deadline": now + timeout}
    blank = {"model": "", "requests": 0, "outcome": RUNNING, "cause": "", "result": "", **Spend()._asdict()}
    with database.write() as connection:
        return int(connection.execute(insert(runs).values(subject | times | blank).returning(runs.c.id)).scalar_one())


def end_run(database: Database, run_id: int, outcome: str, cause: str, result: str) -> None:
    """A run that was stopped keeps that outcome."""
    with database.write() as connection:
        _end(connection, run_id, outcome, cause)
        connection.execute(update(runs).where(runs.c.id == run_id).values(result=storable(result)))


def stop_run(database: Database, run_id: int, cause: str = STOPPED_BY_USER) -> bool:
    """Whichever process has the run finds this and gives up. False if it is not running."""
    with database.write() as connection:
        return _end(connection, run_id, INTERRUPTED, cause)


def is_stopped(database: Database, run_id: int) -> bool:
    with database.read() as connection:
        return connection.execute(select(runs.c.id).filter_by(id=run_id, outcome=INTERRUPTED)).first() is not None


def reserve(database: Database, run_id: int, day: str, model: str, most: Spend, cap: DayTotal) -> bool:
    """Charge a request the most that it can cost, before it is sent. False if that would pass the day's cap."""
    with database.write("spend") as connection:
        spent = _day_total(connection, day)
        if spent.tokens + most.tokens > cap.tokens or (most.dollars and spent.dollars + most.dollars > cap.dollars):
            return False
        _charge(connection, run_id, day, most)
        connection.execute(update(runs).where(runs.c.id == run_id).values(model=model, requests=runs.c.requests + 1))
    return True


def settle(database: Database, run_id: int, day: str, reserved: Spend, actual: Spend) -> None:
    with database.write("spend") as connection:
        _charge(connection, run_id, day, actual.less(reserved))


def day_total(database: Database, day: str) -> DayTotal:
    with database.read() as connection:
        return _day_total(connection, day)


def list_runs(database: Database, project_id: int | None = None, limit: int | None = None) -> list[RunRecord]:
    """Newest first. A project's list includes the runs that belong to no project."""
    query = select(runs).order_by(runs.c.id.desc()).limit(limit)
    if project_id is not None:
        query = query.where(or_(runs.c.project_id == project_id, runs.c.project_id.is_(None)))
    with database.read() as connection:
        return [_record(database, row) for row in connection.execute(query)]


def latest_failures(database: Database, project_id: int | None = None) -> dict[str, RunRecord]:
    """By role, the newest run that failed and has not been followed by a good run of its task."""
    ended = select(func.max(runs.c.id)).where(runs.c.outcome != RUNNING).group_by(runs.c.role, runs.c.task)
    # A run that needed no model says nothing about whether the model works again.
    ended = ended.where(or_(runs.c.requests > 0, runs.c.outcome != OK))
    newest = select(func.max(runs.c.id)).group_by(runs.c.role, runs.c.task)
    if project_id is not None:
        ended, newest = (query.where(runs.c.project_id == project_id) for query in (ended, newest))
    query = select(runs).where(or_(runs.c.id.in_(ended), runs.c.id.in_(newest))).order_by(runs.c.id)
    with database.read() as connection:
        records = [_record(database, row) for row in connection.execute(query)]
    return {run.role: run for run in records if run.outcome not in (OK, RUNNING, INTERRUPTED)}


def session_spend(database: Database, session_id: str) -> Spend:
    sums = (cast(func.coalesce(func.sum(runs.c[name]), 0), runs.c[name].type) for name in Spend._fields)
    with database.read() as connection:
        return Spend(*connection.execute(select(*sums).where(runs.c.session_id == session_id)).one())


def _end(connection: Connection, run_id: int, outcome: str, cause: str) -> bool:
    ending = {"outcome": outcome, "cause": storable(cause), "updated_at": time.time()}
    return bool(connection.execute(update(runs).filter_by(id=run_id, outcome=RUNNING).values(ending)).rowcount)


def _day_total(connection: Connection, day: str) -> DayTotal:
    """Sum a day's spend. A team's server has a row for each member."""
    rows = connection.execute(select(daily_spend).where(daily_spend.c.day == day)).all()
    return DayTotal(sum(row.tokens for row in rows), sum(row.dollars for row in rows))


def _charge(connection: Connection, run_id: int, day: str, spend: Spend) -> None:
    added = {name: runs.c[name] + amount for name, amount in spend._asdict().items()}
    connection.execute(update(runs).where(runs.c.id == run_id).values(updated_at=time.time(), **added))
    added = {"tokens": daily_spend.c.tokens + spend.tokens, "dollars": daily_spend.c.dollars + spend.dollars}
    if not connection.execute(update(daily_spend).where(daily_spend.c.day == day).values(added)).rowcount:
        connection.execute(insert(daily_spend).values(day=day, tokens=spend.tokens, dollars=spend.dollars))


def _record(database: Database, row: Row[Any]) -> RunRecord:
    values = {**row._asdict(), "seconds": row.updated_at - row.started_at, "dollars": round(max(row.dollars, 0.0), 8)}
    # In a team the process may be another machine's, and then only its deadline tells.
    if row.outcome == RUNNING and (time.time() > row.deadline + _GRACE or not (database.is_team or _is_alive(row.pid))):
        values |= {"outcome": KILLED, "cause": "Its process ended before the run did."}
    elif row.outcome == RUNNING:
        values["seconds"] = time.time() - row.started_at
    return RunRecord(**{field.name: values[field.name] for field in fields(RunRecord)})


def _is_alive(pid: int) -> bool:
    if os.name != "posix":  # there, a signal is no harmless probe
        return True
    try:
        os.kill(pid, 0)
    except OSError:
        return False
    return True
