"""Shadow mode: the request went as it came, and here we work out what it would have been with folding.

The real policy decides and a real fold is planned, but only its size is kept. A stored fold would reach the model once
folding is switched on, behind reasoning that was signed for the whole history.
"""

from longthread.engine.folding import FoldPlanner
from longthread.engine.limits import Limits
from longthread.store.requests import RequestRecord


def with_shadow(
    record: RequestRecord, last: RequestRecord | None, planner: FoldPlanner, limits: Limits, setup_tokens: int
) -> RequestRecord:
    """Add the size that folding would have given to a request's record. `last` is the previous one on its branch."""
    fold, tokens = 0, record.input
    if last and last.shadow_fold and last.shadow_tokens:
        fold, tokens = last.shadow_fold, min(last.shadow_tokens + max(record.input - last.input, 0), record.input)
    read = setup_read = min(record.read, int(setup_tokens * limits.scale))
    if size := planner.rehearse(last, fold, int((record.input - tokens) / limits.scale)):
        fold, tokens = record.head, int(size * limits.scale)
    else:  # the cache would have served as much as it really did, less what had been folded away
        read = max(record.read - (record.input - tokens), setup_read)
    cost = limits.facts.prices.of_growth(min(read, tokens), tokens) if fold else record.cost
    return record._replace(shadow_fold=fold, shadow_tokens=tokens, shadow_cost=cost)
