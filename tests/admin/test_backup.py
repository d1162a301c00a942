import json
import sqlite3
import threading
from contextlib import closing
from pathlib import Path

import pytest
from alembic import command
from alembic.config import Config
from sqlalchemy import create_engine
from support.daemon import cli, exported
from support.rig import Rig

from longthread.evaluation.simulator import Client, User
from longthread.knowledge.search.sqlite.files import indexed_projects
from longthread.store import migrations
from longthread.store.connect import open_database
from longthread.store.integrity import revision_of
from longthread.store.migrations import known_revisions


def talk(home, words):
    with Rig(home.data) as rig:
        rig.client(hint=words).send(User(words))


def titles():
    return sorted(session["title"] for session in json.loads(cli("sessions", "--all", "--json")))


def execute(path, statement):
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(statement)


@pytest.fixture
def saved(home, project):
    """A backup with the session `before`, of a store that now has `after` too."""
    talk(home, "before")
    file = project / "it's a ?#%20 backup.db"
    assert "1 session, 2 messages and 0 memories" in cli("backup", file)
    talk(home, "after")
    return file


def test_a_backup_taken_during_traffic_holds_a_start_of_the_session(daemon, project):
    client, done = Client("chat", daemon.url), threading.Event()
    client.send(User("first"))

    def chatter():
        while not done.is_set():
            client.send(User(f"turn {len(client.turns)}"))

    (thread := threading.Thread(target=chatter)).start()
    try:
        cli("backup", "copy.db")
    finally:
        done.set()
        thread.join()
    client.send(User("last"))
    assert "longthread stop" in cli("restore", "copy.db", status=1)
    daemon.stop()
    whole = exported()
    assert [(path.name, path.stat().st_mode & 0o777) for path in project.iterdir()] == [("copy.db", 0o600)]
    cli("restore", "copy.db")
    restored = exported()
    assert 0 < len(restored) < len(whole)
    assert restored == whole[: len(restored)]


def test_a_restore_drops_the_index_and_can_be_undone(home, saved):
    home.config_file.write_text('[search]\nmodel = ""')
    cli("index")
    assert indexed_projects(home)
    said = cli("restore", saved)
    assert (titles(), indexed_projects(home)) == (["before"], [])
    assert home.database.stat().st_mode & 0o777 == 0o600
    (kept,) = home.data.glob("replaced-*.db")
    assert str(kept) in said
    cli("restore", kept)
    assert titles() == ["after", "before"]


def test_a_restored_store_can_be_backed_up_and_restored(home, saved):
    cli("restore", saved)
    talk(home, "later")
    cli("backup", "second.db")
    cli("restore", "second.db")
    assert titles() == ["before", "later"]


def test_a_ruined_store_is_replaced_and_kept(home, saved):
    home.database.write_bytes(b"ruined" * 1_000)
    assert "No backup was made" in cli("backup", "other.db", status=1)
    assert list(saved.parent.iterdir()) == [saved]
    cli("restore", saved)
    assert titles() == ["before"]
    assert [path.read_bytes() for path in home.data.glob("replaced-*.db")] == [b"ruined" * 1_000]


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda data: data.replace(b'"before"', b'"behove"'), "checksum"),
        (lambda data: data[:-4_096], "checksum"),
        (lambda data: b"", "no backup"),
        (lambda data: b"some text " * 100, "not a database"),
    ],
)
def test_a_damaged_backup_changes_nothing(home, saved, spoil, cause):
    saved.write_bytes(spoil(saved.read_bytes()))
    assert cause in cli("restore", saved, status=1)
    assert titles() == ["after", "before"]
    assert not [*home.data.glob("replaced-*"), *home.data.glob(".longthread-*")]


def test_a_backup_from_a_newer_version_is_refused(home, saved):
    execute(home.database, "UPDATE alembic_version SET version_num = '9999'")
    cli("backup", "newer.db")
    cli("restore", saved)
    assert "newer longthread" in cli("restore", "newer.db", status=1)
    assert titles() == ["before"]


def test_an_older_schema_is_migrated_and_its_file_left_alone(home, project):
    config, engine = Config(), create_engine("sqlite:///old.db")
    config.set_main_option("script_location", str(Path(migrations.__file__).parent))
    with engine.begin() as config.attributes["connection"]:
        command.upgrade(config, "0001")
    engine.dispose()
    cli("restore", "old.db")
    assert (revision_of(home.database), revision_of(project / "old.db")) == (known_revisions()[-1], "0001")


def test_a_store_that_is_open_elsewhere_is_not_replaced(home, saved):
    with open_database(home.database):
        assert "Another program has the store open" in cli("restore", saved, status=1)
    assert titles() == ["after", "before"]


def test_wrong_files_are_named(home, saved):
    assert "exists already" in cli("backup", saved, status=1)
    assert "Cannot write" in cli("backup", "missing/copy.db", status=1)
    assert "No such file" in cli("restore", "missing.db", status=1)
    assert "the store itself" in cli("restore", home.database, status=1)
