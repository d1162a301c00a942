"""The index follows the store and git, and recovers from anything."""

import shutil
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest
from huggingface_hub import try_to_load_from_cache
from sqlalchemy import delete
from support.daemon import cli

from longthread.core.refs import Span
from longthread.evaluation.simulator import Reply, User
from longthread.knowledge.search import sessions
from longthread.knowledge.search.purge import purge_project, purge_sessions
from longthread.knowledge.search.sqlite.files import index_path
from longthread.store import historian, schema
from longthread.store.controls import add_summary

TURNS = [f"This is turn number{n} of many." for n in range(40)]

# It dies with the second step's rows written and not committed.
KILLED = """
import os, signal, sys
from longthread.knowledge.search import sessions, upkeep
from longthread.knowledge.search.postgres.index import ServerIndex
from longthread.knowledge.search.sqlite.index import FileIndex
from longthread.config.home import Home
from longthread.store.connect import open_store
database = open_store(Home.find())
kind = ServerIndex if database.is_team else FileIndex
add, steps = kind.add, []
def add_and_die(index, found):
    add(index, found)
    steps.append(1)
    if len(steps) == 2:
        os.kill(os.getpid(), signal.SIGKILL)
kind.add, sessions._MESSAGES_A_STEP = add_and_die, 5
upkeep.catch_up(Home.find(), database, int(sys.argv[1]), 60)
"""


@pytest.fixture
def file(home, rig):
    return index_path(home, rig.checkout.project_id)


@pytest.fixture
def count(rig, file):
    def run(rows):
        if rig.database.is_team:
            with rig.database.read() as connection:
                return connection.exec_driver_sql(f"SELECT count(*) FROM search_{rows}").scalar()
        with closing(sqlite3.connect(file)) as index:
            return index.execute(f"SELECT count(*) FROM {rows}").fetchone()[0]

    return run


def test_it_goes_on_after_a_kill_and_with_any_budget(rig, chat, catch_up, count, file, monkeypatch):
    chat("a", *TURNS)
    assert subprocess.run([sys.executable, "-c", KILLED, str(rig.checkout.project_id)]).returncode == -9
    assert count("places") == 5
    monkeypatch.setattr(sessions, "_MESSAGES_A_STEP", 5)
    assert [catch_up(0) for _ in range(7)] == [True] * 6 + [False]
    assert count("places") == 40
    assert rig.database.is_team or file.stat().st_mode & 0o777 == 0o600


def test_several_indexers_add_each_message_once(chat, catch_up, count, monkeypatch):
    chat("a", *TURNS)
    monkeypatch.setattr(sessions, "_MESSAGES_A_STEP", 1)
    with ThreadPoolExecutor() as pool:
        assert not any(pool.map(catch_up, [60] * 4))
    assert count("places") == 40


@pytest.mark.sqlite
@pytest.mark.parametrize("harm", ["garbage", "cut", "PRAGMA user_version = 99", "DROP TABLE words"])
def test_a_damaged_or_foreign_index_is_rebuilt(chat, texts, file, harm):
    chat("a", "needle", "Ok.")
    assert texts("needle") == ["needle"]
    if " " in harm:
        with closing(sqlite3.connect(file)) as index:
            index.execute(harm)
    else:
        file.write_bytes(file.read_bytes()[:9_000] if harm == "cut" else b"garbage" * 999)
    assert texts("needle") == ["needle"]


def test_commits_follow_a_rebase_and_the_switch(home, project, git, find):
    git("commit", "--allow-empty", "-m", "Start")
    (project / "naïve net.py").write_text("x")
    git("add", ".")
    git("commit", "-m", "Double the backoff", "-m", "The gateway throttles us.")
    git("commit", "--allow-empty", "--allow-empty-message", "-m", "")
    git("commit", "--allow-empty", "-m", "Mention the gateway")
    (hit,) = find("gateway", "--file", "naïve net.py")
    assert (hit["kind"], hit["ref"], hit["label"]) == ("commit", git("rev-parse", "HEAD~2"), "Ada")
    assert find(hit["ref"][:8])[0]["ref"] == hit["ref"]
    git("reset", "--soft", "HEAD~3")
    git("commit", "-m", "Triple the backoff")
    assert [hit["ref"] for hit in find("backoff gateway")] == [git("rev-parse", "HEAD")]
    (project / ".longthread.toml").write_text("search.commits = false")
    assert find("backoff") == []
    (project / ".longthread.toml").unlink()
    assert find("backoff")
    home.config_file.write_text('[search]\nmodel = ""\ncommits = false\n')
    assert find("backoff") == []


def test_a_repository_that_takes_over_the_folder_is_not_indexed(project, git, find, catch_up, count):
    git("commit", "--allow-empty", "-m", "Ours")
    assert find("ours")
    shutil.rmtree(project / ".git")
    git("init")
    git("commit", "--allow-empty", "-m", "Theirs")
    catch_up()
    assert [count(f"passages WHERE substr(text, 1, 4) = '{start}'") for start in ("Ours", "Thei")] == [1, 0]


def test_the_index_follows_a_store_that_was_restored(rig, chat, texts):
    chat("a", "needle one", "needle two")
    assert len(texts("needle")) == 2
    with rig.database.write() as connection:
        connection.execute(delete(schema.messages).where(schema.messages.c.ref == 2))
    assert texts("needle") == ["needle one"]


@pytest.mark.sqlite
def test_a_project_that_gets_an_old_id_sees_none_of_the_old_commits(rig, git, find, file, tmp_path, monkeypatch):
    git("commit", "--allow-empty", "-m", "Needle")
    assert find("needle")
    with rig.database.write() as connection:
        connection.execute(delete(schema.projects))
    (tmp_path / "other").mkdir()
    monkeypatch.chdir(tmp_path / "other")
    assert find("needle") == []
    assert list(file.parent.glob("*.db")) == [file]


@pytest.mark.sqlite
def test_a_purge_takes_the_text_out_of_the_files(home, rig, chat, texts, file):
    def on_disk():
        return b"".join(each.read_bytes() for each in file.parent.iterdir())

    chat("kept", *TURNS)
    gone = chat("gone", "xylophonic qzj secret", TURNS[1])
    assert texts("xylophonic")
    with closing(sqlite3.connect(file)) as other_process:  # it keeps the log from being removed on close
        other_process.execute("SELECT * FROM state").fetchall()
        assert b"qzj" in on_disk()
        with rig.database.write() as connection:
            connection.execute(delete(schema.sessions).where(schema.sessions.c.id == gone))
        purge_sessions(home, rig.database, [gone])
        assert b"xylophon" not in on_disk()
        assert b"qzj" not in on_disk()
    assert texts("xylophonic") == []
    assert texts("number1 of")[0] == TURNS[1]
    purge_project(home, rig.database, rig.checkout.project_id)
    assert b"turn" not in on_disk()


def test_a_summary_that_a_rebuild_replaces_leaves(rig, chat, texts):
    session = chat("a", *TURNS[:4])
    old = add_summary(rig.database, session, "historian", 4, 1, 4, "The walnut was felled.")
    add_summary(rig.database, session, "agent", 2, 1, 2, "The walnut was watered.")
    assert len(texts("walnut")) == 2
    historian.add_draft(rig.database, session, Span(1, 4), "The walnut was planted.")
    historian.adopt_drafts(rig.database, session, [old])
    assert sorted(texts("walnut")) == ["The walnut was planted.", "The walnut was watered."]


@pytest.mark.sqlite
def test_replaced_summaries_leave_the_file_of_an_older_release(rig, chat, texts, file):
    session = chat("a", *TURNS[:4])
    for number, text in enumerate(["The walnut was felled.", "The walnut was planted."], 3):
        add_summary(rig.database, session, "historian", number, 1, number, text)
    assert len(texts("walnut")) == 2
    with rig.database.write() as connection:
        connection.execute(delete(schema.summaries).filter_by(last=3))
    with closing(sqlite3.connect(file)) as index:
        index.executescript("UPDATE places SET version = ''; DELETE FROM state WHERE name = 'summaries'")
    assert texts("walnut") == ["The walnut was planted."]


def test_a_fork_keeps_what_it_shared_with_a_deleted_parent(rig, find):
    client = rig.play(rig.client(hint="trunk"), [User("We chose quartz."), Reply("Yes.")])
    rig.play(rig.renamed(client, "fork"), [User("More."), Reply("Done.")])
    assert find("quartz")
    with rig.database.write() as connection:
        connection.execute(delete(schema.sessions).where(schema.sessions.c.hint == "trunk"))
    assert [hit["session"] for hit in find("quartz")] == [rig.sessions()[0].id]


@pytest.mark.sqlite
def test_a_change_of_model_embeds_again_newest_first(home, chat, catch_up, count, texts, weights, tmp_path):
    chat("a", *TURNS)
    catch_up()
    assert count("vectors") == 40
    for name in "tokenizer.json", "onnx/model_quantized.onnx":
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).symlink_to(Path(try_to_load_from_cache(weights, name)))
    home.config_file.write_text(f"[search]\nmodel = '{tmp_path}'\n")
    assert catch_up(0)
    assert count("vectors") == count("vectors WHERE passage > 24") == 16
    assert texts("number3")[0] == TURNS[3]
    assert not catch_up()
    assert count("vectors") == 40


def test_a_broken_model_is_named_and_search_goes_on(home, chat, texts, tmp_path):
    chat("a", "needle", "Ok.")
    for name in "tokenizer.json", "model.onnx":
        (tmp_path / name).write_text("rubbish")
    home.config_file.write_text(f"[search]\nmodel = '{tmp_path}'\n")
    assert "full-text search only" in cli("index")
    assert texts("needle") == ["needle"]
    home.config_file.write_text("[search]\nmodel = 'a/b/c'\n")
    assert "Hugging Face name" in cli("index", status=1)
