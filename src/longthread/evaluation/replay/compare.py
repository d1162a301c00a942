"""Plays a transcript twice: compacted by the agent, and through longthread."""

import re
from collections.abc import Callable
from itertools import count, pairwise

from longthread.agents.readers import Transcript
from longthread.agents.transcripts.transcript import with_safe_ids
from longthread.config.config import Config, ModelSettings
from longthread.config.folding import FoldingSettings
from longthread.config.model_catalog import model_facts
from longthread.core.dialects import DIALECTS
from longthread.errors import UserError
from longthread.evaluation.replay.compaction import Compactor
from longthread.evaluation.replay.comparison import Comparison
from longthread.evaluation.replay.historian import Historian
from longthread.evaluation.replay.player import Player
from longthread.evaluation.replay.proxied import proxied
from longthread.evaluation.simulator import Model, Reply


def compare(
    transcript: Transcript,
    dialect: str,
    settings: ModelSettings,
    on_progress: Callable[[int, int], None] = lambda done, total: None,
    *,
    folding: FoldingSettings | None = None,
    historian: Historian | None = None,
    summarise: Callable[[str], str] | None = None,
) -> Comparison:
    """`summarise` writes the agent's summaries, which are otherwise filler."""
    events = with_safe_ids(transcript.events)
    times = [time for time, turn in events if isinstance(turn, Reply)]
    if not times:
        raise UserError("The transcript holds no finished reply, so there is nothing to replay. Pick a longer session.")
    name = re.sub(r"[^\w./:@-]", "_", transcript.model[:100]) or "unknown-model"
    config = Config(models={name: settings}, folding=folding or FoldingSettings())
    model = simulated_model(config, name, dialect)
    done = count(1)

    def tick() -> None:
        on_progress(next(done), 2 * len(times))

    own, ours = Player(name, model, dialect), Player(name, model, dialect)
    own.play(events, tick, Compactor(own.client, own.playback, model, transcript.summaries, summarise))
    with proxied(ours, config, historian):
        ours.play(events, tick)
    if historian:
        ours.run.historian = historian.work
        ours.run.problems += sorted(historian.failures)
    idle_gaps = sum(later - earlier >= model.cache_ttl for earlier, later in pairwise(times))
    return Comparison(name, model, dialect, own.run, ours.run, idle_gaps, config.folding.preset)


def simulated_model(config: Config, name: str, dialect: str) -> Model:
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
