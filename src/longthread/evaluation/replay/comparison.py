"""Two passes over one conversation, side by side, as rows of text and as JSON."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import Any

from longthread.evaluation.replay.run import Background, Run
from longthread.evaluation.simulator import Model
from longthread.knowledge.history.additions import Additions

OWN, OURS = "Own compaction", "longthread"
_HISTORIAN = "Historian (simulated)"

_ROWS: dict[str, Callable[[Run], str]] = {
    "Input cost": lambda run: f"${run.input_cost:,.2f}",
    _HISTORIAN: lambda run: f"${run.historian_cost:,.2f}" if run.historian else "-",
    "Cost with output": lambda run: f"${run.cost:,.2f}",
    "Grounding": lambda run: f"{run.grounding:.3f} ({run.grounded_edits} of {run.edits})" if run.edits else "no edits",
    "Mean context": lambda run: f"{run.mean_tokens:,}",
    "Peak context": lambda run: f"{run.peak_tokens:,}",
    "Cache hit rate": lambda run: f"{run.cache_hit_rate:.0%}",
    "Compactions or folds": lambda run: f"{len(run.cuts):,}",
    "Refused requests": lambda run: f"{run.refused:,}",
}


@dataclass(frozen=True)
class Comparison:
    model_name: str
    model: Model
    dialect: str
    own: Run
    ours: Run
    idle_gaps: int = 0  # pauses that outlasted the cache
    preset: str = "balanced"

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

    def rows(self) -> list[tuple[str, str, str]]:
        shown = (row for row in _ROWS.items() if self.ours.historian or row[0] != _HISTORIAN)
        return [(label, show(self.own), show(self.ours)) for label, show in shown]

    def notes(self) -> list[str]:
        """What the figures rest on."""
        model = self.model
        expiry = (
            "The cache is taken never to expire."
            if model.cache_ttl == float("inf")
            else f"On both sides the cache expires after {model.cache_ttl / 60:g} idle minutes. "
            f"Pauses that long in this session: {self.idle_gaps}."
        )
        return [
            "The model is simulated: both sides get the same replies. So this shows what a model was given and what "
            "that cost, not how well it would have worked.",
            "Grounding is the share of edits whose target lines were still in the context.",
            f"Priced as {self.model_name}, in the {self.dialect} dialect: a window of {model.window:,} tokens, "
            f"${model.input_price:g} a million in, cache reads at {model.cache_read:g}x and writes at "
            f"{model.cache_write:g}x. A token is {model.bytes_per_token:g} bytes.",
            expiry,
            *([_additions_note(self.preset, self.ours.added)] if self.ours.added else []),
            *([_historian_note(self.ours.historian)] if self.ours.historian else []),
            *(f"longthread had a problem: {problem}" for problem in self.ours.problems),
        ]

    def as_json(self) -> dict[str, Any]:
        return {
            "model": self.model_name,
            "dialect": self.dialect,
            "preset": self.preset,
            "window": self.model.window,
            "cache_ttl": None if self.model.cache_ttl == float("inf") else self.model.cache_ttl,
            "idle_gaps": self.idle_gaps,
            "requests": len(self.ours.steps),
            "input_cost_ratio": self.cost_ratio,
            "own_compaction": _run_json(self.own),
            "longthread": _run_json(self.ours),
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


def _run_json(run: Run) -> dict[str, Any]:
    figures = (
        "input_cost",
        "output_cost",
        "grounding",
        "edits",
        "cache_hit_rate",
        "mean_tokens",
        "peak_tokens",
        "refused",
        "problems",
    )
    return {name: getattr(run, name) for name in figures} | {
        "cuts": [cut._asdict() for cut in run.cuts],
        "tokens": [step.tokens for step in run.steps],
    }
