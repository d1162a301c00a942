"""Who claims which job, and writers that meet."""

import json
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import select
from support.chronicler import faithful, span_of
from support.daemon import PATIENCE
from support.scripted_model import ScriptedModel

from longthread.background.worker.handlers import HANDLERS
from longthread.background.worker.loop import Handler, run_one
from longthread.knowledge.memory.adding import add_memories
from longthread.knowledge.memory.draft import Draft
from longthread.store import file_reads, jobs, notes, providers, runs
from longthread.store.controls import list_summaries
from longthread.store.memories import Cause
from longthread.store.projects import register_checkout
from longthread.store.schema import work

pytestmark = pytest.mark.postgres

RULE = "Always cap `retry_delay` at one minute."


def drain(home, database):
    """The kinds of job that it ran."""
    ran = set()
    while more := {kind for kind, handler in HANDLERS.items() if run_one(home, database, kind, handler)}:
        ran |= more
    return ran


def waiting(member):
    return {job.kind for job in jobs.list_jobs(member.database) if job.due_at <= time.time()}


def at_once(work, count=8):
    with ThreadPoolExecutor(count) as pool:
        return list(pool.map(work, range(count)))


def with_rule(request):
    proposal = {"kind": "rule", "text": RULE, "ref": span_of(request)[:6], "quote": RULE}
    return f"{faithful(request)}\n{json.dumps(proposal)}"


def test_the_server_summarises_and_leaves_what_needs_the_code_to_the_owners_worker(team, granted, ann, bob):
    session = ann.work(RULE, tasks=4)
    jobs.enqueue(ann.database, "session", session.id, 0)
    with ScriptedModel(with_rule) as model:
        model.configure(team.admin)
        with team.admin.config_file.open("a") as config:
            config.write('\n[search]\nmodel = ""\n')
        assert drain(team.admin, team.database) == {"session", "index", "historian"}
    assert list_summaries(ann.database, session.id)
    assert (waiting(ann), jobs.due_kinds(team.database, time.time())) == ({"checkout"}, set())
    assert (ann.memories(), drain(bob.home, bob.database)) == ({}, set())

    assert drain(ann.home, ann.database) == {"checkout", "dream", "index-commits"}
    assert file_reads.most_read(ann.database, session.project_id, 5) == ["net.py"]
    assert (bob.memories()[RULE]["state"], bob.memories()[RULE]["files"]) == ("anchored", ["net.py"])
    assert "Add the retry delay" in ann("search", "retry delay")


@pytest.mark.parametrize("kind", jobs.NEED_THE_CODE)
def test_work_on_the_code_waits_for_a_machine_that_has_it(team, ann, kind):
    jobs.enqueue(ann.database, kind, str(ann.checkout.project_id), 0)
    assert jobs.claim(team.database, kind, 1, 60) is None  # although the folder is on its disk
    assert jobs.claim(team.database.as_member(ann.home.team_token()), kind, 1, 60) is None
    elsewhere = shutil.move(ann.folder, f"{ann.folder}-moved")
    assert (jobs.due_kinds(ann.database, 1), jobs.claim(ann.database, kind, 1, 60)) == (set(), None)
    register_checkout(ann.database, ann.folder.with_name(elsewhere.rpartition("/")[2]))
    assert jobs.claim(ann.database, kind, 1, 60)


def test_a_worker_with_no_model_leaves_summaries_to_others_for_a_while(ann):
    jobs.enqueue(ann.database, "historian", "gone", 0)
    tries = [run_one(ann.home, ann.database, "historian", HANDLERS["historian"], lambda t=at: t) for at in (60, 3_600)]
    assert (tries, jobs.list_jobs(ann.database)) == ([False, True], [])


def test_each_job_runs_once_and_as_its_owner(team, ann, bob):
    for member in (ann, bob):
        providers.save_upstream(member.database, "own", member.name)
        for number in range(20):
            jobs.enqueue(member.database, "kind", str(number), 0)
    done = []
    handler = Handler(
        lambda _, database, subject: done.append((providers.load_upstreams(database)["own"], subject)), 60
    )

    def work(_):
        while run_one(team.admin, team.database, "kind", handler):
            pass

    at_once(work, 4)
    assert sorted(done) == sorted((name, str(number)) for name in ("ann", "bob") for number in range(20))
    assert jobs.list_jobs(team.database) == []


def test_a_claim_passes_over_a_job_that_another_is_claiming(team, ann):
    for due_at, subject in enumerate("ab"):
        jobs.enqueue(ann.database, "kind", subject, due_at)
    with ann.database.write() as connection:
        connection.execute(select(work.jobs).filter_by(subject="a").with_for_update())
        assert jobs.claim(team.database, "kind", 9, 60).subject == "b"


def test_a_long_job_keeps_its_lease(ann):
    def outlast(*_):
        first, deadline = jobs.list_jobs(ann.database), time.monotonic() + PATIENCE
        while jobs.list_jobs(ann.database) == first:
            assert time.monotonic() < deadline

    jobs.enqueue(ann.database, "kind", "a", 0)
    assert run_one(ann.home, ann.database, "kind", Handler(outlast, lease=0.3))
    assert jobs.list_jobs(ann.database) == []


def test_the_worker_command_outlasts_a_restart_of_the_database(team, ann):
    session = ann.work("Hello.", tasks=2)
    ann.sit_down()
    with subprocess.Popen([sys.executable, "-m", "longthread", "worker"], stderr=subprocess.PIPE, text=True) as worker:
        try:
            assert "Working on" in worker.stderr.readline()
            team.postgres.stop()
            try:
                assert "The store" in worker.stderr.readline()
            finally:
                team.postgres.start()
            jobs.enqueue(ann.database, "session", session.id, 0)
            deadline = time.monotonic() + PATIENCE
            while not file_reads.counted_through(ann.database, session.id):
                assert time.monotonic() < deadline
                time.sleep(0.1)
        finally:
            worker.kill()


def test_writers_that_meet_do_as_they_would_in_turn(granted, ann, bob, tmp_path):
    database, project = ann.database, ann.checkout.project_id
    at_once(lambda _: jobs.enqueue(database, "kind", "a", 0))
    assert [job.asked for job in jobs.list_jobs(database)] == [8]
    assert len(set(at_once(lambda _: notes.save_note(database, project, None, "Once.", "")))) == 1
    at_once(lambda number: providers.save_upstream(database, "one", str(number)))
    (folder := tmp_path / "new").mkdir()
    assert len(set(at_once(lambda _: register_checkout(database, folder)))) == 1

    run, cap = runs.start_run(database, "historian", "", None, None, 60), runs.DayTotal(300, 1)
    assert sum(at_once(lambda _: runs.reserve(database, run, "today", "model", runs.Spend(100), cap))) == 3

    def remember(number):
        member = (ann, bob)[number % 2]
        return add_memories(member.database, member.checkout, [Draft("Said by all.")], Cause("user"))[0].outcome

    assert sorted(at_once(remember)) == ["added", *["merged"] * 7]
