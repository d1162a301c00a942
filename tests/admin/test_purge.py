"""After a purge the text is in no file that we own, and is never sent again."""

import json
import shutil
import sqlite3
from contextlib import closing

import pytest
from support.daemon import cli
from support.rig import Rig

from longthread.config.config import ModelSettings
from longthread.config.retention import RetentionSettings
from longthread.engine.tools.controls import ask_for_fold
from longthread.evaluation.simulator import Reply, User, conversation
from longthread.knowledge.history.branch import Branch
from longthread.knowledge.memory.adding import add_memories
from longthread.knowledge.memory.draft import Draft
from longthread.knowledge.search.upkeep import catch_up
from longthread.store import backup_checksum, copies, folds
from longthread.store.connect import open_database
from longthread.store.memories import Cause, Source
from longthread.store.packing import unpack_message
from longthread.store.sessions import list_sessions

FACT = 'The "platypus" deal closes in März.'


@pytest.fixture
def rig(home, project, tmp_path):
    settings = ModelSettings(window=60_000, cache_read=0, cache_ttl="never")
    home.config_file.write_text(
        f'search.model = ""\n{home.config_file.read_text() if home.config_file.exists() else ""}'
    )
    with Rig(tmp_path, 60_000, settings) as rig:
        rig.home = home
        yield rig.move_to(home, project)


def named(rig, hint):
    return next(session for session in rig.sessions() if session.hint == hint)


def fold(rig, client, hint, seed):
    rig.play(client, conversation(seed, 12))
    ask_for_fold(Branch.used_last(rig.database, named(rig, hint)))
    rig.play(client, [User("Go on."), Reply("Yes.")])


def spread(rig):
    """Into the index, and into each kind of copy that we keep."""
    store = rig.home.database
    while catch_up(rig.home, rig.database, rig.checkout.project_id, 60):
        pass
    (rig.home.data / "view.txt").write_text(rig.last.text)
    if not rig.database.is_team:
        with copies.new_backup(store, RetentionSettings()) as draft:
            copies.copy_pages(store, draft)
        shutil.copy(copies.backups_of(store)[0], store.with_name("replaced-20260101-000000-1.db"))
        shutil.copytree(store.with_name("search"), store.with_name("replaced-20260101-000000-1.search"))


def unpacked(path, scratch):
    """Every compressed value of a store, in the clear."""
    (copy := scratch / "copy.db").write_bytes(b"")
    copies.copy_pages(path, copy)
    with closing(sqlite3.connect(copy)) as file:
        tables = [name for (name,) in file.execute("SELECT name FROM sqlite_master WHERE rootpage AND type = 'table'")]
        values = [value for table in tables for row in file.execute(f"SELECT * FROM {table}") for value in row]
    yield from (unpack_message(value) or b"" for value in values if isinstance(value, bytes))
    if "folds" in tables:
        with open_database(copy) as database:
            for session in list_sessions(database, None):
                for record in folds.list_folds(database, session.id):
                    yield repr(folds.load_fold(database, session.id, record.number)).encode()


def files_holding(home, word):
    found = set()
    for path in filter(lambda path: path.is_file(), list(home.data.rglob("*"))):
        contents = [path.read_bytes(), *(unpacked(path, home.data.parent) if path.suffix == ".db" else ())]
        if any(word.encode() in content for content in contents):
            found.add(path.relative_to(home.data).parts[0].partition("-")[0])
    return found


def test_a_purged_memory_is_in_no_file_and_is_never_sent_again(rig, home):
    cli("memory", "add", "The platypus deal is open.")
    cli("memory", "add", "Use tabs.")
    opened = rig.play(rig.client(hint="opened"), [User("Hello."), Reply("Hi.", reasoning="Hm.")])
    cli("memory", "edit", 1, FACT)
    folded = rig.client("responses", hint="folded")
    for seed in range(3):
        fold(rig, folded, "folded", seed)
    assert "platypus" in rig.last.text
    spread(rig)
    if not rig.database.is_team:
        assert files_holding(home, "platypus") == {"longthread.db", "backups", "replaced", "search", "view.txt"}

    assert "sessions" not in cli("memory", "delete", 1, "--purge")
    assert all(map(backup_checksum.is_intact, copies.backups_of(home.database)))
    assert files_holding(home, "platypus") == set()
    for client in opened, folded:
        rig.play(client, [User("And now?"), Reply("Nothing.")])
        assert ("platypus" in rig.last.text, "Use tabs." in rig.last.text) == (False, True)


def test_a_secret_that_older_rules_let_into_a_memory_is_not_sent_and_its_entry_is_purged(rig, monkeypatch):
    with monkeypatch.context() as older:
        older.setattr("longthread.knowledge.memory.wording.shareable", str)
        cli("memory", "add", "Reach the platypus with mysql -pswordfish.")
        cli("note", "add", "Rotate DB_PWD=swordfish soon.")
    assert "swordfish" in cli("memory", "list")
    client = rig.play(rig.client(hint="new"), [User("Hello."), Reply("Hi.")])
    assert [word in rig.last.text for word in ("platypus", "Rotate", "swordfish")] == [True, True, False]
    cli("memory", "delete", 1, "--purge")
    rig.play(client, [User("And now?"), Reply("Nothing.")])
    assert "platypus" not in rig.last.text


def test_a_purge_names_the_sessions_in_which_the_text_was_said(rig):
    cli("memory", "add", FACT)
    rig.play(rig.client(hint="said"), [User(f"Remember: {FACT}"), Reply("I will.")])
    rig.play(rig.client(hint="shown"), [User("Hello."), Reply("Hi.")])
    output = cli("memory", "delete", 1, "--purge")
    assert (named(rig, "said").id in output, named(rig, "shown").id in output) == (True, False)


@pytest.mark.parametrize("whole_project", [False, True])
def test_forgetting_takes_forks_copies_and_what_other_sessions_were_told(rig, home, whole_project):
    first = rig.play(rig.client(hint="first"), [User(FACT), Reply("Noted.")])
    fold(rig, first, "first", 1)
    rig.play(rig.renamed(first, "fork"), [User("Another way."), Reply("Fine.")])
    rig.play(rig.client(hint="first/subagent"), [User("Find the platypus."), Reply("Found.")])
    learned = Draft(FACT, sources=(Source(named(rig, "first").id, 1),))
    add_memories(rig.database, rig.checkout, [learned], Cause("historian"))
    rig.play(rig.client(hint="other"), [User("Hello."), Reply("Hi.")])
    assert "platypus" in rig.last.text
    spread(rig)

    cli("forget", "--project" if whole_project else named(rig, "first").id, "--yes")
    assert files_holding(home, "platypus") == set()
    assert [session.hint for session in rig.sessions()] == ([] if whole_project else ["other"])


def test_forks_can_be_kept_and_are_then_named(rig):
    first = rig.play(rig.client(hint="first"), [User(FACT), Reply("Noted.")])
    rig.play(rig.renamed(first, "fork"), [User("Another way."), Reply("Fine.")])
    assert named(rig, "fork").id in cli("forget", named(rig, "first").id, "--keep-forks", "--yes")
    assert len(json.loads(cli("sessions", "--json"))) == 1


def test_a_copy_that_cannot_be_opened_is_named(rig, home):
    cli("memory", "add", FACT)
    (damaged := home.data / "replaced-20260101-000000-1.db").write_text(FACT * 100)
    assert str(damaged) in cli("memory", "delete", 1, "--purge", status=1)
    assert json.loads(cli("memory", "list", "--json")) == []
