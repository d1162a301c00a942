"""Work on a huge history gives way to fresh requests."""

from types import SimpleNamespace

import pytest

from longthread.proxy import courtesy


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
    with courtesy.right_of_way():
        work(clock, courtesy.giving_way(range(500)), 500)
    assert clock.slept == 0


def test_a_long_loop_pauses_only_while_a_request_is_fresh(clock):
    work(clock, loop := courtesy.giving_way(range(10_000)), 200)
    with courtesy.right_of_way():
        work(clock, loop, 1_000)  # the answer is slow to come
        assert 0.05 < clock.slept <= 0.1
    slept = clock.slept
    with courtesy.right_of_way():
        pass
    work(clock, loop, 100)
    assert clock.slept == slept


def test_a_crowd_cannot_stop_it(clock):
    work(clock, loop := courtesy.giving_way(range(10_000)), 200)
    for _ in range(100):
        with courtesy.right_of_way():
            work(clock, loop, 10)
    assert 1 < clock.slept < 6
