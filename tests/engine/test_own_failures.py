"""When longthread itself fails, the session goes on and the failure is reported."""

import sqlite3
from copy import copy
from importlib import import_module

import pytest
from sqlalchemy import event
from sqlalchemy.exc import OperationalError

from longthread.config.config import ModelSettings
from longthread.core.agents.headers import Caller, Purpose
from longthread.evaluation.simulator import Reply, User, conversation
from longthread.store.problems import list_problems


def broken(*_, **__):
    raise KeyError("words from the conversation")


def test_a_bug_in_folding_leaves_the_last_view_and_its_new_tail(rig, monkeypatch):
    client = rig.play(rig.client(), conversation(1, 40))
    view = rig.last.request.digests
    monkeypatch.setattr("longthread.engine.folding.reason_to_fold", broken)
    rig.play(client, [User("More."), Reply("Done.")])
    assert rig.last.request.digests[: len(view)] == view
    (problem,) = list_problems(rig.database, since=0)
    assert "KeyError" in problem.text
    assert "conversation" not in problem.text


def test_a_bug_before_the_view_sends_the_request_as_it_came(make_rig, monkeypatch):
    rig = make_rig(window=200_000, settings=ModelSettings(window=16_000))
    client = rig.play(rig.client(), conversation(1, 40))
    monkeypatch.setattr("longthread.engine.engine.render", broken)
    rig.play(client, [User("More."), Reply("Done.")])
    assert rig.last.accepted
    assert "longthread-history" not in rig.last.text
    assert list_problems(rig.database, since=0)


def test_messages_wait_while_the_disk_is_full(rig):
    def full(connection, cursor, statement, *_):
        if statement.startswith("INSERT"):
            raise OperationalError(statement, None, sqlite3.OperationalError("database or disk is full"))

    client = rig.play(rig.client(), conversation(1, 40))
    view = rig.last.request.digests
    event.listen(rig.database.engine, "before_cursor_execute", full)
    rig.play(client, [User("Said in the dark."), Reply("Answered in the dark.")])
    assert rig.last.request.digests[: len(view)] == view
    assert "disk is full" in rig.engine.problems.unsaved[0].text

    event.remove(rig.database.engine, "before_cursor_execute", full)
    rig.play(client, [User("More."), Reply("Done.")])
    assert rig.expand(rig.ref_of("Said in the dark.")) == "Said in the dark."
    assert rig.status().requests == len(rig.provider.records)
    assert list_problems(rig.database, since=0)


def test_two_daemons_take_turns_with_one_session(rig):
    """As when an upgraded daemon has started while the old one still serves."""
    client, engines = rig.client(), [rig.engine]
    rig.restart()
    engines.append(rig.engine)
    for number, _ in enumerate(client.play(conversation(1, 40), rig.playback)):
        rig.engine = engines[number // 3 % 2]
        assert not rig.engine.problems.unsaved
    assert not rig.provider.refusals
    assert not list_problems(rig.database, since=0)
    assert rig.ref_of("Finished step 39")


@pytest.mark.parametrize("write", ["journal.append", "folds.save_fold"])
def test_a_write_that_fails_after_its_commit_does_not_fail_for_ever(rig, monkeypatch, write):
    module, name = write.split(".")
    real = getattr(import_module(f"longthread.store.{module}"), name)

    def once(database, session_id, first, *rest):
        monkeypatch.undo()
        real(database, session_id, copy(first), *rest)
        raise OperationalError("COMMIT", None, sqlite3.OperationalError("disk I/O error"))

    client = rig.play(rig.client(), conversation(1, 2))
    monkeypatch.setattr(f"longthread.store.{write}", once)
    rig.play(client, conversation(2, 40, reasoning=False))
    assert not rig.provider.refusals
    assert 0 < len(list_problems(rig.database, since=0)) <= 2
    assert rig.ref_of("Finished step 39")


def test_when_our_summary_fails_the_provider_writes_one_from_the_view(rig, monkeypatch):
    client = rig.play(rig.client(), conversation(1, 40))
    monkeypatch.setattr("longthread.engine.folding.summarise_all", broken)
    client.target = rig.transport("anthropic", Caller(purpose=Purpose.COMPACTION))
    rig.play(client, [User("Summarise."), Reply("A paid summary.")])
    assert client.turns[-1].text == "A paid summary."
