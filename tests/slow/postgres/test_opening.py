"""Opening a team's store, losing it, and looking after it."""

import json
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import insert, inspect, update
from sqlalchemy.exc import DBAPIError
from support.daemon import Daemon, cli, fetch
from support.postgres import MEMBER, STORE_URL

from longthread.daemon.metrics import Metrics
from longthread.errors import UserError
from longthread.evaluation.simulator import Reply, User
from longthread.store import schema
from longthread.store.connect import open_database
from longthread.store.problems import Problem, list_problems, save_problem
from longthread.store.sessions import list_sessions

pytestmark = pytest.mark.postgres


def test_the_migrations_give_the_declared_columns(team):
    with team.database.read() as connection:
        for name, table in schema.metadata.tables.items():
            found = {each["name"]: each["type"] for each in inspect(connection).get_columns(name)}
            for column in table.c:
                assert found.pop(column.name).compile(connection.dialect) == column.type.compile(connection.dialect)
            assert set(found) <= {"owner_id", "common"}


def test_a_new_database_needs_pgvector_and_its_owner_of_whom_many_may_come_at_once(postgres):
    name = postgres.new_database("template0")
    with pytest.raises(UserError, match="Have a superuser run `CREATE EXTENSION vector`"):
        open_database(postgres.url(name))
    postgres.sql("CREATE EXTENSION vector", name)
    with pytest.raises(UserError, match="Its administrator"):
        open_database(postgres.url(name, MEMBER), token="ltt_any")
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: open_database(postgres.url(name)).close(), range(4)))
    postgres.sql("UPDATE alembic_version SET version_num = '9999'", name)
    with pytest.raises(UserError, match="Upgrade longthread"):
        open_database(postgres.url(name))


@pytest.mark.parametrize("mode", ["fast", "immediate"])
def test_the_first_request_after_a_restart_is_stored(team, ann, mode):
    ann.work("Before.")
    team.postgres.restart(mode)
    ann.work("After.")
    assert (len(ann.exported()), list_problems(ann.database, 0)) == (12, [])


def test_a_store_that_is_down_is_explained_and_breaks_no_session(team, ann):
    ann.work("Before.")
    team.postgres.stop()
    try:
        ann.play(ann.agent, [User("During."), Reply("Yes.")])
        assert "Cannot open the store postgresql://127.0.0.1" in ann("sessions", status=1)
        assert "The team's store cannot be opened" in ann("doctor", status=1)
    finally:
        team.postgres.start()
    ann.work("After.")
    assert len(ann.exported()) == 14


def test_an_error_does_not_quote_the_row(ann):
    with pytest.raises(DBAPIError) as caught, ann.database.write() as connection:
        connection.execute(insert(schema.upstreams).values(name="zanzibar", url=None))
    assert "not-null" in str(caught.value)
    assert "zanzibar" not in f"{caught.value} {caught.value.orig}"


def test_no_secret_shows(team, ann):
    password, token = team.postgres.passwords[MEMBER], ann.home.team_token()
    said = [ann(*command, status=None) for command in (["config"], ["config", "--json"], ["doctor"], ["status"])]
    said.append(ann("doctor", "--issue", status=None))
    with ann.home.config_file.open("a") as config:
        config.write('providers.sim.url = "http://127.0.0.1:1"\n')
    with Daemon(ann.home):
        api = f"{ann.home.dashboard_url()}api/settings"
        said.append(fetch(f"{api}/file", method="GET")[1].decode())
        text = json.loads(said[-1])["text"]
        edit = {"text": f"{text}memory.hints = false\n", "replacing": text}
        assert fetch(f"{api}/save", edit, {"Content-Type": "application/json"})[0] == 200
    assert all(part in ann.home.config_file.read_text() for part in (team.member_url, "hints = false"))
    for url in (f"{team.member_url}-gone", f"{team.member_url}?odd=1", team.member_url.replace("@", "%zz@")):
        ann.home.config_file.write_text(f'store.url = "{url}"')
        said.append(ann("sessions", status=1))
    assert not [text for text in said if password in text or token in text]


def test_the_owners_url_is_a_members_with_a_token_and_nobodys_without(team, ann, bob, monkeypatch):
    sessions = [member.work("Hello.").id for member in (ann, bob)]
    monkeypatch.setenv(STORE_URL, team.admin_url)
    assert [each["id"] for each in json.loads(ann("sessions", "--all", "--json"))] == sessions[:1]
    team.become(team.admin)
    assert "team token" in cli("sessions", status=1)


def test_a_member_prunes_only_their_own_sessions(team, ann, bob):
    for member in (ann, bob):
        member.work("Hello.")
    with team.database.write() as connection:
        connection.execute(update(schema.sessions).values(updated_at=time.time() - 9 * 86_400))
    with ann.home.config_file.open("a") as config:
        config.write("retention.max_age_days = 7\n")
    assert "Deleted 1 session" in ann("prune")
    assert (len(ann.sessions()), len(bob.sessions())) == (0, 1)


def test_backups_are_left_to_postgresql(ann, tmp_path):
    assert "pg_dump" in ann("backup", tmp_path / "copy.db", status=1)
    assert "pg_restore" in ann("restore", tmp_path / "copy.db", status=1)


def test_a_dump_restores_with_its_policies(team, ann, bob, tmp_path):
    postgres, dump, session = team.postgres, tmp_path / "team.dump", ann.work("Hello.")
    copy = postgres.new_database("template0")
    postgres.sql("CREATE EXTENSION vector", copy)
    subprocess.run([postgres.programs / "pg_dump", "-Fc", "-f", dump, team.admin_url], check=True)
    subprocess.run([postgres.programs / "pg_restore", "--no-comments", "-d", postgres.url(copy), dump], check=True)
    for member, sessions in ((ann, [session]), (bob, [])):
        with open_database(postgres.url(copy, MEMBER), token=member.home.team_token()) as database:
            assert list_sessions(database, None) == sessions


def test_a_member_can_have_a_login_of_their_own(team, ann):
    session, role = ann.work("Hello."), f"ann_of_{team.name}"
    team.postgres.passwords[role] = "her-own"
    team.postgres.sql(f"CREATE ROLE {role} LOGIN PASSWORD 'her-own' IN ROLE {MEMBER}")
    with open_database(team.postgres.url(team.name, role), token=ann.home.team_token()) as database:
        assert list_sessions(database, None) == [session]


def test_the_server_counts_for_all_and_keeps_its_own_problems(team, ann, bob):
    metrics = Metrics(team.database)
    for member in (ann, bob):
        member.work("Hello.")
    assert b"longthread_requests_total 6.0\n" in metrics.render()
    assert b"longthread_sessions 1.0\n" in Metrics(ann.database).render()
    for database in (team.database, ann.database):
        save_problem(database, Problem(None, 1, str(database.is_admin)))
    assert [[each.text for each in list_problems(database, 0)] for database in (team.database, ann.database)] == [
        ["True"],
        ["False"],
    ]
