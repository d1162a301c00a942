"""The page of the historian and the dreamer."""

import re
import threading
import time
from datetime import date

from longthread.background.dreamer import history, schedule
from longthread.background.dreamer.dream import Busy, lease, preview
from longthread.background.dreamer.table import entry_of
from longthread.background.historian.backlog import TASK, backlog_of
from longthread.background.llm import is_configured
from longthread.background.llm.pricing import unpriced_models
from longthread.config.config import load_config
from longthread.config.live import with_good_config
from longthread.core.text import one_line
from longthread.daemon.dashboard import subprocess_jobs
from longthread.daemon.dashboard.actions import Count, reads, writes
from longthread.daemon.dashboard.changes import change_records
from longthread.daemon.dashboard.site import Site
from longthread.errors import UserError
from longthread.knowledge.history.branch import Branch
from longthread.knowledge.memory import changes as memory_changes
from longthread.store import jobs
from longthread.store.change_sets import page_of_change_sets
from longthread.store.listings import page_of_sessions
from longthread.store.problems import Problem, save_problem
from longthread.store.projects import Checkout
from longthread.store.runs import RunRecord, day_total, list_runs, stop_run
from longthread.store.sessions import get_session

_SESSIONS, _RUNS, _CHANGE_SETS, _ITEMS = 5, 25, 10, 100
_RUN_NAME = re.compile(r"\brun ([a-z-]+-[0-9a-f]{8})\b")
_dreaming: dict[int, str] = {}  # by project, the task started here, whose process may not have the lease yet


@reads
def state(site: Site, project: Count, offset: Count = 0, changed: Count = 0) -> object:
    home, checkout = with_good_config(site.home), site.checkout(project)
    config, runs = load_config(home.config_file), list_runs(site.database, project, offset + _RUNS + 1)
    change_sets, total = page_of_change_sets(site.database, project, changed, _CHANGE_SETS)
    return {
        "today": day_total(site.database, date.today().isoformat())._asdict(),
        "cap": {"dollars": config.background.daily_dollars, "tokens": config.background.daily_tokens},
        "unpriced": unpriced_models(config),
        "changed": {
            "rows": [each._asdict() for each in change_sets],
            "offset": changed,
            "size": _CHANGE_SETS,
            "total": total,
        },
        "sessions": _backlogs(site, project) if is_configured(config, "historian", TASK) else None,
        "tasks": [
            vars(each) | {"run": _named_in(each.outcome), "running": _is_running(project, each)}
            for each in schedule.overview(home, site.database, project)
        ],
        "runs": [vars(run) | {"run": _name_of(site, checkout, run)} for run in runs[offset : offset + _RUNS]],
        "page": {"offset": offset, "size": _RUNS, "more": len(runs) > offset + _RUNS},
    }


@reads
def scope(site: Site, project: Count, task: str) -> object:
    result = preview(site.home, site.database, site.checkout(project), task)
    titles = [one_line(title or key, 200) for key, title in list(result.items.items())[:_ITEMS]]
    return {"scope": result.scope, "items": titles}


@reads
def changes(site: Site, project: Count, run: str) -> object:
    of_memories, others = history.find_changes(site.database, site.checkout(project), run)
    return [
        *change_records(site, of_memories),
        *({"id": f"d{each.id}", "what": each.what, "reason": each.reason, "undone": each.undone} for each in others),
    ]


@writes
def stop(site: Site, run: Count) -> str:
    if not stop_run(site.database, run):
        raise UserError("That run has ended already.")
    return "Stopped. What it had decided stays."


@writes
def undo(site: Site, project: Count, run: str) -> str:
    if not all(line.undone for line in history.undo_run(site.home, site.database, site.checkout(project), run)):
        raise UserError("A later change stands in the way of what is still in force. Undo that first.")
    return f"Undid run {run}."


@writes
def dream(site: Site, project: Count, task: str) -> str:
    entry_of(task)
    job = subprocess_jobs.Dream(site.checkout(project), task)
    with lease(site.home, project):
        if project in _dreaming:
            raise Busy
        _dreaming[project] = task
    threading.Thread(target=_see_through, args=(site, job), daemon=True).start()
    return f"Started {task}."


@writes
def summarise(site: Site, session: str) -> str:
    """Through the queue, so that no span is paid for twice."""
    if not jobs.enqueue(site.database, "historian", get_session(site.database, session).id, time.time()):
        raise UserError("The worker's queue is full. Try again later.")
    return "Queued. The worker looks at its queue once a minute."


def _see_through(site: Site, job: subprocess_jobs.Dream) -> None:
    try:
        subprocess_jobs.send(site.home, job)
    except UserError as fault:
        save_problem(site.database, Problem(None, time.time(), f"The task {job.task} did not finish. {fault}"))
    finally:
        del _dreaming[job.checkout.project_id]


def _is_running(project: int, task: schedule.Listed) -> bool:
    return _dreaming.get(project) == task.task or task.outcome.startswith(schedule.AT_WORK)


def _backlogs(site: Site, project: int) -> list[dict[str, object]]:
    home, due = with_good_config(site.home), dict[str, float]()
    for job in jobs.list_jobs(site.database):  # the earliest first
        if job.kind.startswith("historian"):
            due.setdefault(job.subject, job.due_at)
    return [
        {
            "id": session.id,
            "title": session.title,
            "waiting": backlog.waiting,
            "backlog": backlog.describe(),
            "next_run": due.get(session.id),
        }
        for session in page_of_sessions(site.database, project, 0, _SESSIONS)
        if (backlog := backlog_of(home, Branch.used_last(site.database, session)))
    ]


def _name_of(site: Site, checkout: Checkout, run: RunRecord) -> str | None:
    """The name of its changes, if it made any."""
    if run.role != "historian":
        return _named_in(run.result)
    name = f"historian-{run.id}"
    return name if memory_changes.history(site.database, checkout, run=name) else None


def _named_in(outcome: str) -> str | None:
    return found[1] if (found := _RUN_NAME.search(outcome)) else None
