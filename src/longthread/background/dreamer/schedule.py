"""When tasks run. Each project has one job in the worker's queue, which runs whatever is due."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from longthread.background.dreamer.dream import UNFINISHED, Busy, dream, lease
from longthread.background.dreamer.settings import settings_of
from longthread.background.dreamer.table import TASKS
from longthread.background.llm import is_configured
from longthread.config.config import load_config
from longthread.config.home import Home
from longthread.config.project import project_layer
from longthread.errors import UserError
from longthread.store import dreams, jobs
from longthread.store.database import Database
from longthread.store.projects import Checkout, register_checkout
from longthread.store.sessions import list_sessions

JOB = "dream"
AT_WORK = "at work on run"
_LOOK_AGAIN = 6 * 3_600  # seconds; the config may have changed
_WHEN_BUSY = 60


@dataclass(frozen=True)
class Listed:
    task: str
    schedule: str | None  # None if it is switched off
    has_model: bool
    next_run: float | None  # None also until the project has had a session
    last_run: float | None
    outcome: str
    fault: str = ""  # in its settings


def start_schedule(database: Database, project_id: int) -> None:
    jobs.enqueue(database, JOB, str(project_id), time.time())


def run_due(home: Home, database: Database, subject: str, clock: Callable[[], float] = time.time) -> float | None:
    """Run the first task that is due, once however many of its times have passed. Gives the time to come back."""
    project_id, config, now = int(subject), load_config(home.config_file), clock()
    if not (checkout := _latest_checkout(database, project_id)):
        return None  # its next session starts the schedule again

    def serve(name: str) -> None:
        with database.write() as connection:
            dreams.update_task(connection, project_id, name, served_at=clock())

    wake_at = now + _LOOK_AGAIN
    for name in TASKS:
        try:
            settings = settings_of(config, name)
        except UserError:  # `doctor` names the fault, and it must not hold up the other tasks
            continue
        served_at = dreams.task_state(database, project_id, name).served_at
        if not 0 < served_at <= now:  # it is new, or the clock was put back
            serve(name)
            served_at = now
        if not settings.enabled or project_layer(checkout.path).switches_off(name):
            continue
        if (due_at := settings.next_after(served_at)) > now:
            wake_at = min(wake_at, due_at)
            continue
        try:
            dream(home, database, checkout, name, scheduled=True)
        except Busy:
            return now + _WHEN_BUSY
        except Exception:
            serve(name)  # or it would stand before the others for ever
            raise
        serve(name)  # only now, so that a run that is killed is taken up again
        return clock()
    return wake_at


def overview(home: Home, database: Database, project_id: int) -> list[Listed]:
    config, now, listed = load_config(home.config_file), time.time(), []
    is_queued = any((job.kind, job.subject) == (JOB, str(project_id)) for job in jobs.list_jobs(database))
    states = {name: dreams.task_state(database, project_id, name) for name in TASKS}
    running = max(states, key=lambda name: states[name].ran_at) if _is_busy(home, project_id) else None
    project = project_layer(checkout.path if (checkout := _latest_checkout(database, project_id)) else "")
    for name, state in states.items():
        outcome = state.outcome.replace(UNFINISHED, AT_WORK) if name == running else state.outcome
        try:
            settings = settings_of(config, name)
        except UserError as fault:
            has_model = is_configured(config, "dreamer", name)
            listed.append(Listed(name, None, has_model, None, state.ran_at or None, outcome, str(fault)))
            continue
        settings = replace(settings, enabled=settings.enabled and not project.switches_off(name))
        next_run = max(settings.next_after(state.served_at or now), now) if settings.enabled and is_queued else None
        schedule = settings.schedule if settings.enabled else None
        listed.append(Listed(name, schedule, settings.has_model, next_run, state.ran_at or None, outcome))
    return listed


def _is_busy(home: Home, project_id: int) -> bool:
    try:
        with lease(home, project_id):
            return False
    except Busy:
        return True


def _latest_checkout(database: Database, project_id: int) -> Checkout | None:
    folders = dict.fromkeys(Path(each.directory) for each in list_sessions(database, project_id) if each.directory)
    checkouts = (register_checkout(database, folder) for folder in folders if folder.is_dir())
    # Another project may have taken the folder over.
    return next((checkout for checkout in checkouts if checkout.project_id == project_id), None)
