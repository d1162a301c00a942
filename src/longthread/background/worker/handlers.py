"""The kinds of job. A new one is a function and a line in the table."""

import logging
import time

from longthread.background import backups, retention
from longthread.background.agent_memory import take_in
from longthread.background.dreamer import schedule
from longthread.background.historian.backlog import TASK as SUMMARISE
from longthread.background.historian.learning import deliver_memories
from longthread.background.historian.update import update_session
from longthread.background.llm import is_configured
from longthread.background.worker.loop import Handler
from longthread.background.worker.tally import tally_reads
from longthread.config.config import load_config
from longthread.config.home import Home
from longthread.knowledge.history.recent_work import update_recap
from longthread.knowledge.search.upkeep import catch_up
from longthread.store import jobs
from longthread.store.database import Database
from longthread.store.file_reads import uncounted
from longthread.store.historian import sessions_with_proposals
from longthread.store.projects import Checkout, checkout_here, checkout_of
from longthread.store.sessions import find_session

_INDEX_SLICE = 20  # seconds; then another project has its turn


def _session_grew(home: Home, database: Database, session_id: str) -> None:
    if session := find_session(database, session_id):
        jobs.enqueue(database, "index", str(session.project_id), time.time())
        if session.role == "main":
            update_recap(database, session)
        if not database.is_team:
            if session.role == "main":
                _take_in(home, database, checkout_of(session.project_id, session.directory))
            schedule.start_schedule(database, session.project_id)
            tally_reads(database, session)
            retention.start_schedule(home, database)
            backups.start_schedule(home, database)
        elif session.directory:
            jobs.enqueue(database, "checkout", str(session.project_id), time.time())
        _wake_historian(home, database, session_id)


def _at_the_checkout(home: Home, database: Database, subject: str) -> None:
    """What a team's sessions leave to the machine that has their code and their owner's config."""
    project_id = int(subject)
    jobs.enqueue(database, "index-commits", subject, time.time())
    schedule.start_schedule(database, project_id)
    retention.start_schedule(home, database)
    if checkout := checkout_here(database, project_id, ""):
        _take_in(home, database, checkout)
    for session_id in {*uncounted(database, project_id), *sessions_with_proposals(database, project_id)}:
        if session := find_session(database, session_id):
            tally_reads(database, session)
            deliver_memories(database, session)


def _take_in(home: Home, database: Database, checkout: Checkout) -> None:
    for fault in take_in(database, load_config(home.config_file), checkout):
        logging.getLogger(__name__).warning("%s", fault)


def _index(home: Home, database: Database, project_id: str) -> float | None:
    return time.time() if catch_up(home, database, int(project_id), _INDEX_SLICE) else None


def _has_historian(home: Home) -> bool:
    return is_configured(load_config(home.config_file), "historian", SUMMARISE)


def _wake_historian(home: Home, database: Database, session_id: str) -> None:
    if database.is_team or _has_historian(home):  # another of a team's workers may have the model
        jobs.enqueue(database, "historian", session_id, time.time())


def _summarise(home: Home, database: Database, session_id: str) -> float | None:
    report = update_session(home, database, session_id)
    if report.next_look:  # a job of its own, since new messages do not bring a postponed job forward
        jobs.enqueue(database, "historian-alarm", session_id, report.next_look)
    return report.again_at


HANDLERS = {
    "historian": Handler(_summarise, lease=120, is_equipped=_has_historian),
    "historian-alarm": Handler(_wake_historian, lease=60),
    "session": Handler(_session_grew, lease=300),
    "index": Handler(_index, lease=120),
    "index-commits": Handler(_index, lease=120),
    "checkout": Handler(_at_the_checkout, lease=300),
    backups.JOB: Handler(backups.run_due, lease=600),
    retention.JOB: Handler(retention.run_due, lease=600),
    schedule.JOB: Handler(schedule.run_due, lease=600),
}
