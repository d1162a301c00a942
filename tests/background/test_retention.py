import json
import random
import time

import pytest
from support.daemon import cli
from support.rig import Rig

from longthread.background.retention import JOB, delete_expired, find_expired
from longthread.background.worker.handlers import HANDLERS
from longthread.background.worker.loop import run_one
from longthread.config.retention import RetentionSettings
from longthread.evaluation.simulator import User
from longthread.knowledge.memory.adding import add_memories
from longthread.knowledge.memory.draft import Draft
from longthread.store import jobs
from longthread.store.imports import is_forgotten
from longthread.store.memories import Cause, Source, list_memories
from longthread.store.notes import list_open_notes, save_note

DAY = 86_400


@pytest.fixture
def rig(home, project):
    with Rig(home.data, window=1_000_000) as rig:
        yield rig


def talk(rig, name, days_ago, kib=0):
    rig.now = time.time() - days_ago * DAY
    (client := rig.client(hint=name)).send(User(f"{name} {random.Random(name).randbytes(kib << 10).hex()}"))
    return client


def names(rig):
    return [session.hint for session in rig.sessions()]


def test_it_is_off_by_default(home, rig):
    talk(rig, "ancient", 4_000)
    assert "Retention is off" in cli("prune", status=1)
    HANDLERS["session"].run(home, rig.database, rig.sessions()[0].id)
    assert JOB not in jobs.due_kinds(rig.database, time.time())
    assert HANDLERS[JOB].run(home, rig.database, "") is None
    assert names(rig) == ["ancient"]


def test_old_sessions_go_and_their_memories_and_notes_stay(home, rig):
    talk(rig, "old", 31)
    talk(rig, "young", 29)
    old, project_id = rig.sessions()[1], rig.checkout.project_id
    add_memories(rig.database, rig.checkout, [Draft("Indent by tabs.", sources=(Source(old.id, 1),))], Cause("agent"))
    save_note(rig.database, project_id, old.id, "Ask about the quota.", "")
    home.config_file.write_text("[retention]\nmax_age_days = 30")

    said = cli("prune", "--dry-run")
    assert old.id in said and "Would delete 1 session" in said
    assert names(rig) == ["young", "old"]
    assert "Deleted 1 session" in cli("prune")
    assert names(rig) == ["young"]
    assert [memory.text for memory in list_memories(rig.database, project_id)] == ["Indent by tabs."]
    assert [note.text for note in list_open_notes(rig.database, project_id)] == ["Ask about the quota."]
    assert is_forgotten(rig.database, "old")


@pytest.mark.sqlite
def test_the_oldest_go_until_the_store_fits(home, rig):
    for days_ago in range(2, 8):
        talk(rig, f"day{days_ago}", days_ago, kib=150)  # with its view, 320 KiB in a store that starts at 290
    home.config_file.write_text("[retention]\nmax_store_mib = 1")
    cli("prune")
    assert names(rig) == ["day2", "day3"]
    assert home.database.stat().st_size <= 1 << 20
    assert "No idle session" in cli("prune")


def test_a_session_of_the_last_day_stays_over_the_limit(home, rig):
    for name in "abcd":
        talk(rig, name, 0.9, kib=300)
    home.config_file.write_text("[retention]\nmax_store_mib = 1")
    assert "No idle session" in cli("prune")
    assert len(names(rig)) == 4


def test_a_session_that_is_taken_up_meanwhile_stays(rig):
    client = talk(rig, "resumed", 40)
    expired = find_expired(rig.database, RetentionSettings(max_age_days=30), time.time())
    rig.now = time.time()
    client.send(User("I am back."))
    assert (len(expired), delete_expired(rig.database, expired), names(rig)) == (1, [], ["resumed"])


def test_the_worker_applies_it_and_search_follows(home, rig, monkeypatch):
    monkeypatch.chdir(home.data)
    talk(rig, "quokka", 40)
    talk(rig, "young", 0)
    home.config_file.write_text('[retention]\nmax_age_days = 30\n[search]\nmodel = ""')
    cli("index")
    assert "quokka" in json.dumps(json.loads(cli("search", "quokka", "--json")))
    HANDLERS["session"].run(home, rig.database, rig.sessions()[0].id)
    run_one(home, rig.database, "checkout", HANDLERS["checkout"])  # in a team, this one starts the schedule
    assert run_one(home, rig.database, JOB, HANDLERS[JOB])
    assert names(rig) == ["young"]
    assert [job.failures for job in jobs.list_jobs(rig.database) if job.kind == JOB and job.due_at > time.time()] == [0]
    assert run_one(home, rig.database, "index", HANDLERS["index"])
    assert "m00001" not in cli("search", "quokka", "--json")
