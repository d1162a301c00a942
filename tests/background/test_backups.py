import os
import time
from pathlib import Path
from zipfile import ZipFile

import pytest
from sqlalchemy import insert, select
from support.rig import Rig

from longthread.background import backups
from longthread.background.worker.handlers import HANDLERS
from longthread.background.worker.loop import run_one
from longthread.errors import UserError
from longthread.evaluation.simulator import User
from longthread.knowledge.history.originals import export_lines
from longthread.store import schema
from longthread.store.backup_checksum import is_intact
from longthread.store.connect import open_store
from longthread.store.copies import backups_of
from longthread.store.packing import has_checksum
from longthread.store.sessions import list_sessions

pytestmark = pytest.mark.sqlite


def next_day(home):
    for backup in backups_of(home.database):
        os.utime(backup, (0, 0))
        backup.rename(backup.with_name(f"{backup.name[:6]}-20000101.db"))


def numbers(home):
    return [int(backup.name[:6]) for backup in backups_of(home.database)]


def test_a_reply_is_followed_by_a_backup_and_the_next_one_waits(home, project, tmp_path):
    with Rig(tmp_path / "rig").move_to(home, project) as rig:
        rig.client().send(User("Hello."))
        HANDLERS["session"].run(home, rig.database, rig.sessions()[0].id)
        assert run_one(home, rig.database, backups.JOB, HANDLERS[backups.JOB])
        assert backups.run_due(home, rig.database, "") == pytest.approx(time.time() + 3_600, abs=120)
    assert list(map(is_intact, backups_of(home.database))) == [True]


def test_they_are_bounded_by_day_number_and_size(home, database):
    home.config_file.write_text("[retention]\nbackups = 2\nmax_backups_mib = 1")
    backups.run_due(home, database, "")
    os.utime(backups_of(home.database)[0], (0, 0))
    backups.run_due(home, database, "")
    assert numbers(home) == [2]
    for _ in range(2):
        next_day(home)
        backups.run_due(home, database, "")
    assert numbers(home) == [4, 3]
    with database.write() as connection:
        connection.execute(insert(schema.upstreams).values(name="large", url="x" * 2**20))
    next_day(home)
    backups.run_due(home, database, "")
    assert numbers(home) == [5]


def test_older_messages_get_checksums_and_a_damaged_store_displaces_no_backup(home):
    with ZipFile(Path(__file__).parents[1] / "store/released/0013.zip") as files:
        files.extract("longthread.db", home.data)
    with open_store(home) as database:
        session = list_sessions(database, None)[0]
        before = list(export_lines(database, session.id))
        next_day(home)
        backups.run_due(home, database, "")
        assert list(export_lines(database, session.id)) == before
        with database.write() as connection:
            assert all(map(has_checksum, connection.scalars(select(schema.messages.c.body))))
            connection.exec_driver_sql("UPDATE messages SET body = substr(body, 1, 20) WHERE id = 5")
        next_day(home)
        kept = backups_of(home.database)
        with pytest.raises(UserError, match="have changed"):
            backups.run_due(home, database, "")
    assert backups_of(home.database) == kept
