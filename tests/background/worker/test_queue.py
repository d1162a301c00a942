import asyncio
import time

import pytest
from support.rig import Rig

from longthread.background.worker.loop import Handler, run_one
from longthread.config.home import Home
from longthread.daemon import worker_keeper
from longthread.evaluation.simulator import Reply, User
from longthread.knowledge.search.hints import strong_matches
from longthread.store import jobs
from longthread.store.connect import open_store
from longthread.store.problems import list_problems


@pytest.fixture
def store(home):
    with open_store(home) as database:
        yield database


def run(store, work, at):
    return run_one(Home.find(), store, "kind", Handler(lambda *given: work(), lease=100), lambda: at)


def test_the_queue_is_bounded_and_asking_twice_adds_nothing(store, monkeypatch):
    monkeypatch.setattr(jobs, "MOST_JOBS", 2)
    assert [jobs.enqueue(store, "kind", subject, 0) for subject in "aabca"] == [True, True, True, False, True]
    assert len(jobs.list_jobs(store)) == 2


def test_a_job_asked_for_while_it_runs_runs_again(store):
    def ask_again():
        jobs.enqueue(store, "kind", "a", 0)

    ask_again()
    assert [run(store, ask_again, 1), run(store, lambda: None, 1), run(store, lambda: None, 1)] == [True, True, False]


def test_the_job_of_a_dead_worker_comes_back_when_its_lease_ends(store):
    jobs.enqueue(store, "kind", "a", 0)
    jobs.claim(store, "kind", 1, lease=100)
    assert [run(store, lambda: None, 50), run(store, lambda: None, 101)] == [False, True]


def test_a_failing_job_is_reported_and_backs_off(store):
    def fail():
        raise ValueError("words from a conversation")

    jobs.enqueue(store, "kind", "a", 0)
    assert [run(store, fail, at) for at in (0, 29, 30, 89, 90)] == [True, False, True, False, True]
    assert list_problems(store, since=0)[0].text.endswith("tried again: ValueError")


def test_a_reply_gets_indexed_by_a_real_worker_process(tmp_path, monkeypatch):
    monkeypatch.setattr(worker_keeper, "_SETTLE_SECONDS", 0)
    (tmp_path / "config.toml").write_text('[search]\nmodel = ""\n')

    async def indexed(rig):
        keeper = asyncio.create_task(worker_keeper.WorkerKeeper(rig.home, rig.engine).run())
        rig.play(rig.client(), [User("Where is QUOTA_CEILING?"), Reply("In the config.")])
        session, deadline, found = rig.sessions()[0], time.monotonic() + 120, []
        while not found and time.monotonic() < deadline:
            await asyncio.sleep(0.2)
            found = strong_matches(
                rig.home, rig.database, session.project_id, session.id, "QUOTA_CEILING", {1}, seconds=10
            )
        keeper.cancel()
        await asyncio.wait([keeper])
        return found

    with Rig(tmp_path) as rig:
        assert [match.ref for match in asyncio.run(indexed(rig))] == [1]
