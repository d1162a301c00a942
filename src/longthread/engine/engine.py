"""The steps of an exchange that use the session: make a view, make another, record the reply. See `exchange`."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial

from longthread.config.config import Config
from longthread.config.home import Home
from longthread.core.agents.headers import Purpose
from longthread.core.dialects.answers import write_answer
from longthread.core.dialects.dialect import Answer
from longthread.core.dialects.refusals import BrokenReasoning, Refusal, Unexplained
from longthread.core.dialects.request import split
from longthread.core.exposure import exposure_of
from longthread.core.folding.controls import Control
from longthread.core.journal.alignment import Path
from longthread.core.journal.compaction_marker import Marker
from longthread.core.text import count_tokens
from longthread.engine.accounting import account
from longthread.engine.annotations import Annotator
from longthread.engine.arrival import Arrival, Incoming, arrive
from longthread.engine.attempt import Attempt, Managed
from longthread.engine.compaction import focus_of, write_summary
from longthread.engine.cures import cure
from longthread.engine.exposure import note_exposure
from longthread.engine.folding import FoldPlanner
from longthread.engine.lessons import Lessons
from longthread.engine.limits import Limits, limits_for
from longthread.engine.misses import note_miss
from longthread.engine.placement import Placement
from longthread.engine.problems import Outdated, Problems
from longthread.engine.registry import Registry
from longthread.engine.session import LiveSession
from longthread.engine.session_cache import SessionCache
from longthread.engine.shadow import with_shadow
from longthread.engine.silent_cut import window_of_silent_cut
from longthread.engine.view import View, render, without_any_reasoning
from longthread.store import views
from longthread.store.database import Database

__all__ = ["Engine", "Incoming"]

_MOST_RETRIES = 5
_MOST_RACES = 5  # times that another writer may come first


class Engine:
    """Safe to call from several threads. For a request it raises nothing but `BadRequest`."""

    def __init__(
        self, database: Database, config: Config, home: Home | None = None, held: SessionCache | None = None
    ) -> None:
        self.database, self.config, self._home = database, config, home
        self.on_reply: Callable[[str], None] = lambda session_id: None
        self.problems = Problems(database)
        self.held = held or SessionCache()
        self._registry = Registry(database, self.held)
        self.lessons = Lessons(database)
        with self.problems.survived("The windows that providers have taught us could not be read."):
            self.lessons.load()

    def prepare(self, incoming: Incoming, now: float) -> Attempt:
        attempt = as_it_came = Attempt(incoming, incoming.body, now)
        for _ in range(_MOST_RACES):
            arrival = None
            with self.problems.survived("A request was sent as it came, and not recorded."):
                if arrival := self._arrive(incoming, now):
                    with arrival.live.lock:
                        attempt = self._manage(as_it_came, arrival)
                    self.held.touch(arrival.live)
            if not (arrival and arrival.live.is_outdated):
                break
        if incoming.caller.purpose is Purpose.COMPACTION:  # the agent is about to drop its own copy
            with self.problems.survived("The history that the agent is compacting may not be on disk yet."):
                self.database.sync()
        return attempt

    def retry(self, attempt: Attempt, refusal: Refusal, now: float) -> Attempt | None:
        """Another view after the provider has refused this one, if there is one worth sending."""
        if attempt.retries >= _MOST_RETRIES or self._is_for_the_agent(attempt, refusal):
            return None
        managed, body = attempt.managed, attempt.body
        no_view = "The provider refused a view, and no other could be made."
        with self.problems.survived(no_view):
            if managed and (cured := self._cure(attempt, managed, refusal, now)):
                managed, body = cured, cured.view.body
        if managed and managed.live.is_outdated:  # another daemon has stored a fold first
            return replace(self.prepare(attempt.incoming, now), retries=attempt.retries + 1)
        if body is attempt.body and isinstance(refusal, BrokenReasoning):  # this cure needs no store
            with self.problems.survived(no_view):
                request, _ = split(attempt.incoming.dialect, body)
                body = without_any_reasoning(request) if request else body
        return (
            replace(attempt, body=body, managed=managed, retries=attempt.retries + 1) if body != attempt.body else None
        )

    def record(
        self, attempt: Attempt, answer: Answer, now: float, on_saved: Callable[[], object] = lambda: None
    ) -> None:
        """Take in the answer to an accepted request, whole or cut short.

        `on_saved` is called if the reply reaches the store. What follows then is nothing that an agent need wait for.
        """
        if attempt.managed and answer.items:
            self.lessons.accepted(attempt, attempt.managed)
        is_a_step = attempt.incoming.caller.purpose is Purpose.TURN
        if not (attempt.managed and is_a_step) or answer.error or not (answer.items or answer.usage):
            return
        live: LiveSession | None = attempt.managed.live
        with self.problems.survived("A reply is not recorded yet.", attempt.session_id):
            for _ in range(_MOST_RACES):
                if live and live.is_outdated:  # if the reply has no place now, the agent's next request brings it
                    live = self._registry.reload(live) if attempt.managed.is_saved else None
                if not live:
                    return
                with suppress(Outdated), live.lock:
                    self._take_in(attempt, attempt.managed, live, answer, now, on_saved)
                    return

    def catch_up(self) -> None:
        """Store what has waited while the store was failing. If it still fails, that error is raised."""
        held = self.held.of(self.database)
        waiting = [(last.created_at, live) for live in held for last in live.unsaved[-1:] or live.uncounted[-1:]]
        for _, live in sorted(waiting, key=lambda each: each[0]):  # the one written last counts as the latest
            with suppress(Outdated), live.lock:
                live.save()
            self.on_reply(live.id)
        self.lessons.load()
        self.problems.save()

    def _take_in(
        self,
        attempt: Attempt,
        managed: Managed,
        live: LiveSession,
        answer: Answer,
        now: float,
        on_saved: Callable[[], object],
    ) -> None:
        placement, limits, view = replace(managed.placement, live=live), managed.limits, managed.view
        request = placement.request
        if managed.on_trial and managed.on_trial.active.number > live.folds.newest:  # unless another fold came first
            managed.on_trial.store(live)
        placement.add_reply(answer.items, now)
        last = live.last_request(placement.path.head)
        record = account(placement, limits, view, last, answer.usage, attempt.started_at)
        if self.config.folding.mode == "shadow" and not self._may_fold(placement):
            with self.problems.survived("What folding would have done is not recorded.", live.id):
                planner = self._planner(placement, limits, view, attempt.started_at)
                record = with_shadow(record, last, planner, limits, request.setup_tokens)
        live.save_answered(record)
        self._learn(attempt, managed, live, now)
        on_saved()
        with self.problems.survived("The last view, or the cause of a cache miss, is not recorded.", live.id):
            seen = request.as_seen(view.messages or [request.raw(0, len(request))])
            note_miss(live, last, limits, stored := views.StoredView(request.dialect.name, seen))
            views.save_view(self.database, live.id, stored)
        with self.problems.survived("The next fold could not be prepared.", live.id):
            live.read_ahead()
        self.problems.save()
        self.on_reply(live.id)

    def _arrive(self, incoming: Incoming, now: float) -> Arrival | None:
        arrival = self._locate(incoming, now)
        if arrival and not self._refresh(arrival.live):
            self.held.forget(arrival.live)
            if arrival := self._locate(incoming, now):
                self._refresh(arrival.live)
        return arrival

    def _locate(self, incoming: Incoming, now: float) -> Arrival | None:
        if arrival := arrive(incoming, self._registry, now):
            with self.problems.survived("A change of provider is not recorded.", arrival.live.id):
                note_exposure(self.database, arrival.live.session, *exposure_of(incoming.host, arrival.request.model))
        return arrival

    def _refresh(self, live: LiveSession) -> bool:
        with self.problems.survived("Pins, pauses and summaries could not be read.", live.id), live.lock:
            return live.refresh()
        return True

    def _manage(self, attempt: Attempt, arrival: Arrival) -> Attempt:
        live, request, now, purpose = arrival.live, arrival.request, attempt.started_at, attempt.incoming.caller.purpose
        learned = self.lessons.limit(attempt.incoming.provider, request.model)
        limits = limits_for(request, attempt.incoming.caller, live, self.config, learned, now)
        # Paused or with folding off, the provider writes the summary: that is the way to leave the proxy for good.
        answers_itself = purpose is Purpose.COMPACTION and self.config.folds and not live.is_paused
        if not (arrival.bookmark or arrival.traces):  # the agent has put its history into one text
            placement = Placement(live, request, Path(base=live.tip), arrival.preamble)
            is_ours = self.config.folds or live.folds.newest
            if purpose is Purpose.COMPACTION and is_ours and not answers_itself:  # no view can shrink that text
                answers_itself = not limits.holds(
                    View(attempt.body, count_tokens(attempt.body.decode(errors="replace")), 0)
                )
            return self._summarise(attempt, placement, limits) if answers_itself and live.tip else attempt
        newest = live.tree.newest
        placement = arrival.place(self._annotator(live, limits, now), now)
        if answers_itself:
            with self.problems.survived("The provider was left to write the agent's summary.", live.id):
                return self._summarise(attempt, placement, limits)
        view = render(placement, live.fold_for(placement.path.head))
        with self.problems.survived("Messages are not being recorded or folded; the last view goes on.", live.id):
            live.save()
            is_new = purpose is Purpose.TURN and placement.path.head > newest
            if self._may_fold(placement):
                view = self._planner(placement, limits, view, now).fold_if_due(is_new=is_new)
        return replace(attempt, body=view.body, managed=Managed(placement, limits, view, is_saved=not live.unsaved))

    def _may_fold(self, placement: Placement) -> bool:
        """Whether this branch may fold. One that is already folded may even with folding off, or it might not fit."""
        live, head = placement.live, placement.path.head
        return bool(self.config.folds or placement.preamble.summarised_up_to or live.fold_for(head).fold.through)

    def _is_for_the_agent(self, attempt: Attempt, refusal: Refusal) -> bool:
        """Whether to pass an overflow on. With folding off it tells the agent to compact, unless it is compacting."""
        is_compacting = attempt.incoming.caller.purpose is Purpose.COMPACTION
        if self.config.folds or not attempt.managed or is_compacting or isinstance(refusal, BrokenReasoning):
            return False
        with self.problems.survived("The session's folds could not be read."), attempt.managed.live.lock:
            return not self._may_fold(attempt.managed.placement)
        return True

    def _summarise(self, attempt: Attempt, placement: Placement, limits: Limits) -> Attempt:
        placement.live.save()
        if focus := focus_of(placement.request):
            head = placement.path.head
            placement.live.copy_control(Control(0, "focus", head, text=focus), head)
        text = self._planner(placement, limits, View(b"", 0, 0), attempt.started_at).summary()
        summary = write_summary(Marker(placement.live.id, placement.path.head), text, placement.request)
        return replace(attempt, own_answer=write_answer(placement.request, summary, attempt.started_at))

    def _cure(self, attempt: Attempt, managed: Managed, refusal: Refusal, now: float) -> Managed | None:
        new_planner = partial(self._planner, managed.placement, view=managed.view, now=now)
        with managed.live.lock:
            managed.live.save()
            accepted = self.lessons.largest_accepted(attempt, managed)
            cured = cure(replace(managed, is_saved=True), refusal, new_planner, accepted, now)
        if isinstance(refusal, Unexplained) and not (cured or managed.trials):
            self.lessons.doubt_largest(attempt, managed)
        return cured

    def _learn(self, attempt: Attempt, managed: Managed, live: LiveSession, now: float) -> None:
        provider, model, learned = attempt.incoming.provider, managed.placement.request.model, managed.limits.learned
        if (window := window_of_silent_cut(live.requests, model)) and window < managed.limits.window:
            self.lessons.learn(provider, model, learned._replace(tokens=window, learned_at=now))
            cut = f"The provider cut the prompt to {window:,} tokens and gave no error. Views now keep within that."
            self.problems.note(live.id, f"{cut} If you can, give its server a larger context.")
        elif attempt.retries:  # a limit is kept once it has proved itself
            self.lessons.learn(provider, model, learned)

    def _annotator(self, live: LiveSession, limits: Limits, now: float) -> Annotator:
        return Annotator(live, self._home, self.config, self.problems, limits.window, now)

    def _planner(self, placement: Placement, limits: Limits, view: View, now: float) -> FoldPlanner:
        return FoldPlanner(placement, limits, view, now, self._annotator(placement.live, limits, now).opening_context)
