import sqlite3
from contextlib import closing

import pytest
from sqlalchemy import text
from sqlalchemy.exc import IntegrityError, OperationalError

from longthread.daemon.watched_store import WatchedStore
from longthread.errors import UserError
from longthread.store.connect import open_database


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
