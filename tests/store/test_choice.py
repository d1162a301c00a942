"""Which store a home opens."""

import sys

import pytest
from sqlalchemy import create_engine, text
from support.daemon import cli

from longthread.config.live import with_good_config
from longthread.config.store import with_passwords, without_passwords
from longthread.store import migrations
from longthread.store.connect import open_store, store_url
from longthread.store.providers import load_upstreams
from longthread.store.sessions import list_sessions

pytestmark = pytest.mark.sqlite

URL = "postgresql://member:hunter2@db.invalid/longthread"


def layout(connection):
    """Every column with its type and constraints, and every index."""
    columns = "SELECT m.name, c.* FROM sqlite_master AS m, pragma_table_info(m.name) AS c"
    others = "SELECT sql FROM sqlite_master WHERE type != 'table'"
    return {*connection.execute(text(columns)), *connection.scalars(text(others))}


def test_a_store_from_before_there_were_teams_opens_whole(home):
    engine = create_engine(f"sqlite:///{home.database}")
    with engine.begin() as connection:
        migrations.upgrade(connection, "0009")
        connection.execute(text("INSERT INTO upstreams VALUES ('mine', 'https://example.com')"))
        before = layout(connection)
    engine.dispose()
    with open_store(home) as database, database.read() as connection:
        assert load_upstreams(database) == {"mine": "https://example.com"}
        assert layout(connection) >= before


def test_its_sessions_keep_their_order(home):
    engine = create_engine(f"sqlite:///{home.database}")
    session = text(
        "INSERT INTO sessions (id, project_id, directory, hint, root, agent, title, created_at, updated_at)"
        " VALUES (:id, 1, '', :id, 0, '', '', 0, :time)"
    )
    with engine.begin() as connection:
        migrations.upgrade(connection, "0009")
        connection.execute(session, [{"id": "a", "time": 2}, {"id": "b", "time": 3}, {"id": "c", "time": 1}])
    engine.dispose()
    with open_store(home) as database:
        assert [each.id for each in list_sessions(database, 1)] == ["b", "a", "c"]


def test_a_broken_config_never_leads_to_the_wrong_store(home, project):
    home.config_file.write_text("port = [")
    cli("sessions")
    home.config_file.write_text(f'store.url = "{URL}"\nport = [')
    assert "cannot be read as TOML" in cli("sessions", status=1)
    home.config_file.write_text(f'store.url = "{URL}"')
    with_good_config(home)
    home.config_file.write_text(f'store.url = "{URL}"\nport = [')
    assert store_url(home) == URL


def test_a_repository_cannot_choose_the_store(home, project):
    (project / ".longthread.toml").write_text(f'store.url = "{URL}"')
    assert "cannot set `store.url`" in cli("config", "check", status=1)
    assert store_url(home) == ""


def test_a_missing_driver_is_explained(home, project, monkeypatch):
    monkeypatch.setitem(sys.modules, "psycopg", None)
    monkeypatch.delitem(sys.modules, "longthread.store.postgres", raising=False)
    home.config_file.write_text(f'store.url = "{URL}"')
    assert "longthread[postgres]" in cli("sessions", status=1)


def test_team_commands_need_a_teams_store():
    for command in (["team", "list"], ["team", "join"], ["worker"]):
        assert "Set url under [store]" in cli(*command, status=1)


@pytest.mark.parametrize("password", ["hunter2", "p@hunter2", "p/hunter2", "p hunter2", "p'hunter2", "p?hunter2"])
def test_a_password_does_not_show_however_it_is_written(home, project, password):
    text = f'[store]\nurl = "postgresql://member:{password}@db.invalid/longthread?password=hunter2&sslmode=require"\n'
    home.config_file.write_text(text)
    is_valid = password in ("hunter2", "p'hunter2", "p?hunter2")
    assert "hunter2" not in cli("config", "--json", status=0 if is_valid else 1)
    assert "hunter2" not in without_passwords(text)
    assert with_passwords(without_passwords(text), text) == text
    assert "hunter2" not in with_passwords(without_passwords(text).replace("db.invalid", "other.invalid"), text)
