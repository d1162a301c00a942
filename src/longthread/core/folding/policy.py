"""When to fold.

A fold costs one cache write of the new view. Not folding costs a cache read of the dead text on every
request: the rent. Folding once the rent paid equals the price of a fold minimises their sum.

The session may end before a fold has paid off, and nobody can know when. So a fold also waits until that loss is small.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

MOST_AT_STAKE = 0.1  # of what the session would have cost with no fold


class Cause(StrEnum):
    COST = "cost"
    CACHE_EXPIRED = "cache expired"
    SETUP_CHANGED = "model, prompt or tools changed"
    ASKED = "asked for"
    AGENT_COMPACTED = "the agent compacted"
    HANDED_OVER = "handed over"
    CEILING = "max_tokens"
    PRESSURE = "pressure"
    OVERFLOW = "overflow"
    BROKEN_REASONING = "broken reasoning"
    MISSING_REASONING = "the model demands its reasoning"
    TOO_MANY_IMAGES = "too many images"
    REFUSED_ITEM = "a repeated item was refused"


@dataclass(frozen=True)
class Prices:
    """Per token, as multiples of the price of uncached input."""

    read: float = 0.1
    write: float = 1.25
    output: float = 5.0

    def of(self, total: int, read: int, written: int) -> float:
        return read * self.read + written * self.write + total - read - written

    def of_growth(self, cached: int, total: int) -> float:
        """A request that writes to the cache all that it does not find there."""
        return self.of(total, cached, total - cached)


@dataclass(frozen=True)
class Outlook:
    sizes: Sequence[int]  # of the view at each request since the last fold, ending with this one
    left_out: int  # what earlier folds spare each of those requests
    setup: int  # the prompt and tools, which stay cached whatever a fold does
    stable: int  # those, and the start of the last fold's text, which a fold seldom changes
    cache_lost: Cause | None  # why the whole view has to be written to the cache anyway
    at_user_turn: bool
    least_gain: int
    patience: float


# A fold inside a tool loop costs the model its reasoning, so the user's turn gets a discount.
_AT_USER_TURN, _IN_A_TOOL_LOOP = 0.6, 1.3
# Rewriting much to free little is slow to pay off. It is better to wait until the work moves on and less has to stay.
_GAIN_PER_PRICE = 0.5


def reason_to_fold(outlook: Outlook, prices: Prices, size_after: int) -> Cause | None:
    """Whether a fold to `size_after` tokens pays now."""
    if outlook.sizes[-1] - size_after < outlook.least_gain:
        return None
    if outlook.cache_lost:
        return outlook.cache_lost
    rent = prices.read * sum(max(size - size_after, 0) for size in outlook.sizes)
    price = (prices.write - prices.read) * (size_after - outlook.stable)
    if outlook.sizes[-1] - size_after < price * _GAIN_PER_PRICE:
        return None
    is_due = rent >= price * outlook.patience * (_AT_USER_TURN if outlook.at_user_turn else _IN_A_TOOL_LOOP)
    return Cause.COST if is_due and _is_affordable(outlook, prices, size_after) else None


def _is_affordable(outlook: Outlook, prices: Prices, size_after: int) -> bool:
    """Whether the requests since the last fold, with this fold, cost little more than they would with none at all.

    Each stretch between folds is held to that by itself. So the bound holds for their sum, wherever a session ends.
    """
    sizes = outlook.sizes if outlook.left_out else [outlook.setup, *outlook.sizes]
    if len(sizes) == 1:  # the last fold was made for this very request
        return False
    *paid, unchanged = map(prices.of_growth, sizes, sizes[1:])
    never_folded = sum(paid) + unchanged + (len(sizes) - 1) * outlook.left_out * prices.read
    return sum(paid) + prices.of_growth(outlook.setup, size_after) <= never_folded * (1 + MOST_AT_STAKE)
