"""A row of the table, and the units in it."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass

MIB = 1 << 20
HEADING = "| Figure | Measured | Baseline | Target | |\n|---|---|---|---|---|"


def ms(seconds: float) -> str:
    digits = 2 if abs(seconds) < 0.001 else 1 if abs(seconds) < 0.1 else 0
    return f"{seconds * 1000:,.{digits}f} ms"


def mib(size: float) -> str:
    return f"{size / MIB:,.{2 if size < 10 * MIB else 0}f} MiB"


def times(ratio: float) -> str:
    return f"{ratio:,.1f} times"


def p99(values: Iterable[float]) -> float:
    ordered = sorted(values)
    return ordered[math.ceil(len(ordered) * 0.99) - 1]


@dataclass(frozen=True)
class Figure:
    name: str
    value: float
    unit: Callable[[float], str]
    baseline: str = ""
    most: float | None = None  # the target; without one the figure is only reported

    @property
    def is_missed(self) -> bool:
        return self.most is not None and self.value > self.most

    def row(self) -> str:
        cells = [self.name, self.unit(self.value), self.baseline, "", ""]
        if self.most is not None:
            cells[3:] = f"≤ {self.unit(self.most)}", "**missed**" if self.is_missed else "met"
        return f"| {' | '.join(cells)} |"
