"""What folding costs across windows, prices, pauses and presets. docs/cost.md has the method."""

import argparse
from dataclasses import dataclass
from functools import cache
from itertools import accumulate
from pathlib import Path

from longthread.agents.readers import Event, read, sources_at
from longthread.agents.transcripts.transcript import with_safe_ids
from longthread.config.config import Config, ModelSettings
from longthread.config.folding import FoldingSettings, PresetName
from longthread.core.folding.baseline import compacts_above
from longthread.errors import UserError
from longthread.evaluation.replay.compaction import Compactor
from longthread.evaluation.replay.player import Player
from longthread.evaluation.replay.proxied import proxied
from longthread.evaluation.replay.run import Run
from longthread.evaluation.simulator import Model, Reply, User, conversation
from longthread.knowledge.memory.adding import add_memories
from longthread.knowledge.memory.draft import Draft
from longthread.store.memories import Cause

MODEL, DIALECT = "simulated-model", "anthropic"
_ENDLESS = 100_000_000
_PAUSE = 3_600
_SHORT_SESSIONS = (5, 20)  # requests
# More than an opening can hold.
_MEMORIES = [f"Service {n} keeps its queue in table jobs_{n}, and retries a job {n} times at most." for n in range(100)]


@dataclass(frozen=True)
class Case:
    window: int = 200_000
    read: float = 0.1
    write: float = 1.25
    pauses: bool = False
    preset: PresetName = "balanced"

    def cost(self, run: Run) -> float:
        """From tokens, so that one pass of an agent, which takes no notice of prices, serves for all of them."""
        return run.cached_tokens * self.read + (run.tokens - run.cached_tokens) * self.write


CASES = {
    "balanced": Case(),
    "thrifty": Case(preset="thrifty"),
    "generous": Case(preset="generous"),
    "window 32K": Case(window=32_000),
    "window 64K": Case(window=64_000),
    "window 128K": Case(window=128_000),
    "window 1M": Case(window=1_000_000),
    "read 0.025": Case(read=0.025),
    "read 0.5": Case(read=0.5),
    "no cache": Case(read=1, write=1),
    "long pauses": Case(pauses=True),
}


def through_longthread(events: list[Event], case: Case, memories: list[str]) -> Run:
    settings = ModelSettings(window=case.window, cache_read=case.read, cache_write=case.write)
    player = Player(MODEL, Model(window=case.window), DIALECT)
    with proxied(player, Config(models={MODEL: settings}, folding=FoldingSettings(case.preset))) as relay:
        if memories:
            add_memories(relay.database, relay.checkout, [Draft(text) for text in memories], Cause("user"))
        player.play(events, lambda: None)
    if player.run.problems:
        raise SystemExit(f"longthread had problems: {player.run.problems}")
    return player.run


def on_its_own(events: list[Event], window: int, summaries: list[str]) -> Run:
    model = Model(window=window)
    player = Player(MODEL, model, DIALECT)
    return player.play(events, lambda: None, Compactor(player.client, player.playback, model, summaries))


def with_pauses(events: list[Event]) -> list[Event]:
    delays = accumulate(_PAUSE * isinstance(turn, User) for _, turn in events)
    return [Event(time + delay, turn) for (time, turn), delay in zip(events, delays, strict=True)]


def sweep(events: list[Event], summaries: list[str]) -> None:
    paced = {False: events, True: with_pauses(events)}

    @cache
    def alone(window: int, pauses: bool) -> Run:
        return on_its_own(paced[pauses], window, summaries)

    whole = alone(_ENDLESS, False).peak_tokens
    print(f"The whole history is {whole:,} tokens. Costs are ratios.\n")
    print("| Case | To own compaction | To never folding | Grounding | Own grounding | Folds | Refused | Own refused |")
    print("|---" * 8 + "|")
    for name, case in CASES.items():
        ours = through_longthread(paced[case.pauses], case, [])
        own = alone(_ENDLESS if whole <= compacts_above(case.window) else case.window, case.pauses)
        never = f"{case.cost(ours) / case.cost(alone(_ENDLESS, case.pauses)):.2f}" if whole <= case.window else "-"
        groundings = ("-" if run.grounding is None else f"{run.grounding:.3f}" for run in (ours, own))
        _row(
            name,
            f"{case.cost(ours) / case.cost(own):.2f}",
            never,
            *groundings,
            len(ours.cuts),
            ours.refused,
            own.refused,
        )


def short_sessions(events: list[Event]) -> None:
    print("\n| Requests | Memory | To no proxy | Tokens in the last | Of those, added |\n" + "|---" * 5 + "|")
    replies = [at for at, (_, turn) in enumerate(events) if isinstance(turn, Reply)]
    for count in (count for count in _SHORT_SESSIONS if count <= len(replies)):
        start, case = events[: replies[count - 1] + 1], Case()
        plain = on_its_own(start, case.window, [])
        for name, memories in ("empty", []), ("full", _MEMORIES):
            ours = through_longthread(start, case, memories)
            added = ours.added.describe() if ours.added else "-"
            _row(count, name, f"{case.cost(ours) / case.cost(plain):.2f}", f"{ours.steps[-1].tokens:,}", added)


def _row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("transcript", nargs="?", type=Path, help="as for `longthread replay`; else one is generated")
    if path := parser.parse_args().transcript:
        try:
            transcript = read(sources_at(path)[-1])
        except UserError as fault:
            parser.error(str(fault))
        events, summaries = list(with_safe_ids(transcript.events)), list(transcript.summaries)
    else:
        events, summaries = [Event(5 * at, turn) for at, turn in enumerate(conversation(1, 100, lines=200))], []
    if not any(isinstance(turn, Reply) for _, turn in events):
        parser.error("The transcript holds no finished reply. Pick a longer session.")
    short_sessions(events)
    print()
    sweep(events, summaries)


if __name__ == "__main__":
    main()
