"""What one pass over a conversation cost, and what the model could see."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from longthread.evaluation.replay.needs import Needs
from longthread.evaluation.simulator.billing import Usage
from longthread.knowledge.history.additions import Additions


class Step(NamedTuple):
    tokens: int  # in the request
    input_cost: float  # so far


class Cut(NamedTuple):
    """A fold or a compaction, made just before this request (counted from 1)."""

    request: int
    reason: str


@dataclass
class Background:
    """What the historian did and cost."""

    model: str
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float = 0.0
    summaries: int = 0


@dataclass
class Run:
    steps: list[Step] = field(default_factory=list)
    cuts: list[Cut] = field(default_factory=list)
    input_cost: float = 0.0
    output_cost: float = 0.0
    tokens: int = 0
    cached_tokens: int = 0
    edits: int = 0
    blind_edits: int = 0
    blind_steps: int = 0
    refused: int = 0  # requests whose refusal reached the agent
    problems: list[str] = field(default_factory=list)  # longthread's own failures, which it survived
    historian: Background | None = None
    added: Additions | None = None  # by longthread, to the last request
    context: str = ""  # all that the model could read in the last request

    @property
    def cost(self) -> float:
        return self.input_cost + self.output_cost + self.historian_cost

    @property
    def historian_cost(self) -> float:
        return self.historian.cost if self.historian else 0.0

    @property
    def grounding(self) -> float | None:
        return 1 - self.blind_edits / self.edits if self.edits else None

    @property
    def cache_hit_rate(self) -> float:
        return self.cached_tokens / self.tokens if self.tokens else 0.0

    @property
    def peak_tokens(self) -> int:
        return max(step.tokens for step in self.steps)

    @property
    def mean_tokens(self) -> int:
        return sum(step.tokens for step in self.steps) // len(self.steps)

    def note_cut(self, reason: str) -> None:
        self.cuts.append(Cut(len(self.steps) + 1, reason))

    def note_step(self, size: int, bills: Iterable[Usage], needs: Needs, missing: Needs) -> None:
        """`bills` are for all that was sent for one reply: a summary and a look-up may come before its own request."""
        for usage in bills:
            self.input_cost += usage.input_cost
            self.output_cost += usage.output_cost
            self.tokens += usage.tokens
            self.cached_tokens += usage.cache_read
        self.steps.append(Step(size, self.input_cost))
        self.blind_steps += any(missing)
        self.edits += len(needs.edits)
        self.blind_edits += len(missing.edits)
