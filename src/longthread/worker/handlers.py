"""The kinds of job. A new one is a function and a line in the table."""

import time

from longthread.care import retention
from longthread.dreamer import schedule
from longthread.historian.backlog import TASK as SUMMARISE
from longthread.historian.update import update_session
from longthread.models import is_configured
from longthread.search.upkeep import catch_up
from longthread.settings.config import load_config
from longthread.settings.home import Home
from longthread.store import jobs
from longthread.store.database import Database
from longthread.store.sessions import find_session
from longthread.worker.loop import Handler
from longthread.worker.tally import tally_reads

_INDEX_SLICE = 20  # seconds; then another project has its turn


def _session_grew(home: Home, database: Database, session_id: str) -> None:
    if session := find_session(database, session_id):
        jobs.enqueue(database, "index", str(session.project_id), time.time())
        schedule.start_schedule(database, session.project_id)
        tally_reads(database, session)
        _wake_historian(home, database, session_id)
        retention.start_schedule(home, database)


def _index(home: Home, database: Database, project_id: str) -> float | None:
    return time.time() if catch_up(home, database, int(project_id), _INDEX_SLICE) else None


def _wake_historian(home: Home, database: Database, session_id: str) -> None:
    if is_configured(load_config(home.config_file), "historian", SUMMARISE):
        jobs.enqueue(database, "historian", session_id, time.time())


def _summarise(home: Home, database: Database, session_id: str) -> float | None:
    report = update_session(home, database, session_id)
    if report.next_look:  # a job of its own, since new messages do not bring a postponed job forward
        jobs.enqueue(database, "historian-alarm", session_id, report.next_look)
    return report.again_at


HANDLERS = {
    "historian": Handler(_summarise, lease=120),
    "historian-alarm": Handler(_wake_historian, lease=60),
    "session": Handler(_session_grew, lease=300),
    "index": Handler(_index, lease=120),
    retention.JOB: Handler(retention.run_due, lease=600),
    schedule.JOB: Handler(schedule.run_due, lease=600),
}
