"""The passes over one conversation, side by side, as rows of text and as JSON."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import Any

from longthread.evaluation.replay.scores import Background, Run
from longthread.evaluation.simulator import Model
from longthread.knowledge.history.additions import Additions

OWN, EARLIER, OURS = "Own compaction", "Compacting earlier", "longthread"
_HISTORIAN = "Historian (simulated)"
METHOD = (
    "The model is simulated: every side gets the same replies. So this shows what a model was given and what that "
    "cost, not how well it would have worked.",
    "A step is blind if the context lacked a line that it edits or a name that it uses, which the real agent had. The "
    "model then looks that up, and the extra request is billed.",
    "Compacting earlier means at 100,000 tokens, or half the window. Its summaries are filler, so real ones would "
    "leave fewer steps blind.",
)

_ROWS: dict[str, Callable[[Run], str]] = {
    "Input cost": lambda run: f"${run.input_cost:,.2f}",
    _HISTORIAN: lambda run: f"${run.historian_cost:,.2f}" if run.historian else "-",
    "Cost with output": lambda run: f"${run.cost:,.2f}",
    "Input tokens": lambda run: f"{run.tokens:,}",
    "Blind steps": lambda run: share(run.blind_steps, len(run.steps)),
    "Blind edits": lambda run: share(run.blind_edits, run.edits) if run.edits else "no edits",
    "Mean context": lambda run: f"{run.mean_tokens:,}",
    "Peak context": lambda run: f"{run.peak_tokens:,}",
    "Cache hit rate": lambda run: f"{run.cache_hit_rate:.0%}",
    "Compactions or folds": lambda run: f"{len(run.cuts):,}",
    "Refused requests": lambda run: f"{run.refused:,}",
}


def share(part: int, whole: int) -> str:
    return f"{part / whole:.1%} ({part:,})" if whole else "-"


@dataclass(frozen=True)
class Recorded:
    """What the real provider counted, beside the replay of those same requests."""

    prompt_tokens: int
    tokens: int
    replayed_tokens: int
    input_cost: float

    def describe(self) -> str:
        return (
            f"The agent's prompt and tools have their recorded size, {self.prompt_tokens:,} tokens. The transcript "
            f"records {self.tokens:,} input tokens, worth ${self.input_cost:,.2f}; replayed, those requests have "
            f"{self.replayed_tokens:,}."
        )


@dataclass(frozen=True)
class Comparison:
    model_name: str
    model: Model
    dialect: str
    own: Run
    ours: Run
    idle_gaps: int = 0  # pauses that outlasted the cache
    preset: str = "balanced"
    earlier: Run | None = None
    own_is_recorded: bool = False  # it compacts where the real agent did, and not by a rule
    recorded: Recorded | None = None

    @property
    def runs(self) -> dict[str, Run]:
        return {label: run for label, run in {OWN: self.own, EARLIER: self.earlier, OURS: self.ours}.items() if run}

    @property
    def cost_ratio(self) -> float | None:
        """Of input, with all the historian's cost. None where it would mislead: a refused request costs nothing."""
        if self.own.refused or self.ours.refused or not self.own.input_cost:
            return None
        return (self.ours.input_cost + self.ours.historian_cost) / self.own.input_cost

    def headline(self) -> str:
        if self.cost_ratio is None:
            return "The costs do not compare: some requests were refused, and those cost nothing."
        percent = round(100 * (self.cost_ratio - 1))
        change = f"{abs(percent)}% {'more' if percent > 0 else 'less'} than" if percent else "the same as"
        what = "input and the historian together cost" if self.ours.historian else "input costs"
        return f"With longthread, {what} {change} with the agent's own compaction."

    def rows(self) -> list[tuple[str, ...]]:
        shown = (row for row in _ROWS.items() if self.ours.historian or row[0] != _HISTORIAN)
        return [(label, *map(show, self.runs.values())) for label, show in shown]

    def notes(self) -> list[str]:
        """What the figures rest on."""
        model = self.model
        expiry = (
            "The cache is taken never to expire."
            if model.cache_ttl == float("inf")
            else f"The cache expires after {model.cache_ttl / 60:g} idle minutes. "
            f"Pauses that long in this session: {self.idle_gaps}."
        )
        return [
            *METHOD[: 3 if self.earlier else 2],
            f"Own compaction {'is as recorded' if self.own_is_recorded else 'comes when the window is nearly full'}.",
            self.recorded.describe()
            if self.recorded
            else "No real sizes are recorded, so the agent's prompt is short.",
            f"Priced as {self.model_name}, in the {self.dialect} dialect: a window of {model.window:,} tokens, "
            f"${model.input_price:g} a million in, cache reads at {model.cache_read:g}x and writes at "
            f"{model.cache_write:g}x. A token is {model.bytes_per_token:.2g} bytes.",
            expiry,
            *([_additions_note(self.preset, self.ours.added)] if self.ours.added else []),
            *([_historian_note(self.ours.historian)] if self.ours.historian else []),
            *(f"longthread had a problem: {problem}" for problem in self.ours.problems),
        ]

    def as_json(self, *, brief: bool = False) -> dict[str, Any]:
        """`brief` leaves out what grows with the session."""
        return {
            "model": self.model_name,
            "dialect": self.dialect,
            "preset": self.preset,
            "window": self.model.window,
            "cache_ttl": None if self.model.cache_ttl == float("inf") else self.model.cache_ttl,
            "idle_gaps": self.idle_gaps,
            "requests": len(self.ours.steps),
            "input_cost_ratio": self.cost_ratio,
            "own_compaction": _run_json(self.own, brief),
            "own_compaction_is_recorded": self.own_is_recorded,
            "earlier_compaction": self.earlier and _run_json(self.earlier, brief),
            "longthread": _run_json(self.ours, brief),
            "recorded": self.recorded and asdict(self.recorded),
            "added_tokens": self.ours.added and asdict(self.ours.added),
            "historian": self.ours.historian and asdict(self.ours.historian),
        }


def _additions_note(preset: str, added: Additions) -> str:
    return (
        f"longthread ran with the {preset} preset and an empty memory. Its cost includes what it adds to a request, "
        f"which in the last one was {added.describe()}."
    )


def _historian_note(work: Background) -> str:
    return (
        f"The historian's model is simulated too, and priced as {work.model}. Its summaries are filler of the greatest "
        f"length asked for, and none needs a repair. Summaries: {work.summaries:,}, for {work.input_tokens:,} "
        f"tokens in and {work.output_tokens:,} out."
    )


def _run_json(run: Run, brief: bool) -> dict[str, Any]:
    figures = (
        "input_cost",
        "output_cost",
        "grounding",
        "edits",
        "blind_edits",
        "blind_steps",
        "cache_hit_rate",
        "mean_tokens",
        "peak_tokens",
        "refused",
        "problems",
    )
    series = {"cuts": [cut._asdict() for cut in run.cuts], "tokens": [step.tokens for step in run.steps]}
    return {name: getattr(run, name) for name in figures} | {"input_tokens": run.tokens} | ({} if brief else series)
