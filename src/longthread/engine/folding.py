"""Deciding on a fold for one request, and making it."""

from bisect import bisect_left
from collections.abc import Callable
from dataclasses import replace
from itertools import islice, takewhile
from typing import NamedTuple

import msgspec
import xxhash

from longthread.core.folding.budget import Budget
from longthread.core.folding.carried import Carried
from longthread.core.folding.fold import HEARD_AGAIN, Planned, Situation, plan_fold, summarise_all
from longthread.core.folding.ledger import VERSION
from longthread.core.folding.policy import Cause, Outlook, reason_to_fold
from longthread.core.folding.steps import steps_of
from longthread.core.folding.tail import Trim
from longthread.core.text import count_tokens
from longthread.engine.checkout_reader import CheckoutReader
from longthread.engine.limits import Limits
from longthread.engine.placement import Placement
from longthread.engine.session import ActiveFold, LiveSession
from longthread.engine.view import View, fixed_tokens, render
from longthread.engine.workdir import stated_path
from longthread.store import folds
from longthread.store.controls import list_summaries
from longthread.store.folds import FoldRecord
from longthread.store.requests import RequestRecord

_LEAST_ROOM = 1_500  # tokens; when the agent's own prompt fills the window, the provider has the last word
_LEAST_ROOM_UNDER_A_CEILING = 16_000
_REPLANS = 3
_QUICK_TO_PLAN = 200  # messages
_LATEST_STEPS = 50
_WITH_TOOLS = "the ctx_expand tool gives any message or block exactly, and ctx_search finds text in them."
_WITH_A_SHELL = "the shell command `longthread expand {session} REF` prints any message or block in full."


def setup_hash(placement: Placement) -> int:
    """A hash of the model, prompt and tools. When it changes, the provider's cache is lost."""
    request = placement.request
    ahead = request.model.encode() + request.setup_as_cached + request.raw(0, placement.preamble.lead)
    return xxhash.xxh3_64_intdigest(ahead) >> 1


def cache_lost(last: RequestRecord | None, setup: int, limits: Limits, now: float) -> Cause | None:
    if last and now - last.created_at > limits.facts.cache_ttl:
        return Cause.CACHE_EXPIRED
    return Cause.SETUP_CHANGED if last and last.setup != setup else None


class DraftFold(NamedTuple):
    """A fold that is not stored yet, with its view."""

    planned: Planned
    active: ActiveFold
    record: FoldRecord
    view: View

    def store(self, live: LiveSession) -> None:
        live.adopt(self.active, self.planned, self.record)


class FoldPlanner:
    """Plans folds for one request, starting from `view`."""

    def __init__(
        self, placement: Placement, limits: Limits, view: View, now: float, opening_context: Callable[[], str]
    ) -> None:
        self._opening_context = opening_context
        self._placement, self._limits, self._view, self._now = placement, limits, view, now
        self._live, self._head = placement.live, placement.path.head
        self._active = self._live.fold_for(self._head)
        self._opening_tokens = limits.window // 4
        self._fixed = fixed_tokens(placement, self._opening_tokens)
        request = placement.request
        may_bind = request.dialect.binds_reasoning(request.model) and not limits.learned.demands_reasoning
        self._budget = Budget(
            room=max(limits.tokens - self._fixed, _LEAST_ROOM),
            room_bytes=max((limits.bytes - len(request.setup)) * 3 // 4, 1),
            keeps_reasoning=not (may_bind or self._live.has_broken_reasoning),
            is_assumed=limits.is_assumed,
            preset=limits.preset,
            write_price=limits.facts.prices.write,
            keep_tools=limits.folding.keep_tools,
            keep_files=limits.folding.keep_files,
        )
        self._ceiling = limits.folds_above / limits.scale

    def fold_if_due(self, *, is_new: bool) -> View:
        """Fold if the window, the user or the cost calls for it, and return the view to send. A new fold is stored.

        `is_new`: the request ends on a message that had not been seen, so it is not a retry.
        """
        if self._placement.preamble.summarised_up_to != self._active.fold.summarised_up_to:
            # The tail now comes in part from the journal, so no signature in it can be trusted.
            keeps = self._budget.keeps_reasoning and self._limits.learned.demands_reasoning
            is_handover = self._placement.preamble.summarised_up_to == self._live.session.handed_over_at != 0
            cause = Cause.HANDED_OVER if is_handover else Cause.AGENT_COMPACTED
            return self._adopt(cause, *self._plan(replace(self._budget, keeps_reasoning=keeps)))
        last = self._live.last_request(self._head)
        if last and last.head == self._head and last.window == self._limits.window and last.fold == self._view.fold:
            return self._view
        if not self._limits.holds(self._view):
            planned, draft, view = self._plan(self._budget)
            waits = self._limits.can_wait(self._view, view) or not self._is_smaller(view)
            return self._view if waits else self._adopt(Cause.PRESSURE, planned, draft, view)
        if not is_new:
            return self._view
        asked = [
            control
            for control in self._live.controls
            if control.kind == "fold" and control.number > self._active.fold.ledger.revision
        ]
        if self._live.on_branch(self._head, asked):
            return self._adopt(Cause.ASKED, *self._plan(self._budget))
        if self._live.is_paused or self._limits.folding.mode != "on":
            return self._view
        due = self._due(last, self._active.fold.at)
        return self._adopt(*due) if due else self._view

    def rehearse(self, last: RequestRecord | None, since: int, left_out: int) -> int | None:
        """The size to which the view would fold now, had a fold at `since` taken `left_out` tokens from it.

        None if no fold would be due. Nothing is stored.
        """
        due = self._due(last, since, left_out)
        return due[-1].tokens if due else None

    def _due(
        self, last: RequestRecord | None, since: int, spared: int = 0
    ) -> tuple[Cause, Planned, ActiveFold, View] | None:
        """Plan a fold if it pays or the view is over `max_tokens`. Otherwise None."""
        limits, size = self._limits, self._view.tokens - spared
        hoped = self._fixed + self._active.next_head_tokens + self._budget.tail
        # If what no fold removes is itself near the ceiling, every request would fold for next to nothing.
        least_gain = min(self._budget.least_gain, self._ceiling / 5)
        if size * limits.scale < limits.folding.min_tokens or size - hoped < least_gain:
            return None
        outlook = self._outlook(last, since)
        if spared:
            outlook = replace(outlook, sizes=[each - spared for each in outlook.sizes], left_out=spared)

        def reason(size_after: int) -> Cause | None:
            if size > self._ceiling and size - size_after >= least_gain:
                return Cause.CEILING
            return reason_to_fold(outlook, limits.facts.prices, size_after)

        # Planning takes milliseconds, so first ask whether even a hopeful fold would pay.
        is_too_soon = self._head < self._active.plans_again_at and size <= self._ceiling and not outlook.cache_lost
        if is_too_soon or not reason(hoped):
            return None
        planned, draft, view = self._plan_below_ceiling()
        if cause := reason(view.tokens):
            return cause, planned, draft, view
        # A plan reads every unfolded message. Waiting in proportion to their number keeps the total work linear.
        path = self._placement.path
        unfolded = len(path) - path.index_after(self._active.fold.through)
        self._active.plans_again_at = self._head + max(unfolded - _QUICK_TO_PLAN, 0) // 8
        self._active.next_head_tokens = draft.head_tokens
        return None

    def _plan_below_ceiling(self) -> tuple[Planned, ActiveFold, View]:
        """Plan a fold that leaves room to grow under `max_tokens`. The usual budgets go by the window alone."""
        planned, draft, view = self._plan(self._budget)
        room, path, is_reply = int(self._ceiling) - self._fixed, self._placement.path, self._live.tree.is_reply
        if view.tokens - self._fixed <= room * 2 // 3 or room >= self._budget.room:
            return planned, draft, view
        # Only the window is a reason to cut what the model has not read yet.
        unread = takewhile(lambda index: not is_reply(path.places[index]), reversed(range(len(path))))
        room = max(room, 2 * sum(path.tokens[index] for index in unread) + _LEAST_ROOM_UNDER_A_CEILING)
        return self._plan(replace(self._budget, room=min(room, self._budget.room)))

    def summary(self) -> str:
        """The whole branch, for an agent that is compacting. Nothing is stored: its next request makes the fold."""
        way_back = _WITH_A_SHELL.format(session=self._live.id)
        return summarise_all(
            replace(self._situation(), way_back=way_back, opening_context=""), replace(self._budget, refused=True)
        )

    def shrink(self, *, may_cut_request: bool) -> DraftFold | None:
        """A smaller view, after a refusal."""
        planned, draft, view = self._plan(replace(self._budget, refused=may_cut_request, is_assumed=True))
        return self._drafted(Cause.OVERFLOW, planned, draft, view) if self._is_smaller(view) else None

    def amend(
        self,
        cause: Cause,
        *,
        unsigned_through: int | None = None,
        trims: dict[int, Trim] | None = None,
        carried: Carried | None = None,
    ) -> DraftFold | None:
        """The same fold, with other reasoning, trims or carried parts. None if that changes nothing."""
        fold = self._active.fold
        if carried:
            fold = msgspec.structs.replace(fold, ledger=msgspec.structs.replace(fold.ledger, carried=carried))
        if unsigned_through is None:
            unsigned_through = fold.unsigned_through if self._budget.keeps_reasoning else self._head
        fold = msgspec.structs.replace(
            fold, at=self._head, unsigned_through=unsigned_through, trims=trims or fold.trims
        )
        draft = self._live.draft(fold)
        view = render(self._placement, draft)
        is_same = view.tokens == self._view.tokens and len(view.body) == len(self._view.body)
        return None if is_same else self._drafted(cause, Planned(fold, []), draft, view)

    def _is_smaller(self, view: View) -> bool:
        return view.tokens < self._view.tokens or len(self._view.body) > max(len(view.body), self._limits.bytes)

    def _plan(self, budget: Budget) -> tuple[Planned, ActiveFold, View]:
        situation = self._situation()
        for _ in range(_REPLANS):
            planned = plan_fold(situation, budget)
            draft = self._live.draft(planned.fold)
            view = render(self._placement, draft)
            if self._limits.holds(view) or planned.fold.through == self._head:
                break
            # The request holds more than the branch does, such as reasoning items or bulky unknown fields.
            shrink = min(self._limits.tokens / view.tokens, self._limits.bytes / len(view.body)) * 0.7
            budget = replace(budget, room=max(int(min(budget.room, view.tokens) * shrink), _LEAST_ROOM))
        return planned, draft, view

    def _adopt(self, cause: Cause, planned: Planned, draft: ActiveFold, view: View) -> View:
        self._drafted(cause, planned, draft, view).store(self._live)
        return view

    def _drafted(self, cause: Cause, planned: Planned, draft: ActiveFold, view: View) -> DraftFold:
        before, after = (int(each.tokens * self._limits.scale) for each in (self._view, view))
        fold, newest = planned.fold, self._live.tree.newest
        record = FoldRecord(draft.number, fold.at, fold.through, newest, cause, before, after, self._now)
        return DraftFold(planned, draft, record, view)

    def _situation(self) -> Situation:
        live, opening, previous = self._live, self._placement.preamble, self._active.fold
        is_outdated = previous.ledger.version < VERSION
        seen = 0 if is_outdated else previous.ledger.revision
        summaries = list_summaries(live.database, live.id, newer_than=seen, or_ending_after=previous.through)
        folded = sorted(islice(live.tree.lineage(previous.through), HEARD_AGAIN)) if is_outdated else []
        unfolded = live.tree.branch(self._head, after=previous.through)
        stated = stated_path(self._placement.request)
        return Situation(
            previous=previous,
            head=self._head,
            unfolded=unfolded,
            latest=sorted(islice(live.tree.lineage(self._head), _LATEST_STEPS)),
            load=live.entries,
            opening_tokens=self._opening_tokens,
            rewritten=list(live.entries(self._rewritten())),
            next_block=folds.newest_block(live.database, live.id) + 1,
            directory=stated or live.session.directory,
            # On a shared daemon a checkout has no path, since a member's paths must not lead to the server's files.
            witness=CheckoutReader(live.checkout.path, stated) if live.checkout.path else None,
            way_back=_WITH_TOOLS if self._placement.has_tools else _WITH_A_SHELL.format(session=live.id),
            summarised_up_to=opening.summarised_up_to,
            handed_over_at=live.session.handed_over_at,
            opening_context=self._opening_context(),
            revision=live.revision,
            controls=live.on_branch(self._head, live.controls),
            summaries=live.on_branch(self._head, summaries),
            folded=list(steps_of(live.entries(folded))) if folded else (),
            read_ahead=self._active.read_ahead.start_of(unfolded),
        )

    def _rewritten(self) -> list[int]:
        """The agent's new versions of messages that are in view, or that it has changed since the last fold."""
        path, previous, start = self._placement.path, self._active.fold, self._placement.preamble.length
        cut = max(bisect_left(path.places, previous.through), start)
        if set(path.refs[cut:]).issuperset(range(previous.at + 1, self._live.tree.newest + 1)):
            start = cut  # all that is new lies after the cut
        later = zip(path.refs[start:], path.places[start:], strict=True)
        return sorted({ref for ref, at in later if ref != at and (ref > previous.at or at >= previous.through)})

    def _outlook(self, last: RequestRecord | None, since: int) -> Outlook:
        path, is_reply = self._placement.path, self._live.tree.is_reply
        size, sizes = self._view.tokens, [self._view.tokens]
        for index in reversed(range(max(path.index_after(since), 1), len(path))):
            size -= path.tokens[index]
            if is_reply(path.places[index]) and not is_reply(path.places[index - 1]):
                sizes.append(size)
        setup_tokens, fold = self._placement.request.setup_tokens, self._active.fold
        return Outlook(
            sizes=sizes[::-1],
            left_out=max(setup_tokens + sum(path.tokens) - self._view.tokens, 1) if self._active.number else 0,
            setup=setup_tokens + sum(path.tokens[: self._placement.preamble.lead]),
            stable=self._fixed + sum(map(count_tokens, fold.past)),
            cache_lost=cache_lost(last, setup_hash(self._placement), self._limits, self._now),
            at_user_turn=self._at_user_turn(),
            least_gain=self._budget.least_gain,
            patience=self._budget.preset.patience,
        )

    def _at_user_turn(self) -> bool:
        request = self._placement.request
        backwards = (request.dialect.read(request.item(index)) for index in reversed(range(len(request))))
        last = next((message for message in backwards if message.role != "system"), None)
        return bool(last and last.role == "user" and not last.results)
