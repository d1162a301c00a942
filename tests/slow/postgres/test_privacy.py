"""One member reaches nothing of another's: not by SQL of their own, and not by anything that longthread offers."""

import json
from contextlib import suppress

import psycopg
import pytest
from sqlalchemy import Boolean, Double, Integer, LargeBinary, Text, func, insert, select
from support.daemon import Daemon, fetch

from longthread import Session
from longthread.config.home import TEAM_TOKEN
from longthread.errors import UserError
from longthread.store import memories, providers
from longthread.store.schema import metadata, sessions
from longthread.store.schema.team import metadata as team_metadata
from longthread.store.team import own_user, user_of

pytestmark = [pytest.mark.postgres, pytest.mark.usefixtures("granted")]

SECRET = "zanzibar"
SAMPLES = {Text: SECRET, LargeBinary: b"[]", Boolean: False, Double: 1.0, Integer: 9_000}
OF_THE_TEAM = {"projects", "lineages", "alembic_version"}  # a granted project's name and marks, and the schema's number


def connect(team, token=""):
    """As a member could with psql."""
    connection = psycopg.connect(team.member_url, autocommit=True)
    connection.execute("SELECT set_config('longthread.token', %s, false)", [token])
    return connection


def tables(team):
    return [
        name for (name,) in team.postgres.sql("SELECT tablename FROM pg_tables WHERE schemaname='public'", team.name)
    ]


def sample_row(table, **references):
    def sample(column):
        return next((value for kind, value in SAMPLES.items() if isinstance(column.type, kind)), 9_000)

    return {column.name: references.get(column.name, sample(column)) for column in table.c}


@pytest.fixture
def anns(ann):
    """Ann has things to hide. Gives their ids."""
    session = ann.work(f"The password is {SECRET}.")
    ann("memory", "add", "--private", f"The staging host is {SECRET}.")
    ann("memory", "add", "--scope", "user", f"I like {SECRET}.")
    ann("note", "add", f"Ask about {SECRET}.")
    memory_id = ann.memories()[f"I like {SECRET}."]["id"]
    return {"session_id": session.id, "project_id": session.project_id, "memory_id": memory_id}


@pytest.fixture
def in_every_table(ann, anns):
    ann("index")
    with ann.database.write() as connection:
        for table in metadata.sorted_tables:
            if not connection.scalar(select(func.count()).select_from(table)):
                connection.execute(insert(table), sample_row(table, **anns))


def test_every_table_is_under_a_policy_and_no_view_gets_round_them(team):
    unguarded = "SELECT relname FROM pg_class WHERE relnamespace = 'public'::regnamespace AND NOT relrowsecurity"
    assert team.postgres.sql(f"{unguarded} AND relkind IN ('r', 'p', 'v', 'm')", team.name) == [("alembic_version",)]
    assert {*metadata.tables, *team_metadata.tables} <= set(tables(team))


def test_a_member_can_neither_read_nor_change_a_row_of_anothers_in_any_table(team, in_every_table, ann, bob):
    ann_id = own_user(ann.database).id
    owned = "SELECT table_name FROM information_schema.columns WHERE column_name = 'owner_id'"
    owned = [name for (name,) in team.postgres.sql(owned, team.name)]
    assert set(metadata.tables) - OF_THE_TEAM <= set(owned)
    with connect(team, bob.home.team_token()) as connection:
        for table in set(tables(team)) - OF_THE_TEAM:
            with suppress(psycopg.errors.InsufficientPrivilege):
                assert SECRET not in str(connection.execute(f"SELECT * FROM {table}").fetchall()), table
        for table in owned:
            hers = f"WHERE owner_id = {ann_id}"
            reads = [] if table == "search_branches" else [f"SELECT FROM {table}"]  # a project's commits are common
            for statement in (*reads, f"UPDATE {table} SET owner_id = DEFAULT", f"DELETE FROM {table}"):
                with suppress(psycopg.errors.InsufficientPrivilege):
                    assert connection.execute(f"{statement} {hers}").rowcount == 0, table
            assert table not in metadata.tables or team.postgres.sql(f"SELECT FROM {table} {hers}", team.name), table
        assert connection.execute("SELECT name FROM users").fetchall() == [("bob",)]


def test_a_member_cannot_add_to_anothers_session_or_memory_or_forge_an_owner(team, anns, ann, bob):
    own = anns | {"session_id": bob.work("Hello.").id}
    with connect(team, bob.home.team_token()) as connection:
        for table in (table for table in metadata.tables.values() if table.name not in OF_THE_TEAM):
            rows = [sample_row(table, **own) | {"owner_id": own_user(ann.database).id}]
            rows += [sample_row(table, **anns)] if {"session_id", "memory_id"} & set(table.c.keys()) else []
            for row in rows:
                names, marks = ", ".join(f'"{name}"' for name in row), ", ".join(["%s"] * len(row))
                with pytest.raises(psycopg.errors.InsufficientPrivilege):
                    connection.execute(f"INSERT INTO {table.name} ({names}) VALUES ({marks})", list(row.values()))


@pytest.mark.parametrize(
    "statement",
    [
        "SELECT * FROM tokens",
        "INSERT INTO tokens (user_id, digest, created_at) VALUES (1, 'x', 0)",
        "INSERT INTO memberships VALUES (2, 1, true)",
        "UPDATE memberships SET granted = true",
        "UPDATE lineages SET project_id = 1",
        "DELETE FROM projects",
        "TRUNCATE sessions CASCADE",
        "SET ROLE longthread",
        "SET row_security = off; SELECT * FROM sessions",
    ],
)
def test_a_member_cannot_help_themselves(team, bob, statement):
    with connect(team, bob.home.team_token()) as connection, pytest.raises(psycopg.errors.InsufficientPrivilege):
        connection.execute(statement)


def test_the_login_alone_opens_nothing_even_with_a_users_number(team, in_every_table, ann):
    with connect(team) as connection:
        connection.execute(f"SET longthread.user_id = {own_user(ann.database).id}")
        for table in metadata.tables:
            with pytest.raises(psycopg.errors.InvalidAuthorizationSpecification):
                connection.execute(f"SELECT * FROM {table}")


def test_commands_and_tools_show_nothing_of_anothers(anns, ann, bob):
    bob.work("Hello.")
    session, memory = anns["session_id"], anns["memory_id"]
    commands = [
        ("sessions", "--all"),
        ("export", session),
        ("expand", session, "m1"),
        ("search", "password staging ask"),
        ("memory", "list"),
        ("memory", "show", memory),
        ("note", "list"),
    ]
    tools = [
        ("ctx_expand", {"ref": "m1", "session": session}),
        ("ctx_search", {"query": "staging host"}),
        ("ctx_memory", {"action": "list"}),
        ("ctx_note", {}),
    ]
    for member in (ann, bob):
        said = [member(*command, status=None) for command in commands]
        said += [member("tool", name, "--hint", "main", stdin=json.dumps(given), status=None) for name, given in tools]
        assert [SECRET in text for text in said] == [member is ann] * len(said), said
    assert "no session" in bob("forget", "--yes", session, status=1)
    assert SECRET not in bob.last.request.text


def test_the_dashboard_shows_nothing_of_anothers(anns, ann, bob):
    session, project, memory = anns.values()
    actions = [
        f"overview/sessions?project={project}",
        f"session/messages?id={session}",
        f"session/original?id={session}&ref=m1",
        f"session/status?id={session}",
        f"memories/listing?project={project}",
        f"memories/show?project={project}&id={memory}",
    ]
    for member in (ann, bob):
        member.sit_down()
        with member.home.config_file.open("a") as config:
            config.write('providers.sim.url = "http://127.0.0.1:1"\n')
        with Daemon(member.home):
            said = [fetch(f"{member.home.dashboard_url()}api/{action}", method="GET")[1].decode() for action in actions]
        assert [SECRET in text for text in said] == [member is ann] * len(said), said


def test_upstreams_of_one_name_stay_apart(ann, bob):
    providers.save_upstream(ann.database, "custom", "https://ann.example")
    providers.save_upstream(bob.database, "custom", "https://bob.example")
    assert providers.load_upstreams(ann.database) == {"custom": "https://ann.example"}


def test_members_who_share_the_servers_pool_are_kept_apart_and_a_revoked_one_is_shut_out(team, admin, ann, bob):
    mine = {member.home.team_token(): member.work("Hello.").id for member in (ann, bob)}

    def seen(database):
        with database.read() as connection:
            return set(connection.scalars(select(sessions.c.id)))

    for token, session in 2 * list(mine.items()):
        with pytest.raises(ZeroDivisionError), team.database.as_member(token).write():
            raise ZeroDivisionError
        assert seen(team.database.as_member(token)) == {session}
        assert seen(team.database.as_user(user_of(team.database, token).id)) == {session}
        assert seen(team.database) == set(mine.values())

    token, bob_id = bob.home.team_token(), own_user(bob.database).id
    admin("revoke", "bob")
    assert user_of(team.database, token) is None
    shared = team.database
    for database in (bob.database, shared.as_member(token), shared.as_user(bob_id), shared.as_member("")):
        with pytest.raises(Exception, match="unknown or was revoked"):
            seen(database)


def test_a_common_memorys_history_is_common_but_for_its_reasons_and_its_private_past(team, ann, bob):
    ann("memory", "add", "--private", f"Deploy through {SECRET}.")
    (number,) = (each["id"] for each in ann.memories().values())
    ann("memory", "edit", number, "--shareable", "Deploy through the pipeline.")
    with ann.database.write() as connection:
        memory = memories.find_memory(connection, number)
        memories.write(connection, memories.replace(memory, importance=5), memories.Cause("user", f"said {SECRET}"))

    assert f"said {SECRET}" in ann("memory", "show", number)
    shown = bob("memory", "show", number, "--json")
    assert len(json.loads(shown)["history"]) == 1
    assert SECRET not in shown
    with connect(team, bob.home.team_token()) as connection:
        rows = connection.execute("SELECT * FROM memory_changes FULL JOIN change_reasons ON id = change_id").fetchall()
        assert SECRET not in str(rows)
        assert connection.execute("DELETE FROM memories").rowcount == 0
        connection.execute("CREATE TEMPORARY TABLE memories ()")  # it must not be taken for the real one
        for theft in ("owner_id = DEFAULT", "shareable = false", "project_id = NULL"):
            with pytest.raises(psycopg.errors.InsufficientPrivilege):
                connection.execute(f"UPDATE public.memories SET {theft}")
    with bob.database.write() as connection, pytest.raises(UserError, match="a teammate's"):
        memory = memories.find_memory(connection, number)
        memories.write(connection, memories.replace(memory, shareable=False), memories.Cause("user"))


def test_the_library_opens_the_store_as_one_member_or_not_at_all(team, ann, bob, monkeypatch):
    ann.sit_down()
    anns = Session("chat")
    ann("memory", "add", "--private", "Ann's own.")

    monkeypatch.setenv(TEAM_TOKEN, bob.home.team_token())
    assert Session("chat").memories() == []
    assert [memory.text for memory in anns.memories()] == ["Ann's own."]

    monkeypatch.delenv(TEAM_TOKEN)
    team.become(team.admin)
    with pytest.raises(UserError, match="team token"):
        Session("chat")
