import pytest

from longthread.agents.readers import Event, Transcript
from longthread.agents.transcripts.transcript import Compaction
from longthread.core.turns import Billed, Call, Reply, Result, User
from longthread.errors import UserError
from longthread.evaluation.replay.compare import compare

PROMPT, RESULT = 30_000, 9_000  # tokens, of three bytes each


def recorded(reads, *, compacts_at=None, pause=1, hour=False):
    """An agent that reads `reads` files, and then uses a name from the first."""
    transcript, size = Transcript(events=[Event(0, User("Read them."))]), PROMPT
    for step in range(reads + 1):
        if step == compacts_at:
            transcript.compactions.append(Compaction(step * pause, "The real summary."))
            size = PROMPT + RESULT
        call = Call("probe", {"for": "name_in_result_0" if step == reads else "more"}, f"c{step}")
        text = "\n".join(f"name_in_result_{step}" if line == 270 else "a" * 49 for line in range(540))
        billed = Billed(size, size - RESULT, RESULT, RESULT if hour else 0)
        transcript.events += [
            Event(step * pause, turn) for turn in (Reply(calls=(call,), billed=billed), Result(call.id, text))
        ]
        size += RESULT
    return transcript


def test_requests_have_their_recorded_sizes_and_compactions():
    transcript = recorded(8, compacts_at=5)
    comparison = compare(transcript)

    sizes = [turn.billed.tokens for _, turn in transcript.events if isinstance(turn, Reply)]
    assert [step.tokens for step in comparison.own.steps] == pytest.approx(sizes, rel=0.01)
    assert comparison.own.cuts == [(6, "as recorded")]
    assert "The real summary." in comparison.own.context
    assert comparison.ours.steps[0].tokens > PROMPT
    assert comparison.earlier.blind_steps == 0  # the real agent no longer had the name either


@pytest.mark.parametrize(("hour", "write", "expired"), [(False, 1.25, 3), (True, 2, 0)])
def test_the_cache_has_its_recorded_life_and_price(hour, write, expired):
    comparison = compare(recorded(3, pause=600, hour=hour))
    assert (comparison.model.cache_write, comparison.idle_gaps) == (write, expired)
    assert (comparison.own.cached_tokens == 0) == bool(expired)


def test_a_blind_step_is_counted_and_its_look_up_is_billed():
    comparison = compare(recorded(10))
    own, earlier = comparison.own, comparison.earlier

    assert (own.blind_steps, own.cuts, earlier.blind_steps, len(earlier.cuts)) == (0, [], 1, 1)
    summary_call = own.steps[earlier.cuts[0].request - 1].tokens
    look_up = earlier.tokens - sum(step.tokens for step in earlier.steps) - summary_call
    assert look_up == pytest.approx(earlier.steps[-1].tokens - 4_000 / 3, abs=100)


def test_another_window_takes_the_place_of_the_recorded_compactions():
    comparison = compare(recorded(8, compacts_at=2), window=80_000)
    assert comparison.own.cuts[0] == (5, "too large")
    with pytest.raises(UserError, match="prompt and tools alone"):
        compare(recorded(2), window=40_000)


def test_a_session_that_opens_with_a_summary_keeps_it_on_every_side():
    comparison = compare(recorded(1, compacts_at=0))
    assert all("The real summary." in run.context and not run.cuts for run in comparison.runs.values())
