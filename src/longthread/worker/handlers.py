"""The kinds of job. A new one is a function and a line in the table."""

import time

from longthread.search.upkeep import catch_up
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
        tally_reads(database, session)


def _index(home: Home, database: Database, project_id: str) -> float | None:
    return time.time() if catch_up(home, database, int(project_id), _INDEX_SLICE) else None


HANDLERS = {
    "session": Handler(_session_grew, lease=300),
    "index": Handler(_index, lease=120),
}
