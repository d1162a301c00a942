"""Batching, on a simulated clock. Only `Run.work` is replaced; the tasks, the store and the run's deadline are real."""

from types import SimpleNamespace

import pytest
from support.dreaming import counts

from longthread.background.dreamer.dream import dream
from longthread.background.llm import OverBudget, Run, Timeout

TASK = "classify-memories"


class SlowModel:
    """The worst kind: it answers a batch all at once, so a timeout loses the whole batch."""

    def __init__(self):
        self.now, self.to_start, self.per_item = 0.0, 30, 12
        self.poison, self.failure = set(), Timeout
        self.batches = []  # the ids, the seconds allowed, and whether it finished

    def work(self, run, instructions, prompt, *, tools, check, timeout):
        ids = [int(fault.split()[0]) for fault in check()]
        allowed, needed = min(timeout, run.seconds_left), self.to_start + self.per_item * len(ids)
        finishes = needed <= allowed and not self.poison.intersection(ids)
        self.batches.append(SimpleNamespace(ids=ids, allowed=allowed, finished=finishes))
        self.now += needed if finishes else allowed
        if not finishes:
            raise self.failure("Too slow.")
        for each in ids:
            tools[0](each, 4, "project", True, "It matters.")

    @property
    def sizes(self):
        return [len(batch.ids) for batch in self.batches]


@pytest.fixture
def slow(dreamer, monkeypatch):
    model = SlowModel()
    monkeypatch.setattr("longthread.background.llm.run.time", SimpleNamespace(monotonic=lambda: model.now))
    monkeypatch.setattr(Run, "work", lambda *arguments, **options: model.work(*arguments, **options))
    dreamer.home.config_file.write_text('[background]\nmodel = "openai-chat:slow"\nurl = "http://127.0.0.1:9"\n')
    return model


def backlog(dreamer, size):
    return dreamer.remember(*(f"Route {number} is limited." for number in range(size)))


def night(dreamer, **options):
    return dream(dreamer.home, dreamer.database, dreamer.checkout, TASK, **options)


def test_a_backlog_of_921_shrinks_on_every_run_and_reaches_zero(dreamer, slow):
    backlog(dreamer, 921)
    remaining = [921]
    while remaining[-1]:
        result = night(dreamer)
        assert len(result.items) == remaining[-1]
        assert result.done > 0
        assert result.ok == (result.done == remaining[-1])
        remaining.append(result.failed + result.left)
    assert {memory["importance"] for memory in dreamer.listed().values()} == {4}
    assert all(batch.finished and batch.allowed >= 240 for batch in slow.batches)
    assert len(remaining) - 1 <= 13  # the items alone need 9.2 runs of 20 minutes


def test_a_timeout_halves_the_batch_and_two_without_progress_end_the_run(dreamer, slow):
    backlog(dreamer, 20)
    slow.per_item = 200
    result = dreamer.run(TASK, status=1)
    assert (slow.sizes, counts(result)) == ([8, 4], (0, 12, 8))
    assert "2 timeouts in a row" in result["cause"]
    assert dreamer.run(TASK, status=1)["done"] > 0
    assert slow.sizes[2] == 2


def test_a_model_that_needs_longer_for_one_item_than_a_batch_gets_still_finishes(dreamer, slow):
    backlog(dreamer, 2)
    slow.per_item = 700
    assert any(night(dreamer).ok for _ in range(5))


def test_batches_grow_with_a_fast_model_and_another_model_is_measured_anew(dreamer, slow):
    backlog(dreamer, 136)
    slow.to_start, slow.per_item = 0, 1
    assert night(dreamer).ok
    assert slow.sizes == [8, 16, 32, 40, 40]
    dreamer.remember(*(f"Rule {number} holds." for number in range(10)))
    dreamer.home.config_file.write_text(dreamer.home.config_file.read_text().replace("slow", "other"))
    night(dreamer)
    assert slow.sizes[5:] == [8, 2]


@pytest.mark.parametrize("failure", [Timeout, OverBudget])
@pytest.mark.parametrize("place", [0, 17, -1])
def test_a_poisonous_item_holds_up_no_other(dreamer, slow, place, failure):
    poison = backlog(dreamer, 40)[place]
    slow.poison, slow.failure = {poison}, failure
    last = [night(dreamer) for _ in range(7)][-1]
    assert (list(last.items), last.failed) == ([str(poison)], 1)


def test_a_hopeless_item_rests_on_the_schedule_until_it_is_reworded(dreamer, slow):
    (poison,) = backlog(dreamer, 1)
    slow.poison = {poison}
    assert [night(dreamer, scheduled=True).failed for _ in range(4)] == [1, 1, 1, 0]
    assert night(dreamer).failed == 1
    dreamer.cli("memory", "edit", poison, "Other words.")
    assert night(dreamer, scheduled=True).failed == 1


def test_a_timeout_that_equals_the_floor_allows_one_batch(dreamer, slow):
    backlog(dreamer, 20)
    with dreamer.home.config_file.open("a") as config:
        config.write("timeout = 240\n")
    assert counts(dreamer.run(TASK, status=1)) == (4, 0, 16)
