"""The result of an evaluation, as rows of text and as JSON."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from longthread.evaluation.quiz.facts import SPEAKERS, Fact
from longthread.evaluation.replay.comparison import OURS, OWN, Comparison
from longthread.store.runs import Spend


@dataclass(frozen=True)
class Mark:
    answer: str
    right: bool
    present: bool  # whether the source's words were anywhere in the context


@dataclass(frozen=True)
class Scores:
    model: str
    comparison: Comparison
    facts: list[Fact]
    own: list[Mark]  # these two have one for each fact
    ours: list[Mark]
    passages: int
    guessed: int
    spent: Spend

    def rows(self) -> list[tuple[str, ...]]:
        sides, runs = (self.own, self.ours), (self.comparison.own, self.comparison.ours)
        rows = [("", OWN, OURS), ("Answered right", *(_count([mark.right for mark in side]) for side in sides))]
        for speaker in SPEAKERS.values():
            if theirs := [at for at, fact in enumerate(self.facts) if fact.speaker == speaker]:
                rows.append(
                    (f"  said by the {speaker}", *(_count([side[at].right for at in theirs]) for side in sides))
                )
        return [
            *rows,
            ("Answer's words in the context", *(_count([mark.present for mark in side]) for side in sides)),
            ("Tokens in the context", *(f"{run.steps[-1].tokens:,}" for run in runs)),
            ("Compactions or folds", *(f"{len(run.cuts):,}" for run in runs)),
        ]

    def notes(self) -> list[str]:
        pairs = [(own.right, ours.right) for own, ours in zip(self.own, self.ours, strict=True)]
        dollars = f", ${self.spent.dollars:.2f}" if self.spent.dollars else ""
        return [
            f"Right only with the agent's own compaction: {pairs.count((True, False))}. "
            f"Only with longthread: {pairs.count((False, True))}. With so few facts, a small gap is chance.",
            f"The facts are model-labelled: {self.model} wrote and answered the questions, and code checked each "
            f"answer against the transcript. Passages drawn: {self.passages}. Left out as guessable: {self.guessed}.",
            f"Both contexts are those of the last request, in a window of {self.comparison.model.window:,} tokens. "
            "The model had no tools, so it could look nothing up.",
            *(f"longthread had a problem: {problem}" for problem in self.comparison.ours.problems),
            f"Spent: {self.spent.tokens:,} tokens{dollars}.",
        ]

    def as_json(self) -> dict[str, Any]:
        sides = {"own_compaction": (self.own, self.comparison.own), "longthread": (self.ours, self.comparison.ours)}
        totals = {
            name: {
                "right": sum(mark.right for mark in marks),
                "present": sum(mark.present for mark in marks),
                "context_tokens": run.steps[-1].tokens,
                "cuts": len(run.cuts),
            }
            for name, (marks, run) in sides.items()
        }
        return {
            "model": self.model,
            "labels": "model-labelled",
            "window": self.comparison.model.window,
            "passages": self.passages,
            "guessed": self.guessed,
            **totals,
            "problems": self.comparison.ours.problems,
            "spent": self.spent._asdict(),
            "facts": [
                asdict(fact) | {name: asdict(marks[at]) for name, (marks, _) in sides.items()}
                for at, fact in enumerate(self.facts)
            ],
        }


def _count(marks: Sequence[bool]) -> str:
    return f"{sum(marks)} of {len(marks)}"
