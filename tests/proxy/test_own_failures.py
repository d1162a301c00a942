"""When longthread itself fails, the session goes on and the failure is reported."""

import sqlite3

from sqlalchemy import event
from sqlalchemy.exc import OperationalError

from longthread.settings.config import ModelSettings
from longthread.simulator import Reply, User, conversation
from longthread.store.problems import list_problems


def broken(*_, **__):
    raise KeyError("words from the conversation")


def test_a_bug_in_folding_leaves_the_last_view_and_its_new_tail(rig, monkeypatch):
    client = rig.play(rig.client(), conversation(1, 40))
    view = rig.last.request.digests
    monkeypatch.setattr("longthread.proxy.folding.reason_to_fold", broken)
    rig.play(client, [User("More."), Reply("Done.")])
    assert rig.last.request.digests[: len(view)] == view
    (problem,) = list_problems(rig.database, since=0)
    assert "KeyError" in problem.text
    assert "conversation" not in problem.text


def test_a_bug_before_the_view_sends_the_request_as_it_came(make_rig, monkeypatch):
    rig = make_rig(window=200_000, settings=ModelSettings(window=16_000))
    client = rig.play(rig.client(), conversation(1, 40))
    monkeypatch.setattr("longthread.proxy.engine.render", broken)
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
    event.listen(rig.database._engine, "before_cursor_execute", full)
    rig.play(client, [User("Said in the dark."), Reply("Answered in the dark.")])
    assert rig.last.request.digests[: len(view)] == view
    assert "disk is full" in rig.engine.problems.unsaved[0].text

    event.remove(rig.database._engine, "before_cursor_execute", full)
    rig.play(client, [User("More."), Reply("Done.")])
    assert rig.expand(rig.ref_of("Said in the dark.")) == "Said in the dark."
    assert list_problems(rig.database, since=0)
