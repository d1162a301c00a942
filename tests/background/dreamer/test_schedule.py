import json
import time
from datetime import datetime
from pathlib import Path

import pytest

from longthread.background.dreamer import schedule
from longthread.background.dreamer.dream import lease
from longthread.background.dreamer.settings import TaskSettings
from longthread.background.dreamer.table import TASKS
from longthread.background.worker.handlers import HANDLERS
from longthread.background.worker.loop import Handler, run_one
from longthread.store import jobs
from longthread.store.sessions import Session, create_session

HOUR, DAY = 3_600, 86_400
NOON = datetime(2030, 6, 3, 12).timestamp()


@pytest.fixture
def ran(monkeypatch):
    """The tasks that were run."""
    names, dream = [], schedule.dream
    monkeypatch.setattr(schedule, "dream", lambda *given, **options: (dream(*given, **options), names.append(given[3])))
    return names


@pytest.fixture
def work(dreamer):
    """The worker's lane at a given time, after a first session at noon."""
    home, database, checkout = dreamer.home, dreamer.database, dreamer.checkout

    def work(now):
        handler = Handler(lambda *given: schedule.run_due(*given, clock=lambda: now), HANDLERS["dream"].lease)
        while run_one(home, database, "dream", handler, lambda: now):
            pass

    configure(dreamer)
    create_session(database, Session("s1", checkout.project_id, checkout.path, "", 1, "pi", "", None, 0, 0))
    HANDLERS["session"].run(home, database, "s1")
    run_one(home, database, "checkout", HANDLERS["checkout"])  # in a team, that job starts the schedule
    work(NOON)
    return work


def configure(dreamer, more=""):
    on = "".join(f"[background.tasks.{name}]\nenabled = true\n" for name in ("map-memories", "verify"))
    dreamer.home.config_file.write_text(f"[background.dreamer]\nenabled = false\n{on}{more}")


def test_tasks_run_at_their_times_and_a_missed_month_runs_once(work, ran):
    work(NOON + 14 * HOUR - 1)
    assert ran == []
    work(NOON + 14 * HOUR)
    assert ran == ["map-memories"]
    work(NOON + 30 * DAY)
    work(NOON + 30 * DAY + 7 * HOUR)
    assert ran == ["map-memories", "map-memories", "verify"]


def test_a_repository_can_switch_a_task_off(dreamer, work, ran):
    Path(dreamer.checkout.path, ".longthread.toml").write_text("background.tasks.verify.enabled = false")
    work(NOON + DAY)
    assert ran == ["map-memories"]
    listed = schedule.overview(dreamer.home, dreamer.database, dreamer.checkout.project_id)
    assert sum(bool(each.schedule) for each in listed) == 1


def test_with_no_model_a_scheduled_run_does_what_code_can(dreamer, repo, work):
    named, vague = dreamer.remember("`open_pool` keeps five.", "Waits double.")
    repo.commit({"pool.py": "def open_pool(): ...\n"})
    work(NOON + DAY)
    assert [dreamer.listed()[each]["state"] for each in (named, vague)] == ["anchored", "unmapped"]
    assert json.loads(dreamer.cli("runs", "--json").stdout) == []


def test_the_listing_has_the_next_run_and_the_last_outcome(dreamer, work):
    configure(dreamer, 'schedule = "15 13 * * *"\n')
    dreamer.run("verify")
    listed = {each["task"]: each for each in json.loads(dreamer.cli("dream", "--json").stdout)}
    assert list(listed) == list(TASKS)
    assert (listed["verify"]["next_run"], listed["verify"]["outcome"]) == (NOON + 1.25 * HOUR, "nothing to do")
    assert listed["verify-broad"]["next_run"] is None
    assert "2030-06-03 13:15" in dreamer.cli("dream").stdout


def test_a_run_waits_for_the_lease(dreamer, work, ran):
    with lease(dreamer.home, dreamer.checkout.project_id):
        work(NOON + DAY)
    assert ran == []
    work(NOON + DAY + 60)
    assert ran == ["map-memories", "verify"]


def test_a_task_that_crashes_holds_up_no_other(dreamer, work, ran, monkeypatch):
    monkeypatch.setattr(TASKS["map-memories"].kind, "items", lambda self: 1 / 0)
    work(NOON + DAY)
    work(NOON + DAY + 60)
    assert ran == ["verify"]


def test_a_bad_schedule_holds_up_no_other_task(dreamer, work, ran):
    configure(dreamer, 'schedule = "every day"\n')
    work(NOON + DAY)
    assert ran == ["map-memories"]


@pytest.mark.sqlite  # in a team the job waits, since another machine may have the folder
def test_a_project_whose_folder_is_gone_leaves_the_queue(dreamer, repo, work, ran):
    repo.path.rename(repo.path.with_name("elsewhere"))
    work(NOON + DAY)
    assert ran == []
    assert "dream" not in {job.kind for job in jobs.list_jobs(dreamer.database)}


def test_a_daily_task_runs_once_a_day_when_the_clocks_change(monkeypatch):
    with monkeypatch.context() as patched:
        patched.setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3")
        time.tzset()
        settings, days = TaskSettings("30 2 * * *", True, 240, False), []
        moment = datetime(2030, 1, 1).timestamp()
        for _ in range(365):
            moment = settings.next_after(moment)
            days.append(time.localtime(moment).tm_yday)
    time.tzset()
    assert days == list(range(1, 366))
