"""Opening the store."""

import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import create_engine, insert, inspect, select
from support.daemon import cli

from longthread.errors import UserError
from longthread.store import schema
from longthread.store.connect import open_database

pytestmark = pytest.mark.sqlite


def test_the_migrations_give_exactly_the_schema(home):
    declared = create_engine("sqlite://")
    schema.metadata.create_all(declared)
    with open_database(home.database) as database, database.read() as connection:
        context = MigrationContext.configure(connection, opts={"compare_server_default": True})
        assert compare_metadata(context, schema.metadata) == []
        for table in schema.metadata.tables:  # Alembic does not compare primary keys
            assert inspect(connection).get_pk_constraint(table) == inspect(declared).get_pk_constraint(table)
    declared.dispose()


def test_many_can_create_it_at_once_in_an_oddly_named_folder(tmp_path):
    (folder := tmp_path / "100% né? #1").mkdir()

    def add(number):
        with open_database(folder / "store.db") as database, database.write() as connection:
            connection.execute(insert(schema.upstreams).values(name=str(number), url=""))

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(add, range(6)))
    with open_database(folder / "store.db") as database, database.read() as connection:
        assert len(connection.execute(select(schema.upstreams)).all()) == 6


def test_a_failed_transaction_leaves_nothing(home):
    with open_database(home.database) as database:
        with pytest.raises(ZeroDivisionError), database.write() as connection:
            connection.execute(insert(schema.upstreams).values(name="half", url=""))
            raise ZeroDivisionError
        with database.read() as connection:
            assert connection.execute(select(schema.upstreams)).all() == []


def test_a_write_keeps_trying_for_the_lock_and_leaves_the_patience_as_it_was(home):
    with (
        open_database(home.database) as database,
        closing(sqlite3.connect(home.database, isolation_level=None)) as other,
    ):
        other.execute("BEGIN IMMEDIATE")
        tries = []

        def let_go_at_the_third(statement):
            tries.extend([statement] * statement.startswith("BEGIN"))
            if len(tries) == 3:
                other.commit()

        with database.read() as connection:  # the pool's only one
            connection.connection.driver_connection.set_trace_callback(let_go_at_the_third)
        with database.write() as connection:
            assert connection.exec_driver_sql("PRAGMA busy_timeout").scalar() == 5_000
        assert len(tries) == 3


def from_the_future(path):
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute("UPDATE alembic_version SET version_num = '9999'")


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (from_the_future, "Upgrade longthread"),
        (lambda path: path.write_bytes(b"not a database " * 99), "not a database"),
        (lambda path: path.write_bytes(path.read_bytes()[:5_000]), "malformed"),
    ],
    ids=["newer", "overwritten", "cut"],
)
def test_a_store_that_cannot_be_used_is_explained_and_left_alone(home, project, change, words):
    open_database(home.database).close()
    change(home.database)
    before = home.database.read_bytes()

    message = cli("sessions", status=1)

    assert str(home.database) in message
    assert words in message
    assert home.database.read_bytes() == before


@pytest.mark.sqlite
def test_an_sqlite_that_is_too_old_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr("sqlite3.sqlite_version_info", (3, 31, 1))
    with pytest.raises(UserError, match=r"needs 3\.35"):
        open_database(tmp_path / "store.db")
