"""What a search finds, and in which order."""

import json
import os
import subprocess
import sys

import pytest
from click.testing import CliRunner
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st
from support.daemon import cli
from support.rig import DIALECT_NAMES

from longthread.cli import main
from longthread.evaluation.simulator import Call, Reply, Result, User, conversation
from longthread.knowledge.search.hints import strong_matches
from longthread.store.controls import add_summary

SECRET = "ghp_" + "a1B2c3D4e5F6" * 3


def ran(output, name="bash", call_id="c", **arguments):
    return [Reply(calls=(Call(name, arguments or {"command": "make"}, call_id),)), Result(call_id, output)]


@pytest.mark.parametrize("dialect", DIALECT_NAMES)
def test_words_names_errors_and_unspaced_scripts_are_found(chat, find, dialect):
    output = "noise\n" * 900 + "KeyError: 'user_id' in src/auth/session.py, maxRetryDelay 100%\n数据库连接失败了 Café"
    session = chat("a", User("Go."), *ran(output), Reply("The user has an id."), dialect=dialect)
    queries = (
        "keyerror: 'user_id'",
        "auth/sess",
        "ser_i",
        "retry delays",
        "xretryd",
        "100%",
        "失败",
        "失败的数据库",
        "cafe",
    )
    for query in queries:
        best = find(query)[0]
        assert (best["session"], best["label"]) == (session, "tool"), query
        assert "KeyError" in best["text"]
        assert cli("expand", session, best["ref"]) == output
    assert find("zebra") == find("u%r_id", "--kind", "commit") == []


def test_exact_text_outranks_the_same_words(chat, texts):
    chat("a", "the pool is exhausted: connection", "a connection, a pool, exhausted")
    chat("b", "Error: connection pool exhausted", "Ok.")
    chat("c", "exhausted pool connection", "pool exhausted connection")
    assert texts("connection pool exhausted")[0] == "Error: connection pool exhausted"


def test_a_neighbouring_turn_decides_between_equals(chat, texts):
    chat(
        "a",
        "How long is the lease?",
        "The limit is 30.",
        *(f"Filler {n}." for n in range(6)),
        "The limit is 99.",
        "Ok.",
    )
    assert texts("lease limit") == ["How long is the lease?", "The limit is 30.", "The limit is 99."]


def test_a_name_on_the_cut_between_passages_is_whole(chat, find):
    chat("a", "x" * 990 + "needle_on_the_cut" + "y" * 990, "Ok.")
    assert len(find("needle_on_the_cut")) == 1


def test_a_fork_adds_no_second_copy_but_can_be_searched(rig, find):
    client = rig.play(rig.client(hint="trunk"), [User("We chose quartz."), Reply("Yes.")])
    rig.play(rig.renamed(client, "fork"), [User("More."), Reply("Done.")])
    assert len(rig.sessions()) == 2
    assert len(find("quartz")) == 1
    for session in rig.sessions():
        assert [hit["session"] for hit in find("quartz", "--session", session.id)] == [session.id]


@pytest.mark.parametrize("tool", ["ctx_search", "ctx_brief"])
def test_our_own_results_are_left_out_even_if_they_come_later(rig, texts, tool):
    call, result = ran("needle echo", f"mcp__longthread__{tool}", query="needle")
    client = rig.play(rig.client(hint="a"), [User("needle"), call])
    assert texts("needle") == ["needle"]
    rig.play(client, [result, Reply("So.")])
    assert texts("needle") == ["needle"]


def test_digests_and_summaries_are_found_and_expand(rig, find):
    client = rig.play(rig.client(hint="a"), [User("Plant the walnut."), Reply("Planted."), *conversation(1, 12)])
    cli("fold")
    rig.play(client, [User("More."), Reply("Done.")])
    session = rig.sessions()[0].id
    add_summary(rig.database, session, "agent", 4, 1, 4, "A walnut tree now stands.")
    hits = find("walnut", "--kind", "block")
    assert {hit["ref"] for hit in hits} == {"b1", "m00001-m00004"}
    assert all("Plant the walnut." in cli("expand", session, hit["ref"]) for hit in hits)


def test_memories_and_notes_follow_every_change_at_once(find, texts):
    assert find("releases") == []
    cli("memory", "add", "Releases are cut on Tuesdays.")
    cli("note", "add", "Automate the release.")
    assert {hit["kind"] for hit in find("releases")} == {"memory", "note"}
    cli("memory", "edit", "1", "Releases are cut on Fridays.")
    assert texts("releases", "--kind", "memory") == ["Releases are cut on Fridays."]
    cli("memory", "archive", "1")
    assert find("fridays") == []


def test_a_doubtful_memory_says_so(project, git, find):
    (project / "net.py").write_text("def retry_delay():\n    return 2\n")
    git("add", ".")
    git("commit", "-m", "Start")
    cli("memory", "add", "`retry_delay` waits two seconds.")
    assert not find("waits")[0]["doubtful"]
    (project / "net.py").write_text("def retry_delay():\n    return 50\n")
    assert "doubtful" in cli("search", "waits")


def test_filters(rig, chat, texts):
    rig.now -= 10 * 86_400
    old = chat("old", User("needle old"), *ran("needle read", "read", path="/repo/src/net.py"), Reply("Ok."))
    rig.now += 10 * 86_400 - 60
    chat("new", User("needle in src/net.py"), *ran("needle other", "read", path="/repo/mysrc/net.py"), Reply("Ok."))
    assert set(texts("needle", "--session", old[:6])) == {"needle old", "needle read"}
    assert set(texts("needle", "--until", "1w")) == {"needle old", "needle read"}
    assert set(texts("needle", "--since", "1w")) == {"needle in src/net.py", "needle other"}
    assert set(texts("needle", "--file", "./src/net.py")) == {"needle read", "needle in src/net.py"}
    assert len(texts("needle", "--limit", "3")) == 3
    assert "is not a time" in cli("search", "x", "--since", "soon", status=1)


def test_another_project_sees_nothing(chat, find, tmp_path, monkeypatch):
    session = chat("a", "needle", "Ok.")
    cli("memory", "add", "The needle is sharp.")
    assert len(find("needle")) == 2
    (tmp_path / "other").mkdir()
    monkeypatch.chdir(tmp_path / "other")
    assert find("needle") == []
    assert "another project" in cli("search", "needle", "--session", session, status=1)


def test_secrets_reach_neither_snippets_nor_the_index(home, chat, texts):
    chat("a", "x " * 490 + f"deploy {SECRET}", "Ok.")
    assert "[redacted]" in "".join(texts("deploy redacted"))
    assert texts(SECRET[4:16]) == []
    assert not any(SECRET[4:16].encode() in file.read_bytes() for file in home.data.glob("search/*"))


def test_stored_text_cannot_drive_the_terminal(chat):
    chat("a", "needle \x1b]0;title\x07", "Ok.")
    assert "\\x1b]0;title\\x07" in cli("search", "needle")


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.text(st.characters() | st.sampled_from('"*^:()-+%_\\\0 '), min_size=1).filter(str.strip))
@example('NEAR(a b) OR text:"x')
@example("\ud800 \0\0\0")
@example("x_" * 50_000)
def test_any_query_is_safe(home, rig, find, query):
    if not rig.sessions():
        rig.play(rig.client(), [User("needle"), Reply("Ok.")])
        find("needle")
    files = list(home.data.glob("search/*.db"))  # a team has none
    for file in files:
        os.link(file, file.with_name("witness"))
    assert isinstance(find(query, f"--file={query}"), list)
    strong_matches(home, rig.database, rig.checkout.project_id, rig.sessions()[0].id, query, range(9))
    for file in files:
        assert file.samefile(file.with_name("witness")), "the query's error was taken for damage"
        file.with_name("witness").unlink()


def test_nul_lone_surrogates_and_huge_words_are_indexed(chat, texts):
    output = "needle \0 \ud800 <b>bold</b> " + "\U00020000" * 900
    chat("a", User("Go."), *ran(output, "read", "c" * 9_000, path="a\0\ud800.py"), Reply("To be or not."))
    assert texts("needle")[0].startswith("needle ? <b>bold</b>")
    assert texts("bold") == texts("needle")
    assert texts("or be") == ["To be or not."]


def test_stdin_answers_a_line_for_each_query(chat):
    chat("a", "needle", "thread")
    result = CliRunner().invoke(main, ["search", "--stdin", "--json"], input=b"\xef\xbb\xbfneedle\r\n\r\n\xff\nthread")
    assert [[hit["text"] for hit in json.loads(line)] for line in result.stdout.splitlines()] == [
        ["needle"],
        [],
        ["thread"],
    ]
    assert "either a query or --stdin" in cli("search", status=2)


def test_offline_it_uses_full_text_and_says_so(home, chat, tmp_path):
    chat("a", "needle", "Ok.")
    home.config_file.write_text("")
    offline = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path / "empty")}

    def run(*arguments):
        command = [sys.executable, "-m", "longthread", *arguments]
        return subprocess.run(command, env=offline, capture_output=True, text=True, check=True)

    indexed, found = run("index"), run("search", "needle", "--json")
    assert "Cannot download" in indexed.stderr
    assert "full-text search only" in indexed.stdout
    assert "full text only" in found.stderr
    assert json.loads(found.stdout)[0]["text"] == "needle"


def test_meaning_finds_what_shares_no_word(chat, texts, weights):
    chat("a", "The automobile would not start this morning.", "Bread needs flour, water and yeast.")
    assert texts("car trouble") == []
    cli("index")
    assert texts("car trouble") == ["The automobile would not start this morning."]
    cli("memory", "add", "Never deploy on a Friday afternoon.")
    assert texts("shipping before the weekend")[0] == "Never deploy on a Friday afternoon."
