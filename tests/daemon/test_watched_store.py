import asyncio
import sqlite3
import threading
from contextlib import closing

import pytest
from sqlalchemy import text
from sqlalchemy.exc import IntegrityError, OperationalError

from longthread.config.config import Config
from longthread.daemon.watched_store import WatchedStore
from longthread.daemon.worker_keeper import WorkerKeeper
from longthread.engine.engine import Engine
from longthread.errors import UserError
from longthread.store import jobs
from longthread.store.connect import open_database, open_store


def watched(home):
    return WatchedStore(lambda: open_database(home.database), home.not_recording)


def test_only_the_first_write_waits_for_a_lock(home):
    with watched(home) as store, closing(sqlite3.connect(home.database, isolation_level=None)) as other:
        with store.read() as connection:
            connection.exec_driver_sql("PRAGMA busy_timeout = 250")
        other.execute("BEGIN IMMEDIATE")
        with pytest.raises(OperationalError, match="locked"), store.write():
            pass
        other.execute("COMMIT")  # so only a write that does not even try can fail now
        with pytest.raises(OperationalError, match="locked"), store.write():
            pass
        with store.read() as connection:
            assert connection.scalar(text("SELECT count(*) FROM sessions")) == 0


def test_a_lost_race_is_no_outage(home):
    with watched(home) as store:
        with pytest.raises(IntegrityError), store.write() as connection:
            connection.exec_driver_sql("INSERT INTO alembic_version SELECT * FROM alembic_version")
        assert not store.problems()
        assert not home.not_recording.exists()


def test_a_store_of_a_newer_version_is_refused(home):
    with open_database(home.database) as database, database.write() as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(UserError, match="newer longthread"):
        watched(home)


def test_an_unexpected_failure_does_not_end_the_recovery(home):
    tries, caught_up = [], threading.Event()

    def catch_up():
        tries.append(None)
        if len(tries) == 1:
            raise KeyError
        caught_up.set()

    with watched(home) as store, store.recovering(catch_up):
        with pytest.raises(OperationalError), store.write() as connection:
            connection.exec_driver_sql("SELECT * FROM nothing_at_all")
        assert caught_up.wait(30)
    assert not store.problems()


@pytest.mark.sqlite
def test_a_store_that_is_deleted_under_the_daemon_is_an_outage_and_is_not_made_anew(home):
    with WatchedStore(lambda: open_store(home), home.not_recording) as store:
        home.database.unlink()
        with pytest.raises(OperationalError):
            jobs.enqueue(store, "session", "any", 0)
        assert "not recording" in store.problems()[0].text
    with WatchedStore(lambda: open_store(home), home.not_recording) as store:
        assert "doctor --fix" in store.problems()[0].text
    assert not home.database.exists()


def test_a_job_that_could_not_be_queued_is_queued_later(home, database, monkeypatch):
    enqueue = jobs.enqueue

    def full(*_):
        monkeypatch.setattr(jobs, "enqueue", enqueue)
        raise OperationalError(None, None, sqlite3.OperationalError("database or disk is full"))

    async def two_rounds():
        keeper = WorkerKeeper(home, engine := Engine(database, Config()))
        for session_id in "ab":
            engine.on_reply(session_id)
        keeper._queue_changed()
        assert len(jobs.list_jobs(database)) == 1
        keeper._queue_changed()

    monkeypatch.setattr(jobs, "enqueue", full)
    asyncio.run(two_rounds())
    assert {job.subject for job in jobs.list_jobs(database)} == {"a", "b"}
