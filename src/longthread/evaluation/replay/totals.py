"""The replays of many sessions, added up for each agent."""

from dataclasses import dataclass, field
from typing import Any

from longthread.evaluation.replay.comparison import EARLIER, OURS, OWN, Comparison, share

_SIDES = {"own_compaction": OWN, "earlier_compaction": EARLIER, "longthread": OURS}
COLUMNS = ("", "Input cost", "Ratio", "Dearest session", "Input tokens", "Blind steps", "Blind edits")


@dataclass
class Side:
    input_cost: float = 0.0  # with the historian's
    tokens: int = 0
    blind_steps: int = 0
    blind_edits: int = 0
    dearest: float = 0.0  # the highest ratio to the agent's own compaction in any one session


@dataclass
class Totals:
    sessions: int = 0
    steps: int = 0
    edits: int = 0
    recorded_tokens: int = 0
    replayed_tokens: int = 0  # in the same requests
    sides: dict[str, Side] = field(default_factory=lambda: {name: Side() for name in _SIDES})

    def add(self, comparison: Comparison) -> None:
        """Its costs must compare: see `Comparison.cost_ratio`."""
        own = comparison.own
        self.sessions += 1
        self.steps += len(own.steps)
        self.edits += own.edits
        if comparison.recorded:
            self.recorded_tokens += comparison.recorded.tokens
            self.replayed_tokens += comparison.recorded.replayed_tokens
        for side, run in zip(self.sides.values(), comparison.runs.values(), strict=True):
            cost = run.input_cost + run.historian_cost
            side.input_cost += cost
            side.tokens += run.tokens
            side.blind_steps += run.blind_steps
            side.blind_edits += run.blind_edits
            side.dearest = max(side.dearest, cost / own.input_cost)

    def ratio(self, side: Side) -> float:
        return side.input_cost / self.sides["own_compaction"].input_cost

    def title(self, agent: str) -> str:
        error = self.replayed_tokens / self.recorded_tokens - 1 if self.recorded_tokens else None
        fit = "" if error is None else f" Replayed sizes differ from the recorded ones by {error:+.1%}."
        return f"{agent}: {self.sessions:,} session{'s' * (self.sessions != 1)}, {self.steps:,} steps.{fit}"

    def rows(self) -> list[tuple[str, ...]]:
        return [
            (
                _SIDES[name],
                f"${side.input_cost:,.2f}",
                f"{self.ratio(side):.2f}",
                f"{side.dearest:.2f}",
                f"{side.tokens:,}",
                share(side.blind_steps, self.steps),
                share(side.blind_edits, self.edits),
            )
            for name, side in self.sides.items()
        ]

    def as_json(self) -> dict[str, Any]:
        counts = {name: value for name, value in vars(self).items() if name != "sides"}
        return counts | {name: vars(side) | {"input_cost_ratio": self.ratio(side)} for name, side in self.sides.items()}
