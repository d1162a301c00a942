"""Running the queue's jobs, each kind in a lane of its own so that a slow one holds up no other."""

import logging
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from sqlalchemy.exc import DBAPIError

from longthread.config.home import Home
from longthread.config.live import with_good_config
from longthread.errors import UserError
from longthread.store import jobs
from longthread.store.database import Database
from longthread.store.problems import Problem, save_problem

log = logging.getLogger(__name__)

_FIRST_RETRY, _LONGEST_RETRY = 30.0, 6 * 3_600.0
_POLL_SECONDS = 1.0
_LEFT_TO_OTHERS = 1_800.0  # seconds


@dataclass(frozen=True)
class Handler:
    """`run` must be safe to kill and to repeat. It gives the time at which to run it again, if any."""

    run: Callable[[Home, Database, str], float | None]
    lease: float  # seconds after which a job that has not finished counts as abandoned
    is_equipped: Callable[[Home], bool] = lambda home: True  # if not, a team's other workers get the first chance


def run_one(
    home: Home, database: Database, kind: str, handler: Handler, clock: Callable[[], float] = time.time
) -> bool:
    """False if no job of this kind was due."""
    home = with_good_config(home)
    overdue = 0.0
    with suppress(UserError):  # a broken config is for the job to report
        overdue = _LEFT_TO_OTHERS if database.is_team and not handler.is_equipped(home) else 0
    if not (job := jobs.claim(database, kind, clock(), handler.lease, overdue=overdue)):
        return False
    if job.owner_id:
        database = database.as_user(job.owner_id)
    try:
        with _renewing(database, job, handler.lease, clock):
            again_at = handler.run(home, database, job.subject)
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
    """Run jobs until none is due for a while. It survives an outage; cut-off jobs return when their leases end."""
    busy_at, complaint = time.monotonic(), ""

    def drain(kind: str) -> None:
        nonlocal busy_at
        try:
            while run_one(home, database, kind, handlers[kind]):
                busy_at = time.monotonic()
        except DBAPIError as fault:
            log.error("The %s job was cut off. %s", kind, database.explain(fault))

    lanes: dict[str, threading.Thread] = {}
    while True:
        try:
            due, complaint = jobs.due_kinds(database, time.time()), ""
        except DBAPIError as fault:
            if complaint != database.explain(fault):
                log.error("%s", complaint := database.explain(fault))
            due = set()
        for kind in due & handlers.keys() - lanes.keys():
            lanes[kind] = threading.Thread(target=drain, args=(kind,), daemon=True)
            lanes[kind].start()
        polled_at = time.monotonic()
        time.sleep(_POLL_SECONDS if lanes or idle_seconds else 0)
        lanes = {kind: lane for kind, lane in lanes.items() if lane.is_alive()}
        if not lanes and polled_at - busy_at >= idle_seconds:
            return


@contextmanager
def _renewing(database: Database, job: jobs.Job, lease: float, clock: Callable[[], float]) -> Iterator[None]:
    """Or another worker would take a long job for an abandoned one, and pay for it a second time."""
    done = threading.Event()

    def renew() -> None:
        while not done.wait(lease / 3):
            with suppress(DBAPIError):
                jobs.renew(database, job, clock() + lease)

    (renewer := threading.Thread(target=renew, daemon=True)).start()
    try:
        yield
    finally:
        done.set()
        renewer.join()
