"""When to fold.

A fold costs one cache write of the new view. Not folding costs a cache read of the dead text on every
request: the rent. Folding once the rent paid equals the price of a fold minimises their sum.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum


class Cause(StrEnum):
    COST = "cost"
    CACHE_EXPIRED = "cache expired"
    SETUP_CHANGED = "model, prompt or tools changed"
    ASKED = "asked for"
    AGENT_COMPACTED = "the agent compacted"
    PRESSURE = "pressure"
    OVERFLOW = "overflow"
    BROKEN_REASONING = "broken reasoning"


@dataclass(frozen=True)
class Prices:
    """Per token, as multiples of the price of uncached input."""

    read: float = 0.1
    write: float = 1.25
    output: float = 5.0

    def of(self, total: int, read: int, written: int) -> float:
        return read * self.read + written * self.write + total - read - written


@dataclass(frozen=True)
class Outlook:
    sizes: Sequence[int]  # of the view at each request since the last fold, ending with this one
    cache_lost: Cause | None  # why the whole view has to be written to the cache anyway
    at_user_turn: bool
    least_gain: int


# A fold inside a tool loop costs the model its reasoning, so the user's turn gets a discount.
_AT_USER_TURN, _IN_A_TOOL_LOOP = 0.6, 1.3


def reason_to_fold(outlook: Outlook, prices: Prices, size_after: int, stays_cached: int) -> Cause | None:
    """Whether a fold to `size_after` tokens pays now. The first `stays_cached` of them need no new write."""
    if outlook.sizes[-1] - size_after < outlook.least_gain:
        return None
    if outlook.cache_lost:
        return outlook.cache_lost
    rent = prices.read * sum(max(size - size_after, 0) for size in outlook.sizes)
    price = (prices.write - prices.read) * (size_after - stays_cached)
    return Cause.COST if rent >= price * (_AT_USER_TURN if outlook.at_user_turn else _IN_A_TOOL_LOOP) else None
