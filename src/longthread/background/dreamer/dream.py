"""One run of one task."""

import secrets
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import filelock

from longthread.background.dreamer.batches import Batches
from longthread.background.dreamer.report import DreamReport
from longthread.background.dreamer.settings import TaskSettings, settings_of
from longthread.background.dreamer.table import entry_of
from longthread.background.dreamer.task import Item, Task
from longthread.background.llm import ModelFailure, open_run
from longthread.config.config import load_config
from longthread.config.home import Home
from longthread.core.text import one_line
from longthread.errors import UserError
from longthread.knowledge.memory.draft import project_of
from longthread.redaction import redact
from longthread.store import dreams
from longthread.store.database import Database
from longthread.store.packing import storable
from longthread.store.projects import Checkout

UNFINISHED = "unfinished run"
_NO_MODEL = "The rest needs a model. Set model under [background] in config.toml."
_LONGEST_CAUSE = 400
_FAILURES_BEFORE_REST, _REST_SECONDS = 3, 7 * 86_400


class Busy(UserError):
    def __init__(self) -> None:
        super().__init__(
            "The dreamer is at work in this project. Try again when `longthread dream` shows it has ended."
        )


@contextmanager
def lease(home: Home, project_id: int) -> Iterator[None]:
    """Allow only one run at a time in a project. The system frees the lease when its process dies."""
    lock = filelock.FileLock(home.data / f"dream-{project_id}.lock", mode=0o600)
    try:
        lock.acquire(timeout=0.5)  # a listing takes it for a moment
    except filelock.Timeout:
        raise Busy from None
    try:
        yield
    finally:
        lock.release()


def preview(home: Home, database: Database, checkout: Checkout, name: str) -> DreamReport:
    """What a run would take on. It changes nothing and calls no model."""
    settings_of(load_config(home.config_file), name)
    task = entry_of(name).kind(name, home, database, checkout, "")
    return _opening(task, task.items())


def dream(
    home: Home,
    database: Database,
    checkout: Checkout,
    name: str,
    progress: Callable[[str], None] = lambda line: None,
    *,
    scheduled: bool = False,
) -> DreamReport:
    settings, project_id = settings_of(load_config(home.config_file), name), project_of(checkout)
    if not Path(checkout.path).is_dir():
        raise UserError(f"The folder {checkout.path} is gone. Run the task from a checkout of the project.")

    def note(outcome: str, cause: str = "") -> None:
        outcome += cause and f". {one_line(storable(redact(cause)), _LONGEST_CAUSE)}"
        with database.write() as connection:
            dreams.update_task(connection, project_id, name, ran_at=time.time(), outcome=outcome)

    with lease(home, project_id):
        task = entry_of(name).kind(name, home, database, checkout, f"{name}-{secrets.token_hex(4)}")
        note(f"{UNFINISHED} {task.run}")
        try:
            items = [item for item in task.items() if not (scheduled and _rests(task, item))]
            result = _opening(task, items)
            progress(f"{name}: {result.scope}.")
            if items:
                _work(task, items, result, settings, progress)
            task.finish(result)
        except Exception as fault:
            # Only our own messages are known to quote no conversation.
            note(f"{UNFINISHED} {task.run}", str(fault) if isinstance(fault, UserError) else type(fault).__name__)
            raise
        note(result.summary, result.cause)
    return result


def _opening(task: Task[Any], items: Sequence[Item[Any]]) -> DreamReport:
    count = f"{len(items):,} item{'' if len(items) == 1 else 's'}"
    scope = f"{task.scope}, {count}" if task.scope else count
    return DreamReport(task.name, task.run, scope, {item.key: item.title for item in items}, left=len(items))


def _rests(task: Task[Any], item: Item[Any]) -> bool:
    """An item that keeps failing on its own is not paid for every night."""
    mark = task.marks.get(item.key, dreams.Mark())
    hopeless = mark.stamp == item.stamp and mark.failures >= _FAILURES_BEFORE_REST and mark.company == 1
    return hopeless and time.time() < mark.at + _REST_SECONDS


def _work(
    task: Task[Any],
    items: Sequence[Item[Any]],
    result: DreamReport,
    settings: TaskSettings,
    progress: Callable[[str], None],
) -> None:
    task.open = {item.key: item for item in items}
    task.settle(items)
    rest, result.by_code = list(task.open.values()), len(task.decided)
    _count(task, result, set(), _NO_MODEL)
    if not (rest and settings.has_model):
        return
    # It opens only now, so that the time which code took is not the first batch's loss.
    project_id = task.checkout.project_id
    with open_run(task.home, task.database, "dreamer", task.name, project_id=project_id, announce=progress) as run:
        batches = Batches(task, run, settings.floor, progress)
        cause = batches.work_through(rest)
        _count(task, result, batches.failed, cause)
        run.result = result.summary
        # A backlog that is shrinking as planned is nothing for `status` to warn of.
        if result.ok or (not result.failed and result.done > result.by_code):
            run.failure = None
        else:
            run.failure = run.failure or ModelFailure(cause)


def _count(task: Task[Any], result: DreamReport, failed: set[str], cause: str) -> None:
    result.done, result.failed, result.changes = len(task.decided), len(failed - task.decided), task.changes
    result.left = len(result.items) - result.done - result.failed
    result.cause = "" if result.ok else cause
