"""Checks of the background models and their backlog. No model is called."""

import time
from collections import Counter
from collections.abc import Iterator
from datetime import date

from longthread.background.dreamer.table import TASKS
from longthread.background.historian.backlog import TASK as SUMMARISE
from longthread.background.llm import NotConfigured
from longthread.background.llm.endpoints import Bypass, find_endpoint
from longthread.cli.checks.findings import Finding, Patient
from longthread.config.background import ModelChoice
from longthread.config.config import Config
from longthread.knowledge.history.status import counted
from longthread.store import jobs, runs
from longthread.store.database import Database
from longthread.store.gauges import count_rows
from longthread.store.problems import list_problems
from longthread.store.providers import load_upstreams
from longthread.store.schema.historian import failed_spans

_OVERDUE = 3_600  # seconds


def check_models(patient: Patient) -> Iterator[Finding]:
    if not (config := patient.config):
        return
    if not (choices := _chosen_models(config)):
        yield Finding("ok", "No background model is picked, so folds use digests. `longthread setup` offers one.")
        return
    learned = load_upstreams(patient.database) if patient.database else {}
    bypass = Bypass(patient.home.token(), learned | config.upstreams())
    for choice in choices:
        try:
            find_endpoint(choice, bypass)
        except NotConfigured as fault:
            # The daemon may have been started with other variables than this shell has, so this is no error.
            fix = "Give it its key or its program where longthread starts, or pick another with `longthread setup`."
            yield Finding("warning", f"{choice.model} cannot run from this shell.", fix, str(fault))
        else:
            yield Finding("ok", f"{choice.model} has what it needs to run. It was not called.")
    if patient.database:
        yield from _check_runs(patient.database, config)


def check_backlog(patient: Patient) -> Iterator[Finding]:
    if not (database := patient.database):
        return
    queue, now, log = jobs.list_jobs(database), time.time(), patient.home.log
    for kind, count in Counter(job.kind for job in queue if job.failures).items():
        fix = f"`longthread status` and {log} give the cause. They are tried again by themselves."
        yield Finding("warning", f"{counted(count, f'{kind} job')} failed at the last try.", fix)
    due = [job for job in queue if job.due_at <= now]
    if due and due[0].due_at < now - _OVERDUE and patient.home.daemon_is_alive():
        fix = f"After an import or a long sleep, wait. If the number does not fall, see {log}."
        yield Finding("warning", f"The worker is over an hour behind, with {counted(len(due), 'job')} due.", fix)
    else:
        yield Finding("ok", f"{counted(len(due), 'job')} due.")
    if given_up := count_rows(database, failed_spans, failed_spans.c.retry_at.is_(None)):
        fix = "`longthread status` gives the cause, and `longthread rebuild` tries a session again."
        yield Finding("warning", f"The historian has given up on {counted(given_up, 'span')}.", fix)
    if problems := list_problems(database, now - 86_400):
        summary = f"longthread met {counted(len(problems), 'problem')} in the last day."
        fix = "`longthread status` lists them. For a bug, `longthread doctor --issue` writes a report."
        yield Finding("warning", summary, fix, problems[-1].text)


def _chosen_models(config: Config) -> list[ModelChoice]:
    plan = config.background.plan
    plans = [plan("historian", SUMMARISE), plan("sidekick"), *(plan("dreamer", task) for task in TASKS)]
    by_endpoint = {(each.model, each.url, each.key_env): each for plan in plans for each in plan.models}
    return list(by_endpoint.values())


def _check_runs(database: Database, config: Config) -> Iterator[Finding]:
    for role, run in runs.latest_failures(database).items():
        summary = f"The {role}'s last run of {run.task} ended as: {run.outcome}."
        yield Finding("warning", summary, "`longthread runs --all` gives the cause.", run.cause)
    spent, caps = runs.day_total(database, date.today().isoformat()), config.background
    yield Finding(
        "ok",
        f"Used today: ${spent.dollars:,.2f} of ${caps.daily_dollars:,.2f}, "
        f"and {spent.tokens:,} of {caps.daily_tokens:,} tokens.",
    )
