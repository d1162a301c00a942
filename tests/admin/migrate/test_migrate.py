"""A member with a local store joins a team whose server is in use already."""

import json
import sqlite3
import subprocess
import sys
import time
from contextlib import closing

import pytest
from click.testing import CliRunner
from sqlalchemy import create_engine, insert, select
from support.daemon import cli
from support.rig import Rig

from longthread.admin.migrate import rows, transfer
from longthread.cli import main
from longthread.config.home import Home, write_private
from longthread.evaluation.simulator import Reply, User, conversation
from longthread.store import dreams, memories, migrations, runs, schema
from longthread.store.connect import open_database, open_store
from longthread.store.observations import add_observation, list_observations
from longthread.store.projects import register_checkout, unknown_checkout
from longthread.store.team import add_token

pytestmark = pytest.mark.postgres

OURS, BOTH, PRIVATE, PROFILE = "Releases are cut on Fridays.", "Tests run on every push.", "My key is odd.", "Be brief."

# It dies in the given transaction that records anything, with that written and not committed.
KILLED = """
import os, signal, sys
from longthread.cli import main
from longthread.admin.migrate.ledger import Ledger
record, calls = Ledger.record, []
def record_and_die(*arguments):
    record(*arguments)
    calls.append(1)
    if len(calls) == int(sys.argv[1]):
        os.kill(os.getpid(), signal.SIGKILL)
Ledger.record = record_and_die
main(["migrate", "--yes"])
"""


@pytest.fixture
def rig(team, project, tmp_path):
    """Ann works alone, on SQLite. Bob's rows on the server have taken the ids that hers have here."""
    who = ["-c", "user.name=Ann", "-c", "user.email=ann@example.invalid", "-c", "commit.gpgsign=false"]
    subprocess.run(["git", "init", "-q"], check=True)
    subprocess.run(["git", *who, "commit", "-q", "--allow-empty", "-m", "Start"], check=True)
    bob = team.member("bob")
    with open_store(bob) as database:
        unknown_checkout(database)
        runs.start_run(database, "historian", "summarise", None, None, time.time())
    team.grant(bob, project)
    team.become(bob)
    for command in ("memory", "add", BOTH), ("memory", "add", "Bob's own.", "--private"), ("note", "add", "Bob's."):
        cli(*command)
    with Rig(tmp_path / "ann") as rig:
        rig.bob, rig.checkout, rig.now = bob, register_checkout(rig.database, project), time.time()
        team.become(rig.home)
        cli("memory", "add", "Releases are cut on Tuesdays.")
        cli("memory", "edit", "1", OURS)
        cli("memory", "add", BOTH)
        cli("memory", "add", PRIVATE, "--private")
        cli("memory", "add", PROFILE, "--scope", "user")
        cli("note", "add", "Automate the release.")
        rig.play(rig.client(hint="short"), [User("The walnut."), Reply("Planted.")])
        yield rig


@pytest.fixture
def join(team, rig, project):
    def join(granted=True):
        rig.database.close()
        rig.home.config_file.write_text(f'store.url = "{team.member_url}"\nsearch.model = ""\n')
        write_private(rig.home.team_token_file, add_token(team.database, "ann"))
        if granted:
            team.grant(rig.home, project)
        rig.database = open_store(rig.home)

    return join


def listed():
    return {memory["text"]: memory["id"] for memory in json.loads(cli("memory", "list", "--json"))}


def counts(team):
    tables = sorted(schema.metadata.tables.keys() - {"jobs"})
    return {table: team.postgres.sql(f"SELECT count(*) FROM {table}", team.name)[0][0] for table in tables}


def test_a_running_session_gets_the_same_next_view(rig, join, project, tmp_path, monkeypatch):
    monkeypatch.setattr(rows, "_PAGE", 7)
    client = rig.play(rig.client(hint="long"), conversation(1, 30))
    cli("fold")  # now, since one that fell on the next request would list the memories under their new ids
    rig.play(client, [User("Wait."), Reply("Waiting.")])
    cli("pin", "Keep the quartz.")
    rig.play(client, [User("More."), Reply("Done.")])
    session = next(each.id for each in rig.sessions() if each.hint == "long")
    exported, before, now = cli("export", session), rig.database, rig.now

    def next_view():
        rig.checkout, rig.now = register_checkout(rig.database, project), now
        rig.restart()
        sent, prepare = [], rig.engine.prepare
        rig.engine.prepare = lambda *arguments: sent.append(prepare(*arguments)) or sent[-1]
        rig.play(client.fork(), [User("Go on."), Reply("Going.")])
        return sent[0].body

    with closing(sqlite3.connect(rig.home.database)) as ours, closing(sqlite3.connect(tmp_path / "twin.db")) as twin:
        ours.backup(twin)
    with open_database(tmp_path / "twin.db") as rig.database:
        expected = next_view()
    assert all(mark in expected for mark in (b"<longthread-block", b"Keep the quartz.", OURS.encode()))
    rig.database = before
    join()
    cli("migrate", "--yes")
    assert cli("export", session) == exported
    assert next_view() == expected
    assert len(rig.sessions()) == 2
    assert "verified" in cli("migrate")  # the session has gone on, which is no difference


def test_it_says_what_is_shared_and_asks_first(team, rig, join):
    join()
    before = counts(team)
    refused = CliRunner().invoke(main, ["migrate"], input="n\n")
    assert refused.exit_code == 1
    assert "will see your shareable memories (2) at once" in refused.stdout
    assert counts(team) == before


def test_it_merges_and_shares_only_what_is_shareable(team, rig, join):
    join()
    local = rig.home.database.read_bytes()
    assert "had already, and keeps as they are: 1." in cli("migrate", "--yes")
    assert sorted(each["text"] for each in json.loads(cli("memory", "list", "--json"))) == [
        PROFILE,
        PRIVATE,
        OURS,
        BOTH,
    ]
    assert "The walnut." in cli("search", "walnut")
    assert "Automate the release." in cli("note", "list")
    after = counts(team)
    assert "nothing new" in cli("migrate")
    assert counts(team) == after
    assert rig.home.database.read_bytes() == local
    team.become(rig.bob)
    assert sorted(listed()) == ["Bob's own.", OURS, BOTH]
    assert json.loads(cli("sessions", "--json")) == []
    assert "Tuesdays" not in cli("memory", "show", str(listed()[OURS]))


def test_a_deleted_memory_stays_its_authors_until_the_deletion_is_undone(team, rig, join):
    cli("memory", "delete", str(listed()[OURS]))
    join()
    cli("migrate", "--yes")
    team.become(rig.bob)
    assert OURS not in cli("memory", "list", "--all")

    team.become(rig.home)
    (deleted,) = (each for each in json.loads(cli("memory", "list", "--all", "--json")) if each["text"] == OURS)
    cli("memory", "undo", str(deleted["id"]))
    team.become(rig.bob)
    assert OURS in listed()


def test_without_a_grant_nothing_is_shared_until_there_is_one(team, rig, join, project):
    join(granted=False)
    assert "once you are granted it" in cli("migrate", "--yes")
    assert sorted(listed()) == [PROFILE, PRIVATE, OURS, BOTH]
    team.become(rig.bob)
    assert OURS not in listed()
    team.grant(rig.home, project)
    assert OURS in listed()


def test_ids_are_mapped_wherever_they_are_cited(rig, join, project):
    project_id, session = rig.checkout.project_id, rig.sessions()[0].id
    run_id = runs.start_run(rig.database, "historian", "summarise", project_id, session, time.time())
    with rig.database.write() as connection:
        learned = memories.Memory(project_id=project_id, text="Learned.", fingerprint="f")
        memories.write(connection, learned, memories.Cause("historian", run=f"historian-{run_id}"))
        add_observation(connection, "question", session, 1, "Why?")
        for task, key in ("verify", "1"), ("verify", "77"), ("promote-primers", "1"), ("maintain-docs", "1"):
            dreams.save_mark(connection, project_id, task, key, dreams.Mark("stamp"))
        change = dreams.OtherChange("evaluate-smart-notes", "note 1 is due", "", "1")
        dreams.save_change(connection, project_id, "night", change)
    join()
    cli("migrate", "--yes")
    ids, project_id = listed(), register_checkout(rig.database, project).project_id
    with rig.database.read() as connection:
        _, edit = memories.list_changes(connection, memory_id=ids[OURS])
        (learning,) = memories.list_changes(connection, memory_id=ids["Learned."])
        note, run_id = (connection.scalar(select(table.c.id)) for table in (schema.memory.notes, schema.runs.runs))
    assert 1 not in (ids[OURS], project_id, note, run_id)
    assert (edit.before.id, edit.before.project_id, edit.after.id) == (ids[OURS], project_id, ids[OURS])
    assert learning.cause.run == f"historian-{run_id}"
    (question,) = list_observations(rig.database, "question")
    for task, key in ("verify", ids[OURS]), ("promote-primers", question.id), ("maintain-docs", 1):
        assert list(dreams.marks_of(rig.database, project_id, task)) == [str(key)]
    (change,) = dreams.changes_of(rig.database, project_id, "night")
    assert (change.what, change.way_back) == (f"note {note} is due", str(note))
    cli("memory", "undo", f"c{edit.id}")
    assert "Releases are cut on Tuesdays." in listed()


def test_it_goes_on_after_kills(team, rig, join):
    rig.play(rig.client(hint="second"), [User("The quartz."), Reply("Cut.")])
    join()
    copied = []
    for at in 4, 6, 5:  # among the ids, in the second session, and among the memories
        assert subprocess.run([sys.executable, "-c", KILLED, str(at)], capture_output=True).returncode == -9
        copied.append((counts(team)["sessions"], counts(team)["messages"], len(listed())))
    assert copied == [(0, 0, 1), (1, 2, 1), (2, 4, 1)]
    assert "verified" in cli("migrate", "--yes")
    assert (counts(team)["sessions"], len(listed())) == (2, 4)


def test_it_goes_on_after_the_server_crashed(team, rig, join, monkeypatch):
    join()
    with monkeypatch.context() as patch:
        patch.setattr(transfer.memories, "hold", lambda *_: team.postgres.restart())
        assert "again to go on from here" in cli("migrate", "--yes", status=1)
    assert "Copied: memory 3, note 1." in cli("migrate", "--yes")


@pytest.mark.parametrize(
    ("harm", "said"),
    [
        ("UPDATE messages SET body = body || ' ' WHERE ref = 2", "rows in messages differ or are missing (1)"),
        ("UPDATE messages SET rider = NULL", "rows in messages differ"),
        ("DELETE FROM requests", "rows in requests differ"),
        (f"UPDATE memories SET text = 'Other.' WHERE text = '{OURS}'", "memory 1: it differs in text."),
        ("DELETE FROM sessions", "it is not on the server."),
    ],
)
def test_any_difference_fails_and_nothing_is_put_back(team, join, harm, said):
    join()
    cli("migrate", "--yes")
    team.postgres.sql(harm, team.name)
    before = counts(team)
    assert said in cli("migrate", status=1)
    assert counts(team) == before


def test_a_session_whose_id_another_member_has_is_named(team, rig, join):
    join()
    cli("migrate", "--yes")
    write_private(rig.home.team_token_file, add_token(team.database, "cy"))
    assert "another with this id" in cli("migrate", "--yes", status=1)
    assert json.loads(cli("sessions", "--json")) == []


def test_a_store_of_an_older_release_is_read_and_stays_as_it_is(team, project):
    team.become(home := team.member("ann"))
    engine = create_engine(f"sqlite:///{home.database}")
    with engine.begin() as connection:
        migrations.upgrade(connection, "0003")
        connection.execute(insert(schema.projects).values(id=7, key=f"path:{project}", name="old"))
        session = {"directory": str(project), "hint": "", "root": -1, "agent": "a\0", "title": "", "project_id": 7}
        connection.execute(insert(schema.sessions).values(id="abc", created_at=1, updated_at=1, **session))
    engine.dispose()
    before = home.database.read_bytes()
    cli("migrate", "--yes")
    assert [session["id"] for session in json.loads(cli("sessions", "--json"))] == ["abc"]
    assert home.database.read_bytes() == before


def test_what_it_needs_is_named(team, project):
    assert "Set [store] url" in cli("migrate", status=1)
    team.become(team.admin)
    assert "team join" in cli("migrate", status=1)
    team.become(team.member("ann"))
    assert "no local store" in cli("migrate", status=1)
    Home.find().database.write_bytes(b"garbage" * 999)
    assert "Cannot read the local store" in cli("migrate", status=1)
