import json

import pytest
from click.testing import CliRunner
from sqlalchemy import MetaData, func, select
from support.daemon import cli, exported

from longthread.cli import main
from longthread.evaluation.simulator import Client, Reply, User
from longthread.knowledge.memory.adding import add_memories
from longthread.knowledge.memory.draft import Draft
from longthread.knowledge.search.upkeep import catch_up
from longthread.store.controls import add_summary
from longthread.store.memories import Cause, Source, list_memories
from longthread.store.notes import list_open_notes, save_note
from longthread.store.projects import register_checkout

SECRET = "zqxjkvbwplum"


@pytest.fixture
def checkout(database, project):
    return register_checkout(database, project)


def imported(path):
    (outcome,) = json.loads(cli("import", "--json", path))
    return outcome["session"]


def statuses(*arguments):
    return [each["status"] for each in json.loads(cli("import", "--json", *arguments))]


def remember(database, checkout, text, *sessions, **fields):
    draft = Draft(text, sources=tuple(Source(session, 1) for session in sessions), **fields)
    add_memories(database, checkout, [draft], Cause("agent" if sessions else "user"))


def files_holding(home, text):
    return {path.name for path in home.data.rglob("*") if path.is_file() and text.encode() in path.read_bytes()}


@pytest.mark.parametrize("whole_project", [False, True])
def test_the_text_leaves_the_files_while_the_daemon_runs(daemon, home, database, checkout, pi_session, whole_project):
    session = imported(pi_session("s", *(f"The word is {SECRET}, number {n}." for n in range(300))))
    add_summary(database, session, "agent", 2, 1, 2, f"They spoke of {SECRET}.")
    save_note(database, checkout.project_id, session, f"Ask about {SECRET}.", "")
    remember(database, checkout, f"Always say {SECRET}.", session)
    remember(database, checkout, f"I like {SECRET} a lot.", session, scope="user")
    while catch_up(home, database, checkout.project_id, 60):
        pass
    assert any(not name.startswith(home.database.name) for name in files_holding(home, SECRET))

    with database.read() as connection:
        packed = connection.exec_driver_sql("SELECT body FROM messages").scalars().all()  # in which no word shows

    said = cli("forget", "--project" if whole_project else session, "--yes")
    assert "1 session, 300 messages, 1 summary, 2 memories, 1 note" in said
    assert files_holding(home, SECRET[:6]) == set()
    left = b"".join(path.read_bytes() for path in home.data.glob(f"{home.database.name}*"))
    assert not any(body in left for body in packed)


def test_a_folded_session_leaves_no_row_and_the_daemon_starts_afresh(daemon, home, database):
    client = Client("chat", daemon.url, headers={"x-longthread-session": "s"})
    for number in range(12):
        client.send(User(f"{SECRET} {number} " + "filler " * 12_000))
    (session,) = json.loads(cli("sessions", "--json"))
    assert " block" in cli("forget", session["id"], "--yes")
    with database.read() as connection:
        (metadata := MetaData()).reflect(connection)
        tables = [table for table in metadata.sorted_tables if "session_id" in table.c]
        assert not any(connection.scalar(select(func.count()).select_from(table)) for table in tables)
    assert files_holding(home, SECRET) == set()

    client.turns = [User("Another start"), Reply("Yes")]
    client.send(User("Go on"))
    daemon.stop()
    assert [message["role"] for message in exported()] == ["system", *["user", "assistant"] * 2]


def test_a_daemon_that_holds_the_session_lets_go_of_it(daemon):
    client = Client("anthropic", daemon.url, headers={"x-longthread-session": "s"})
    for number in range(5):
        client.send(User(f"Message {number}"))
    (session,) = json.loads(cli("sessions", "--json"))
    cli("forget", "--project", "--yes")
    client.send(User("Again"))  # the agent still has its history, and its base URL still works
    daemon.stop()
    assert len(exported()) == 12
    assert json.loads(cli("sessions", "--json"))[0]["id"] != session["id"]


def test_what_has_another_source_stays(database, checkout, pi_session):
    gone, kept = imported(pi_session("gone", "a", "b")), imported(pi_session("kept", "c", "d"))
    remember(database, checkout, "Learned twice.", gone, kept)
    remember(database, checkout, "Written by hand.")
    remember(database, checkout, "Written by hand.", gone)
    save_note(database, checkout.project_id, kept, "Another note.", "")
    cli("forget", gone, "--yes")
    sources = {memory.text: memory.sources for memory in list_memories(database, checkout.project_id)}
    assert sources == {"Learned twice.": (Source(kept, 1),), "Written by hand.": ()}
    assert len(list_open_notes(database, checkout.project_id)) == 1
    assert len(exported()) == 2


def test_a_project_takes_its_own_memories_and_no_others(database, checkout, install, tmp_path):
    (elsewhere := tmp_path / "elsewhere").mkdir()
    other = register_checkout(database, elsewhere)
    imported(install("pi", elsewhere))
    remember(database, checkout, "Of this project.")
    remember(database, checkout, "Of the user.", scope="user")
    remember(database, other, "Of the other project.")
    assert "Removed 1 memory" in cli("forget", "--project", "--yes")
    assert [memory.text for memory in list_memories(database, checkout.project_id)] == ["Of the user."]
    assert len(list_memories(database, other.project_id)) == 2
    assert len(json.loads(cli("sessions", "--all", "--json"))) == 1


def test_copies_are_named(pi_session):
    first, fork = imported(pi_session("first", "a", "b")), imported(pi_session("fork", "a", "b", "c", "d"))
    subagent = imported(pi_session("first/sub", "e", "f"))
    stranger = imported(pi_session("stranger", "a", "another reply"))
    said = cli("forget", first, "--yes")
    assert (fork in said, subagent in said, stranger in said) == (True, True, False)


def test_import_brings_it_back_only_by_its_own_path(pi_session):
    path = pi_session("s", "a", "b")
    cli("forget", imported(path), "--yes")
    assert statuses() == statuses("--all") == statuses(path.parent) == ["forgotten"]
    assert statuses(path) == ["new"]
    assert statuses() == ["unchanged"]


def test_naming_a_database_brings_back_none_of_its_sessions(install):
    path = install("opencode")
    addresses = [each["path"] for each in json.loads(cli("import", "--json"))]
    cli("forget", "--project", "--yes")
    assert statuses(path) == ["forgotten", "forgotten"]
    assert statuses(addresses[0]) == ["new"]


@pytest.mark.parametrize(("answer", "left"), [("n\n", 1), ("", 1), ("y\n", 0)])
def test_it_asks_first(pi_session, answer, left):
    result = CliRunner().invoke(main, ["forget", imported(pi_session("s", "a", "b"))], input=answer)
    assert result.exit_code == left
    assert len(json.loads(cli("sessions", "--json"))) == left


def test_wrong_usage(project):
    assert "either a SESSION or --project" in cli("forget", status=2)
    assert "either a SESSION or --project" in cli("forget", "abc", "--project", status=2)
    assert "There is no session" in cli("forget", "abc", "--yes", status=1)
