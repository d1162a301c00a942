"""Running the queue's jobs, each kind in a lane of its own so that a slow one holds up no other."""

import logging
import threading
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from longthread.errors import UserError
from longthread.settings.home import Home
from longthread.settings.live import with_good_config
from longthread.store import jobs
from longthread.store.database import Database
from longthread.store.problems import Problem, save_problem

log = logging.getLogger(__name__)

_FIRST_RETRY, _LONGEST_RETRY = 30.0, 6 * 3_600.0
_POLL_SECONDS = 1.0


@dataclass(frozen=True)
class Handler:
    """`run` must be safe to kill and to repeat. It gives the time at which to run it again, if any."""

    run: Callable[[Home, Database, str], float | None]
    lease: float  # seconds after which a job that has not finished counts as abandoned


def run_one(
    home: Home, database: Database, kind: str, handler: Handler, clock: Callable[[], float] = time.time
) -> bool:
    """False if no job of this kind was due."""
    if not (job := jobs.claim(database, kind, clock(), handler.lease)):
        return False
    try:
        again_at = handler.run(with_good_config(home), database, job.subject)
    except Exception as fault:
        # Only our own messages are known to quote no conversation.
        cause = str(fault) if isinstance(fault, UserError) else type(fault).__name__
        log.error("The %s job failed: %s", kind, cause)
        save_problem(
            database, Problem(None, clock(), f"Background work ({kind}) failed and will be tried again: {cause}")
        )
        delay = min(_FIRST_RETRY * 2 ** min(job.failures, 16), _LONGEST_RETRY)
        jobs.postpone(database, job, clock() + delay, failed=True)
    else:
        if again_at is None:
            jobs.finish(database, job, clock())
        else:
            jobs.postpone(database, job, again_at, failed=False)
    return True


def work_until_idle(home: Home, database: Database, handlers: Mapping[str, Handler], idle_seconds: float) -> None:
    def drain(kind: str) -> None:
        while run_one(home, database, kind, handlers[kind]):
            pass

    lanes: dict[str, threading.Thread] = {}
    busy_at = time.monotonic()
    while True:
        lanes = {kind: lane for kind, lane in lanes.items() if lane.is_alive()}
        for kind in jobs.due_kinds(database, time.time()) & handlers.keys() - lanes.keys():
            lanes[kind] = threading.Thread(target=drain, args=(kind,), daemon=True)
            lanes[kind].start()
        if lanes:
            busy_at = time.monotonic()
        elif time.monotonic() - busy_at >= idle_seconds:
            return
        time.sleep(_POLL_SECONDS)
