import pytest

from longthread.agents.readers import Event
from longthread.core.folding.baseline import compacts_above
from longthread.evaluation.replay.compaction import CompactAbove
from longthread.evaluation.replay.player import Player
from longthread.evaluation.simulator import DIALECTS, Call, Model, Reply, Result, User, conversation


def play(turns, model, dialect="anthropic"):
    player = Player("m", model, dialect)
    compact = CompactAbove(player, compacts_above(model.window))
    return player.play([Event(0, turn) for turn in turns], compact=compact)


def reads(*sizes):
    turns = [User("Read them all")]
    for number, tokens in enumerate(sizes):
        turns += [Reply(calls=(Call("read", {}, f"c{number}"),)), Result(f"c{number}", "word" * tokens)]
    return [*turns, Reply("Done")]


def test_it_compacts_at_the_window_less_the_reserve_and_pays_for_the_summary():
    run = play(reads(*[9_000] * 22), Model())

    assert [cut.request for cut in run.cuts] == [22]  # 21 results are the first to pass 183,616 tokens
    assert run.steps[21].tokens == pytest.approx(2 * 9_000 + 1_000, abs=200)
    summary_call = run.tokens - sum(step.tokens for step in run.steps)
    assert summary_call == pytest.approx(21 * 9_000, abs=200)  # the whole history, as Claude Code and Codex ask


@pytest.mark.parametrize("dialect", DIALECTS)
def test_compacted_histories_are_valid(dialect):
    run = play(conversation(5, 80, images=True), Model(window=12_000), dialect)
    assert len(run.cuts) > 3
    assert run.refused == 0


def test_a_result_larger_than_the_window_is_refused_and_then_left_behind():
    run = play(reads(100, 30_000, 100), Model(window=20_000))
    assert [step.tokens > 0 for step in run.steps] == [True, True, False, True]
    assert run.refused == 1
