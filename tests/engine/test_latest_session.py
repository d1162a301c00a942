"""The session that was used last is the latest, whatever the clock says."""

import sqlite3

from sqlalchemy import event
from sqlalchemy.exc import OperationalError

from longthread.core.agents.headers import Caller, Purpose
from longthread.evaluation.simulator import Reply, User
from longthread.store.sessions import list_sessions

MORE = [User("More."), Reply("Done.")]


def begin(rig, *tasks):
    return [rig.play(rig.client(hint="shared"), [User(task), Reply("Begun.")]) for task in tasks]


def titles(rig):
    return [session.title for session in list_sessions(rig.database, rig.checkout.project_id)]


def test_the_order_of_use_holds_after_the_clock_is_set_back(rig):
    first, second, _ = begin(rig, "First.", "Second.", "Third.")
    rig.now -= 4_000
    rig.play(second, MORE)
    rig.play(first, MORE)
    assert titles(rig) == ["First.", "Second.", "Third."]


def test_a_clock_that_was_once_far_ahead_leaves_no_trace_in_later_times(rig):
    rig.now += 300_000_000
    begin(rig, "In the future.")
    rig.now -= 300_000_000
    begin(rig, "Today.")
    latest = list_sessions(rig.database, rig.checkout.project_id)[0]
    assert (latest.title, latest.updated_at) == ("Today.", rig.now)


def test_a_compaction_without_its_history_then_sums_up_the_conversation_in_use(rig):
    client, _ = begin(rig, "Mend the parser.", "Paint the shed.")
    rig.now -= 4_000
    rig.play(client, MORE)
    client.target, client.turns = rig.transport("anthropic", Caller("shared", purpose=Purpose.COMPACTION)), []
    assert "Mend the parser." in client.send(User("Summarise our talk.")).text


def test_sessions_that_waited_for_the_store_keep_their_order(rig):
    def full(connection, cursor, statement, *_):
        if statement.startswith("INSERT"):
            raise OperationalError(statement, None, sqlite3.OperationalError("database or disk is full"))

    first, second = begin(rig, "First.", "Second.")
    event.listen(rig.database.engine, "before_cursor_execute", full)
    rig.play(second, MORE)
    rig.play(first, MORE)
    event.remove(rig.database.engine, "before_cursor_execute", full)
    rig.engine.catch_up()
    assert titles(rig) == ["First.", "Second."]
