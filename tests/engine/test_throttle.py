"""Work on a huge history gives way to fresh requests."""

from types import SimpleNamespace

import pytest

from longthread.engine import throttle as courtesy


@pytest.fixture
def clock(monkeypatch):
    def sleep(seconds):
        clock.now += seconds
        clock.slept += seconds

    clock = SimpleNamespace(now=1_000.0, slept=0.0, monotonic=lambda: clock.now, sleep=sleep)
    monkeypatch.setattr(courtesy, "time", clock)
    return clock


def work(clock, loop, milliseconds):
    for _ in range(milliseconds):
        next(loop)
        clock.now += 0.001


def test_a_request_never_waits_for_itself(clock):
    with courtesy.prioritised():
        work(clock, courtesy.throttled(range(500)), 500)
    assert clock.slept == 0


def test_a_long_loop_pauses_only_while_a_request_is_fresh(clock):
    work(clock, loop := courtesy.throttled(range(10_000)), 200)
    with courtesy.prioritised():
        work(clock, loop, 1_000)  # the answer is slow to come
        assert 0.05 < clock.slept <= 0.1
    slept = clock.slept
    with courtesy.prioritised():
        pass
    work(clock, loop, 100)
    assert clock.slept == slept


def test_a_crowd_cannot_stop_it(clock):
    work(clock, loop := courtesy.throttled(range(10_000)), 200)
    for _ in range(100):
        with courtesy.prioritised():
            work(clock, loop, 10)
    assert 1 < clock.slept < 6
