"""Which sessions stay in memory."""

from types import SimpleNamespace

import pytest

from longthread.engine import session_cache as held


@pytest.fixture
def sessions(monkeypatch):
    class Weighed:
        def __init__(self, database, session):
            self.database, self.id, self.weight, self.unsaved = database, session.id, lambda: session.weight, []

    monkeypatch.setattr(held, "LiveSession", Weighed)
    clock = SimpleNamespace(now=0)
    table = held.SessionCache(budget=100, clock=lambda: clock.now)
    return SimpleNamespace(
        clock=clock,
        table=table,
        use=lambda name, weight: table.load("store", SimpleNamespace(id=name, weight=weight)),
        names=lambda: {live.id for live in table.of("store")},
    )


def test_a_huge_session_pushes_out_none_that_is_in_use(sessions):
    for name in "abc":
        sessions.use(name, 20)
    sessions.use("huge", 70)
    assert sessions.names() == {"a", "b", "c"}


def test_idle_sessions_make_room_oldest_first(sessions):
    for name in "abc":
        sessions.use(name, 20)
        sessions.clock.now += 3_600
    sessions.use("huge", 70)
    assert sessions.names() == {"c", "huge"}


def test_a_session_with_unsaved_messages_stays(sessions):
    sessions.use("waiting", 90).unsaved.append("a message")
    sessions.use("small", 20)
    assert sessions.names() == {"waiting"}


def test_a_session_that_a_request_still_uses_is_not_read_twice(sessions):
    running = sessions.use("huge", 200)
    assert not sessions.names()
    assert sessions.use("huge", 200) is running
    assert sessions.table.usage()["loads"] == 1
