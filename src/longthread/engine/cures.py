"""Which view to try after the provider has refused one.

A refusal that we can read is cured by a fold that is stored at once. For any other we can only guess, so the view is
sent on trial: its fold is stored only if the provider accepts it, and otherwise the session stays as it was.
"""

from collections.abc import Callable
from dataclasses import replace

from longthread.core.dialects.refusals import BrokenReasoning, MissingReasoning, Refusal, Unexplained
from longthread.core.folding.carried import Carried
from longthread.core.folding.policy import Cause
from longthread.core.journal.tree import ROOT
from longthread.core.messages import Keep
from longthread.engine.attempt import Managed
from longthread.engine.folding import FoldPlanner
from longthread.engine.limits import Limits
from longthread.engine.refused_media import media_trims

_MOST_TRIALS = 2
_SMALL_VIEW = 4_000  # tokens; no model refuses this for its size

NewPlanner = Callable[[Limits], FoldPlanner]


def cure(managed: Managed, refusal: Refusal, new_planner: NewPlanner, accepted: int, now: float) -> Managed | None:
    """Call it with the session's lock held. `accepted` is the largest view that this model is known to take."""
    limits, head = managed.limits, managed.placement.path.head
    match refusal:
        case Unexplained():
            return _guess(managed, refusal, new_planner, accepted, now)
        case MissingReasoning():
            return _with_reasoning(managed, new_planner)
        case BrokenReasoning():
            limits = limits.with_lesson(demands_reasoning=False)
            draft = new_planner(limits).amend(Cause.BROKEN_REASONING, unsigned_through=head)
        case _:
            limits = limits.after(refusal, managed.view, now)
            draft = new_planner(limits).shrink(may_cut_request=True)
    if not draft:
        return None
    draft.store(managed.live)
    return replace(managed, limits=limits, view=draft.view, on_trial=None)


def _guess(
    managed: Managed, refusal: Unexplained, new_planner: NewPlanner, accepted: int, now: float
) -> Managed | None:
    managed = replace(managed, trials=managed.trials + 1)
    limits, view, is_last = managed.limits, managed.view, managed.trials == _MOST_TRIALS
    if refusal.mentions_media and (lighter := _with_less_media(managed, new_planner)):
        return lighter
    if managed.trials > _MOST_TRIALS:
        return None
    if not (refusal.mentions_size or managed.on_trial) and (carried := _without_untried_items(managed)):
        draft = new_planner(limits).amend(Cause.REFUSED_ITEM, carried=carried)
    elif managed.trials == 1 and _has_just_lost_reasoning(managed):
        return _with_reasoning(managed, new_planner)
    elif view.tokens > _SMALL_VIEW and (view.tokens > accepted or is_last):
        if managed.on_trial and managed.on_trial.record.cause is Cause.MISSING_REASONING:  # that guess was wrong
            limits = limits.with_lesson(demands_reasoning=False)
        limits = replace(limits, retry_cap=view.tokens * 0.6)
        # A limit holds for all sessions of the model, so we learn one only where size is the likely cause.
        if refusal.mentions_size and not refusal.mentions_media and accepted:
            limits = limits.with_lesson(tokens=int(max(accepted, view.tokens * 0.8) * limits.scale), learned_at=now)
        draft = new_planner(limits).shrink(may_cut_request=is_last and refusal.mentions_size)
    else:
        return None
    return draft and replace(managed, limits=limits, view=draft.view, on_trial=draft)


def _with_less_media(managed: Managed, new_planner: NewPlanner) -> Managed | None:
    """Take the first step that changes the view."""
    for trims in media_trims(managed.placement, first_step=managed.trials - 1):
        if draft := new_planner(managed.limits).amend(Cause.TOO_MANY_IMAGES, trims=trims):
            return replace(managed, view=draft.view, on_trial=draft)
    return None


def _without_untried_items(managed: Managed) -> Carried | None:
    """Drop the unreadable items from a fold's first view. They may be invalid away from their neighbours."""
    live, head = managed.live, managed.placement.path.head
    carried, last = live.fold_for(head).fold.ledger.carried, live.last_request(head)
    unknown = {part for part in carried.parts if part.keep is Keep.OTHER}
    return carried.without(unknown) if unknown and not (last and last.fold == managed.view.fold) else None


def _has_just_lost_reasoning(managed: Managed) -> bool:
    """True for the first request after a fold that left reasoning out only because we do not know the model."""
    live, head = managed.live, managed.placement.path.head
    if "claude" in managed.placement.request.model or live.has_broken_reasoning:
        return False
    return live.fold_for(head).fold.unsigned_through == head


def _with_reasoning(managed: Managed, new_planner: NewPlanner) -> Managed | None:
    limits = managed.limits.with_lesson(demands_reasoning=True)
    draft = new_planner(limits).amend(Cause.MISSING_REASONING, unsigned_through=ROOT)
    return draft and replace(managed, limits=limits, view=draft.view, on_trial=draft)
