"""Plays a transcript three times: as the agent had it, with earlier compactions, and through longthread."""

import re
from collections.abc import Callable
from dataclasses import replace
from itertools import count, pairwise

from longthread.agents.readers import Transcript
from longthread.config.config import Config, ModelSettings
from longthread.config.folding import FoldingSettings
from longthread.config.model_catalog import model_facts
from longthread.core.dialects import DIALECTS
from longthread.core.folding.baseline import compacts_above
from longthread.errors import UserError
from longthread.evaluation.replay.compaction import CompactAbove, CompactAsRecorded
from longthread.evaluation.replay.comparison import Comparison, Recorded
from longthread.evaluation.replay.historian import Historian
from longthread.evaluation.replay.needs import Needs
from longthread.evaluation.replay.player import Player
from longthread.evaluation.replay.proxied import proxied
from longthread.evaluation.replay.recording import Recording, recording_of
from longthread.evaluation.replay.scores import Run
from longthread.evaluation.simulator import Model, Reply
from longthread.evaluation.simulator.billing import HOUR_WRITE

EARLY = 100_000  # tokens, or half the window if that is less
_ENDLESS = 10**12
_LARGEST_PROMPT = 0.5  # of the window


def compare(
    transcript: Transcript,
    on_progress: Callable[[int, int], None] = lambda done, total: None,
    *,
    dialect: str | None = None,
    window: int | None = None,
    folding: FoldingSettings | None = None,
    historian: Historian | None = None,
) -> Comparison:
    recording, name, dialect = _playable(transcript), _model_name(transcript), dialect or transcript.dialect
    write, life = (HOUR_WRITE, "1h") if recording.cached_for_an_hour else (None, None)
    real_window = max(transcript.window or model_facts(Config(), name).window, recording.peak_tokens)
    settings = ModelSettings(window or real_window, cache_write=write, cache_ttl=life)
    config = Config(models={name: settings}, folding=folding or FoldingSettings())
    model = replace(_simulated_model(config, name, dialect), bytes_per_token=recording.bytes_per_token)
    if window and recording.prompt_tokens > window * _LARGEST_PROMPT:
        raise UserError(
            f"The agent's prompt and tools alone have {recording.prompt_tokens:,} tokens. "
            f"Give a --window of at least {int(recording.prompt_tokens / _LARGEST_PROMPT):,}."
        )
    events, tick = recording.events, _ticker(on_progress, 3 * len(recording.bills))

    as_recorded = Player(name, replace(model, window=_ENDLESS), dialect, recording.prompt_tokens)
    real = as_recorded.play(events, tick, CompactAsRecorded(as_recorded, recording))

    def player() -> Player:
        return Player(name, model, dialect, recording.prompt_tokens, as_recorded.needs)

    def compacting_above(tokens: int, tick: Callable[[], None]) -> Run:
        agent = player()
        return agent.play(events, tick, CompactAbove(agent, tokens, transcript.summaries))

    is_known = recording.has_sizes or real.peak_tokens <= compacts_above(model.window)
    follows = is_known and model.window == real_window
    own = real if follows else compacting_above(compacts_above(model.window), lambda: None)
    earlier = compacting_above(min(EARLY, model.window // 2), tick)
    ours = _through_longthread(player(), recording, config, historian, tick)
    times = [time for time, turn in events if isinstance(turn, Reply)]
    idle_gaps = sum(later - earlier >= model.cache_ttl for earlier, later in pairwise(times))
    recorded = _recorded(recording, real, model) if recording.has_sizes else None
    return Comparison(name, model, dialect, own, ours, idle_gaps, config.folding.preset, earlier, follows, recorded)


def compare_contexts(
    transcript: Transcript,
    dialect: str,
    window: int,
    on_progress: Callable[[int, int], None],
    historian: Historian,
    summarise: Callable[[str], str],
) -> Comparison:
    """For what the last request holds on each side. So nothing is looked up, and no filler stands for the prompt."""
    recording, name = _playable(transcript), _model_name(transcript)
    config = Config(models={name: ModelSettings(window=window)})
    model, steps = _simulated_model(config, name, dialect), len(recording.bills)
    own, ours = (Player(name, model, dialect, needs=[Needs()] * steps) for _ in range(2))
    tick = _ticker(on_progress, 2 * steps)
    own.play(recording.events, tick, CompactAbove(own, compacts_above(window), summarise=summarise))
    return Comparison(name, model, dialect, own.run, _through_longthread(ours, recording, config, historian, tick))


def _playable(transcript: Transcript) -> Recording:
    if not (recording := recording_of(transcript)).bills:
        raise UserError("The transcript holds no finished reply, so there is nothing to replay. Pick a longer session.")
    return recording


def _model_name(transcript: Transcript) -> str:
    return re.sub(r"[^\w./:@-]", "_", transcript.model[:100]) or "unknown-model"


def _ticker(on_progress: Callable[[int, int], None], total: int) -> Callable[[], None]:
    done = count(1)
    return lambda: on_progress(next(done), total)


def _through_longthread(
    player: Player, recording: Recording, config: Config, historian: Historian | None, tick: Callable[[], None]
) -> Run:
    with proxied(player, config, historian):
        player.play(recording.events, tick)
    if historian:
        player.run.historian = historian.work
        player.run.problems += sorted(historian.failures)
    return player.run


def _recorded(recording: Recording, replayed: Run, model: Model) -> Recorded:
    pairs = [(bill, step) for bill, step in zip(recording.bills, replayed.steps, strict=True) if bill]
    weighted = sum(
        bill.tokens + bill.read * (model.cache_read - 1) + bill.written * (model.cache_write - 1) for bill, _ in pairs
    )
    return Recorded(
        recording.prompt_tokens,
        tokens=sum(bill.tokens for bill, _ in pairs),
        replayed_tokens=sum(step.tokens for _, step in pairs),
        input_cost=weighted * model.input_price / 1e6,
    )


def _simulated_model(config: Config, name: str, dialect: str) -> Model:
    """A model that charges what the engine expects the real one to."""
    facts = model_facts(config, name)
    price = Model.input_price if facts.dollars_per_token is None else facts.dollars_per_token * 1e6
    return Model(
        window=facts.window,
        input_price=price,
        output_price=price * facts.prices.output,
        cache_read=facts.prices.read,
        cache_write=facts.prices.write,
        cache_ttl=facts.cache_ttl,
        binds_reasoning=DIALECTS[dialect].binds_reasoning(name),
    )
