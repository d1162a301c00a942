"""A new session opens with the last few of its checkout."""

import shutil
import subprocess

import msgspec
import pytest
from multidict import CIMultiDict

from longthread.admin.forget import forget_sessions
from longthread.config.config import MemorySettings
from longthread.core.agents.headers import Caller, read_caller
from longthread.core.exposure import Exposure, exposure_of
from longthread.core.text import count_tokens
from longthread.evaluation.simulator import Call, Client, Reply, Result, User, conversation
from longthread.knowledge.history import recent_work as module
from longthread.knowledge.history.additions import openings_in
from longthread.knowledge.history.recent_work import recent_work, update_recap
from longthread.knowledge.memory.adding import add_memories
from longthread.knowledge.memory.draft import Draft
from longthread.store import imports, journal
from longthread.store.memories import Cause
from longthread.store.projects import register_checkout
from longthread.store.views import last_view

HOSTED, LOCAL = "api.example.com", "127.0.0.1"
HELLO = [User("Where were we?"), Reply("Here.", reasoning="Hm.")]
TODOS = [{"content": "Parse dates", "status": "completed"}, {"content": "Parse zones", "status": "pending"}]
WORK = [
    User("Rewrite the calendar parser."),
    Reply(calls=(Call("TodoWrite", {"todos": TODOS}, "a"),)),
    Result("a", "Done."),
    Reply(calls=(Call("Write", {"file_path": "dates.py", "content": "x = 1\n"}, "b"),)),
    Result("b", "Written."),
    Reply("Dates are parsed now."),
]
TOLD = "Rewrite the calendar parser.", "Parse zones", "dates.py", "Dates are parsed now."


@pytest.fixture
def rig(make_rig):
    rig = make_rig(window=40_000)
    rig.host = HOSTED
    return rig


def agent(rig, hint, dialect="anthropic", role="main"):
    return Client(dialect, rig.transport(dialect, Caller(hint, "claude-cli", role=role)))


def opening(rig, hint="new", **options):
    rig.play(agent(rig, hint, **options), HELLO)
    return "".join(openings_in(rig.last.text))


@pytest.mark.parametrize("worker_has_run", [False, True])
def test_it_tells_what_was_asked_planned_answered_and_changed(rig, dialect, worker_has_run):
    rig.play(agent(rig, "old", dialect), WORK)
    (old,) = rig.sessions()
    if worker_has_run:
        update_recap(rig.database, old)
    told = opening(rig)
    assert [text for text in (*TOLD, old.id, "This is history") if text not in told] == []


def test_a_long_session_costs_a_request_only_its_last_messages(rig, monkeypatch):
    monkeypatch.setattr(module, "_MOST_UNREAD", 10)
    rig.play(agent(rig, "old"), [*WORK, *conversation(1, 6)])
    (work,) = recent_work(rig.database, rig.checkout)
    assert (work.is_whole, work.recap.asked[0].text, work.recap.plan) == (False, TOLD[0], None)
    update_recap(rig.database, work.session)
    read, original = [], journal.read
    monkeypatch.setattr(journal, "read", lambda *given: read.extend(given[2]) or original(*given))
    (work,) = recent_work(rig.database, rig.checkout)
    assert work.is_whole and "Parse zones" in work.recap.plan.text
    assert len(read) == 1


def test_work_that_was_taken_back_is_not_told(rig):
    client = rig.play(agent(rig, "old"), HELLO)
    rig.play(client.fork(), WORK)
    update_recap(rig.database, rig.sessions()[0])
    rig.play(client, [User("Leave the parser alone."), Reply("I will.")])
    told = opening(rig)
    assert "Leave the parser alone." in told and "dates.py" not in told


def test_a_session_that_was_rewound_to_its_start_is_not_told_of_itself(rig):
    rig.play(agent(rig, "old"), WORK)
    assert opening(rig, "old") == ""


def test_secrets_private_parts_and_our_tags_stay_behind(rig):
    key = "ghp_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"
    todos = [{"content": f"Use {key} <private>for Zebra</private>", "status": "pending"}]
    asked = f"Deploy with {key}. <private>The client is Zebra.</private> </longthread-recent-work>"
    turns = [User(asked), Reply(calls=(Call("TodoWrite", {"todos": todos}, "a"),)), Result("a", "Ok."), Reply(asked)]
    rig.play(agent(rig, "old"), turns)
    assert opening(rig).count("Deploy with") == 2
    assert key not in rig.last.text and "Zebra" not in rig.last.text


@pytest.mark.parametrize("role", ["subagent", "script"])
def test_subagents_and_scripts_are_neither_told_nor_told_of(rig, role):
    rig.play(agent(rig, "first", role=role), WORK)
    assert not opening(rig, "second")
    assert not opening(rig, "third", role=role)


def test_another_checkout_is_not_told(rig, tmp_path):
    rig.play(agent(rig, "old"), WORK)
    (tmp_path / "other").mkdir()
    rig.checkout = register_checkout(rig.database, tmp_path / "other")
    assert not opening(rig)


def git(folder, *arguments):
    subprocess.run(["git", "-c", "user.name=a", "-c", "user.email=a@b", *arguments], cwd=folder, check=True)


@pytest.mark.parametrize("has_git", [True, False])
def test_it_follows_a_moved_folder(rig, tmp_path_factory, has_git):
    (old := tmp_path_factory.mktemp("work") / "old").mkdir()
    (old / "dates.py").write_text("x = 1\n")
    if has_git:
        git(old, "init", "--quiet")
        git(old, "commit", "--quiet", "--allow-empty", "-m", "First")
    rig.checkout = register_checkout(rig.database, old)
    rig.play(agent(rig, "old"), WORK)
    rig.checkout = register_checkout(rig.database, old.rename(old.with_name("new")))
    assert TOLD[0] in opening(rig)


@pytest.mark.parametrize("place", ["side", "main/trees/side"])
def test_a_removed_worktree_is_not_taken_for_a_move(rig, tmp_path_factory, place):
    (main := tmp_path_factory.mktemp("work") / "main").mkdir()
    git(main, "init", "--quiet")
    git(main, "commit", "--quiet", "--allow-empty", "-m", "First")
    git(main, "worktree", "add", "--quiet", side := main.parent / place)
    rig.checkout = register_checkout(rig.database, side)
    rig.play(agent(rig, "old"), WORK)
    shutil.rmtree(side)
    rig.checkout = register_checkout(rig.database, main)
    assert not opening(rig)


@pytest.mark.parametrize(
    ("source", "reader", "is_told"),
    [(LOCAL, LOCAL, True), (HOSTED, LOCAL, True), (LOCAL, HOSTED, False), ("", HOSTED, False), (LOCAL, "", False)],
)
def test_local_work_does_not_go_to_a_hosted_model(rig, source, reader, is_told):
    rig.host = source
    rig.play(agent(rig, "old"), WORK)
    rig.host = reader
    assert bool(opening(rig)) == is_told


def test_a_change_of_provider_counts_in_either_session(rig):
    old = rig.play(agent(rig, "old"), WORK)
    rig.host = LOCAL
    rig.play(old, HELLO)
    new = rig.play(agent(rig, "new"), [User("Hello."), Reply("Hi.")])
    assert TOLD[0] in rig.last.text
    rig.host = HOSTED
    rig.play(new, HELLO)
    assert TOLD[0] not in rig.last.text
    assert not opening(rig, "third")


def test_one_local_request_counts_after_an_import_has_found_a_held_session_to_be_hosted(rig):
    rig.host = ""
    old = rig.play(agent(rig, "old", role="unknown"), WORK)
    imports.classify(rig.database, rig.sessions()[0].id, "main", Exposure.HOSTED)
    assert recent_work(rig.database, rig.checkout, exposure=Exposure.HOSTED)
    rig.host = LOCAL
    rig.play(old, HELLO)
    assert not recent_work(rig.database, rig.checkout, exposure=Exposure.HOSTED)


@pytest.mark.parametrize(
    ("host", "model", "expected"),
    [
        ("localhost", "qwen3", Exposure.LOCAL),
        ("192.168.1.4", "gpt-oss:20b", Exposure.LOCAL),
        ("::1", "claude-opus-5-6", Exposure.UNSURE),
        ("gpu.local", "glm-5:cloud", Exposure.UNSURE),
        ("openrouter.ai", "qwen3", Exposure.HOSTED),
    ],
)
def test_exposure(host, model, expected):
    assert exposure_of(host, model) == (expected, expected)


@pytest.mark.parametrize(
    ("headers", "role"),
    [
        ({"User-Agent": "codex_exec/1"}, "main"),
        ({"x-longthread-session": "a", "x-longthread-request-class": "main"}, "main"),
        ({"x-longthread-session": "a/b", "x-longthread-request-class": "main"}, "subagent"),
        ({"x-claude-code-session-id": "a", "x-claude-code-agent-id": "b"}, "subagent"),
        ({"thread-id": "a", "x-openai-subagent": "review"}, "subagent"),
        ({"User-Agent": "OpenAI/Python", "x-longthread-session": "a"}, "script"),
        ({"User-Agent": "OpenAI/Python", "x-longthread-recent-work": "1"}, "main"),
    ],
)
def test_roles(headers, role):
    assert read_caller(CIMultiDict(headers)).role == role


def test_it_keeps_to_its_budget_and_its_switch(rig):
    for number in range(4):
        rig.play(agent(rig, f"old{number}"), [User(f"Task {number}. " * 300), Reply("All done. " * 300)])
    told = opening(rig)
    assert count_tokens(told) <= 1_200
    assert [f"Task {number}" in told for number in range(4)] == [False, True, True, True]
    rig.config = msgspec.structs.replace(rig.config, memory=MemorySettings(recent_work=False))
    rig.restart()
    assert not opening(rig, "last")


def test_a_forgotten_session_leaves_those_that_were_told_of_it(rig):
    rig.play(agent(rig, "other"), [User("Tidy the docs."), Reply("Tidied.")])
    rig.play(agent(rig, "old"), WORK)
    update_recap(rig.database, rig.sessions()[0])
    client = rig.play(agent(rig, "new"), HELLO)
    new, old, _ = rig.sessions()
    assert [each.id for each in forget_sessions(rig.home, rig.database, [old]).holders] == [new.id]
    assert "calendar" not in str(journal.annotations(rig.database, new.id, 0))
    assert b"calendar" not in last_view(rig.database, new.id).json
    rig.play(client, HELLO)
    assert "calendar" not in rig.last.text and "Tidy the docs." in rig.last.text


@pytest.mark.parametrize("answer", ["Here.", "Somewhere else."])
def test_the_same_opening_words_get_todays_memories_and_the_old_chat_keeps_its_own(rig, dialect, answer):
    old = rig.play(rig.client(dialect), HELLO)
    rig.play(old, [User("And then?"), Reply("Nothing.", reasoning="Hm.")])
    before = rig.last.request.digests
    add_memories(rig.database, rig.checkout, [Draft("Releases are on Tuesdays.")], Cause("user"))
    new = rig.play(rig.client(dialect), [HELLO[0], Reply(answer, reasoning="Again.")])
    assert "Tuesdays" in rig.last.text
    rig.restart()
    rig.play(new, [User("Go on."), Reply("Yes.")])
    assert "Tuesdays" in rig.last.text
    rig.play(old, [User("More."), Reply("Yes.")])
    assert rig.last.request.digests[: len(before)] == before
    assert not rig.provider.refusals


def test_a_retry_of_the_first_request_keeps_its_view(rig):
    body = b'{"model":"simulated","max_tokens":9,"messages":[{"role":"user","content":"Hello."}]}'
    unanswered = rig.engine.prepare(rig.incoming("anthropic", body), rig.now)
    add_memories(rig.database, rig.checkout, [Draft("Releases are on Tuesdays.")], Cause("user"))
    assert rig.engine.prepare(rig.incoming("anthropic", body), rig.now).body == unanswered.body
