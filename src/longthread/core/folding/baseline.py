"""What a request would have cost without us: the whole history, compacted by the agent near the window."""

from typing import NamedTuple

from longthread.core.folding.policy import Prices

_SUMMARY_TOKENS = 1_500


class Baseline(NamedTuple):
    tokens: int
    cost: float


def compacts_above(window: int) -> int:
    """This and the next are Pi's rule. Its constants assume a large window, and in a small one would always compact."""
    return window - min(16_384, window // 5)


def kept_by_compaction(window: int) -> int:
    return min(20_000, window // 4)


def next_baseline(before: int, growth: int, fixed: int, window: int, prices: Prices, *, cached: bool) -> Baseline:
    """`before` is the agent's own context at its last request, and `fixed` its prompt and tools."""
    carried = before * (prices.read if cached else prices.write)
    if before + growth <= compacts_above(window):
        return Baseline(before + growth, carried + growth * prices.write)
    kept = kept_by_compaction(window) + _SUMMARY_TOKENS
    return Baseline(fixed + kept, carried + _SUMMARY_TOKENS * prices.output + fixed * prices.read + kept * prices.write)
