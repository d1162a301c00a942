"""What a request would have cost without us: the whole history, compacted by the agent near the window."""

from typing import NamedTuple

from longthread.kernel.policy import Prices

RESERVE_TOKENS, KEPT_TOKENS, SUMMARY_TOKENS = 16_384, 20_000, 1_500


class Baseline(NamedTuple):
    tokens: int
    cost: float


def next_baseline(before: int, growth: int, fixed: int, window: int, prices: Prices, *, cached: bool) -> Baseline:
    """`before` is the agent's own context at its last request, and `fixed` its prompt and tools."""
    carried = before * (prices.read if cached else prices.write)
    if before + growth <= window - min(RESERVE_TOKENS, window // 4):
        return Baseline(before + growth, carried + growth * prices.write)
    kept = min(KEPT_TOKENS, window // 4) + SUMMARY_TOKENS
    return Baseline(fixed + kept, carried + SUMMARY_TOKENS * prices.output + fixed * prices.read + kept * prices.write)
