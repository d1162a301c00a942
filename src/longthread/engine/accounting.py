"""What a request cost, beside what it would have cost without us."""

from longthread.core.dialects.dialect import Usage
from longthread.core.folding.baseline import Baseline, next_baseline
from longthread.engine.folding import cache_lost, setup_hash
from longthread.engine.limits import Limits
from longthread.engine.placement import Placement
from longthread.engine.view import View, fixed_tokens
from longthread.store.requests import RequestRecord


def account(
    placement: Placement, limits: Limits, view: View, last: RequestRecord | None, reported: Usage | None, now: float
) -> RequestRecord:
    """The record of a request's size and cost. `last` is the previous request on its branch."""
    request, path, prices = placement.request, placement.path, limits.facts.prices
    setup = setup_hash(placement)
    cached = last is not None and not cache_lost(last, setup, limits, now)
    history = request.setup_tokens + sum(path.tokens)

    estimate = int(view.tokens * limits.scale)
    still_read = min(last.input, estimate) if last and cached and last.fold == view.fold else 0
    usage = reported or Usage(estimate, still_read, None, 0)
    written = max(usage.input - usage.read, 0) if usage.written is None else usage.written
    cost = prices.of(usage.input, usage.read, written) * limits.facts.surcharge(usage.input)

    baseline = Baseline(usage.input, cost)  # with nothing folded, or nothing to go on, no saving is claimed
    if view.fold and last:
        growth = int((history - last.history_estimate) * limits.scale)
        fixed = int(fixed_tokens(placement, limits.window) * limits.scale)
        baseline = next_baseline(last.baseline_tokens, max(growth, 0), fixed, limits.window, prices, cached=cached)
        baseline = baseline._replace(cost=baseline.cost * limits.facts.surcharge(baseline.tokens))
    passes = sum(prices.of(each.input, each.read, each.written or 0) for each in usage.other_passes)
    return RequestRecord(
        head=path.head,
        fold=view.fold,
        created_at=now,
        model=request.model,
        setup=setup,
        window=limits.window,
        history_estimate=history,
        view_estimate=view.tokens,
        measured=reported is not None,
        input=usage.input,
        read=usage.read,
        written=written,
        output=usage.output,
        cost=cost + passes,
        baseline_tokens=baseline.tokens,
        baseline_cost=baseline.cost + passes,
        dollars_per_token=limits.facts.dollars_per_token,
    )
