"""What a request cost, beside what it would have cost without us."""

from longthread.kernel.baseline import Baseline, next_baseline
from longthread.proxy.folding import cache_lost, setup_hash
from longthread.proxy.placement import Placement
from longthread.proxy.room import Room
from longthread.proxy.view import View, fixed_tokens
from longthread.store.requests import RequestRecord
from longthread.wire.dialect import Usage


def account(
    placement: Placement, room: Room, view: View, last: RequestRecord | None, reported: Usage | None, now: float
) -> RequestRecord:
    """`last` is the request before it on its branch."""
    request, path, prices = placement.request, placement.path, room.facts.prices
    setup = setup_hash(placement)
    cached = last is not None and not cache_lost(last, setup, room, now)
    history = request.setup_tokens + sum(path.tokens)

    estimate = int(view.tokens * room.scale)
    still_read = min(last.input, estimate) if last and cached and last.fold == view.fold else 0
    usage = reported or Usage(estimate, still_read, None, 0)
    written = max(usage.input - usage.read, 0) if usage.written is None else usage.written
    cost = prices.of(usage.input, usage.read, written)

    baseline = Baseline(usage.input, cost)  # with nothing folded, or nothing to go on, no saving is claimed
    if view.fold and last:
        growth = int((history - last.history_estimate) * room.scale)
        fixed = int(fixed_tokens(placement, room.window) * room.scale)
        baseline = next_baseline(last.baseline_tokens, max(growth, 0), fixed, room.window, prices, cached=cached)
    return RequestRecord(
        head=path.head,
        fold=view.fold,
        created_at=now,
        model=request.model,
        setup=setup,
        window=room.window,
        history_estimate=history,
        view_estimate=view.tokens,
        measured=reported is not None,
        input=usage.input,
        read=usage.read,
        written=written,
        output=usage.output,
        cost=cost,
        baseline_tokens=baseline.tokens,
        baseline_cost=baseline.cost,
        dollars_per_token=room.facts.dollars_per_token,
    )
