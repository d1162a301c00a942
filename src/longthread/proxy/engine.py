"""The request path without its sockets: a request in, a view out, and the answer into the journal."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace

from longthread.kernel.alignment import Path
from longthread.kernel.handover import Marker
from longthread.kernel.text import count_tokens
from longthread.proxy.accounting import account
from longthread.proxy.arrival import Arrival, Incoming, arrive
from longthread.proxy.caller import Purpose
from longthread.proxy.compaction import write_summary
from longthread.proxy.folding import Folder
from longthread.proxy.held import HeldSessions
from longthread.proxy.live import LiveSession
from longthread.proxy.misses import note_miss
from longthread.proxy.placement import Placement
from longthread.proxy.problems import Outdated, Problems
from longthread.proxy.registry import Registry
from longthread.proxy.riders import Riders
from longthread.proxy.room import Room, room_for
from longthread.proxy.view import View, render, without_any_reasoning
from longthread.settings.config import Config
from longthread.settings.home import Home
from longthread.store import providers, views
from longthread.store.database import Database
from longthread.wire.answers import OwnAnswer, write_answer
from longthread.wire.dialect import Answer
from longthread.wire.refusals import BrokenReasoning, Refusal
from longthread.wire.request import split

__all__ = ["Engine", "Incoming", "Turn"]

_MOST_RETRIES = 5
_MOST_RACES = 5  # times that another writer may come first


@dataclass(frozen=True)
class Managed:
    placement: Placement
    room: Room
    view: View
    is_saved: bool = True  # then its refs hold for every other writer too


@dataclass(frozen=True)
class Turn:
    """One request on its way to the provider. Unless it is managed, it goes as it came."""

    incoming: Incoming
    body: bytes
    started_at: float
    managed: Managed | None = None
    own_answer: OwnAnswer | None = None  # then nothing goes to the provider
    retries: int = 0


class Engine:
    """Safe to call from several threads. For a request it raises nothing but `BadRequest`."""

    def __init__(
        self, database: Database, config: Config, home: Home | None = None, held: HeldSessions | None = None
    ) -> None:
        self.database, self.config, self._home = database, config, home
        self.on_reply: Callable[[str], None] = lambda session_id: None
        self.problems = Problems(database)
        self.held = held or HeldSessions()
        self._registry = Registry(database, self.held)
        self._limits: dict[tuple[str, str], providers.Limit] = {}
        with self.problems.survived("The windows that providers have taught us could not be read."):
            self._limits = providers.load_limits(database)

    def prepare(self, incoming: Incoming, now: float) -> Turn:
        turn = as_it_came = Turn(incoming, incoming.body, now)
        for _ in range(_MOST_RACES):
            arrival = None
            with self.problems.survived("A request was sent as it came, and not recorded."):
                if arrival := self._arrive(incoming, now):
                    with arrival.live.lock:
                        turn = self._manage(as_it_came, arrival)
                    self.held.touch(arrival.live)
            if not (arrival and arrival.live.is_outdated):
                break
        return turn

    def retry(self, turn: Turn, refusal: Refusal, now: float) -> Turn | None:
        """Another view after the provider has refused this one, if there is one worth sending."""
        if turn.retries >= _MOST_RETRIES:
            return None
        managed, body, no_view = turn.managed, turn.body, "The provider refused a view, and no other could be made."
        with self.problems.survived(no_view):
            managed = managed and self._refold(managed, refusal, now)
            body = managed.view.body if managed else body
        if body is turn.body and isinstance(refusal, BrokenReasoning):  # this cure needs no store
            with self.problems.survived(no_view):
                request, _ = split(turn.incoming.dialect, body)
                body = without_any_reasoning(request) if request else body
        return replace(turn, body=body, managed=managed, retries=turn.retries + 1) if body != turn.body else None

    def record(self, turn: Turn, answer: Answer, now: float, on_saved: Callable[[], object] = lambda: None) -> None:
        """Take in the answer to an accepted request, whole or cut short.

        `on_saved` is called if the reply reaches the store. What follows then is nothing that an agent need wait for.
        """
        is_a_step = turn.incoming.caller.purpose is Purpose.TURN
        if not (turn.managed and is_a_step) or answer.error or not (answer.items or answer.usage):
            return
        live: LiveSession | None = turn.managed.placement.live
        with self.problems.survived("A reply is not recorded yet.", turn.managed.placement.live.id):
            for _ in range(_MOST_RACES):
                if live and live.is_outdated:  # if the reply has no place now, the agent's next request brings it
                    live = self._registry.reload(live) if turn.managed.is_saved else None
                if not live:
                    return
                with suppress(Outdated), live.lock:
                    self._take_in(turn, turn.managed, live, answer, now, on_saved)
                    return

    def catch_up(self) -> None:
        """Store what has waited while the store was failing. If it still fails, that error is raised."""
        waiting = [(last.created_at, live) for live in self.held.of(self.database) for last in live.unsaved[-1:]]
        for _, live in sorted(waiting, key=lambda each: each[0]):  # the one written last counts as the latest
            with suppress(Outdated), live.lock:
                live.save()
            self.on_reply(live.id)
        self._limits = providers.load_limits(self.database) | self._limits
        self.problems.save()

    def _take_in(
        self,
        turn: Turn,
        managed: Managed,
        live: LiveSession,
        answer: Answer,
        now: float,
        on_saved: Callable[[], object],
    ) -> None:
        placement, room, view = replace(managed.placement, live=live), managed.room, managed.view
        request = placement.request
        placement.add_reply(answer.items, now)
        last = live.last_request(placement.path.head)
        if turn.retries:  # a limit is kept once it has proved itself
            self._limits[turn.incoming.provider, request.model] = room.learned
        live.save_answered(account(placement, room, view, last, answer.usage, turn.started_at))
        if turn.retries:
            providers.save_limit(self.database, turn.incoming.provider, request.model, room.learned)
        on_saved()
        with self.problems.survived("The last view, or the cause of a cache miss, is not recorded.", live.id):
            seen = request.as_seen(view.messages or [request.raw(0, len(request))])
            note_miss(live, last, room, stored := views.StoredView(request.dialect.name, seen))
            views.save_view(self.database, live.id, stored)
        with self.problems.survived("The next fold could not be prepared.", live.id):
            live.read_ahead()
        self.problems.save()
        self.on_reply(live.id)

    def _arrive(self, incoming: Incoming, now: float) -> Arrival | None:
        arrival = arrive(incoming, self._registry, now)
        if arrival and not self._refresh(arrival.live):
            self.held.forget(arrival.live)
            if arrival := arrive(incoming, self._registry, now):
                self._refresh(arrival.live)
        return arrival

    def _refresh(self, live: LiveSession) -> bool:
        with self.problems.survived("Pins, pauses and summaries could not be read.", live.id), live.lock:
            return live.refresh()
        return True

    def _manage(self, turn: Turn, arrival: Arrival) -> Turn:
        live, request, now, purpose = arrival.live, arrival.request, turn.started_at, turn.incoming.caller.purpose
        room = room_for(request, live, self.config, self._limits.get((turn.incoming.provider, request.model)), now)
        # A paused session lets the provider write the summary: that is the way to leave the proxy for good.
        answers_itself = purpose is Purpose.COMPACTION and not live.is_paused
        if not (arrival.bookmark or arrival.traces):  # the agent has put its history into one text
            placement = Placement(live, request, Path(base=live.tip), arrival.opening)
            if purpose is Purpose.COMPACTION and not answers_itself:  # no view can shrink that text
                answers_itself = not room.holds(View(turn.body, count_tokens(turn.body.decode(errors="replace")), 0))
            return self._summarise(turn, placement, room) if answers_itself and live.tip else turn
        newest = live.tree.newest
        placement = arrival.place(self._riders(live, room, now), now)
        if answers_itself:
            with self.problems.survived("The provider was left to write the agent's summary.", live.id):
                return self._summarise(turn, placement, room)
        view = render(placement, live.fold_for(placement.path.head))
        with self.problems.survived("Messages are not being recorded or folded; the last view goes on.", live.id):
            live.save()
            is_new = purpose is Purpose.TURN and placement.path.head > newest
            view = self._folder(placement, room, view, now).fold_if_due(is_new=is_new)
        return replace(turn, body=view.body, managed=Managed(placement, room, view, is_saved=not live.unsaved))

    def _summarise(self, turn: Turn, placement: Placement, room: Room) -> Turn:
        placement.live.save()
        text = self._folder(placement, room, View(b"", 0, 0), turn.started_at).summary()
        summary = write_summary(Marker(placement.live.id, placement.path.head), text, placement.request)
        return replace(turn, own_answer=write_answer(placement.request, summary))

    def _refold(self, managed: Managed, refusal: Refusal, now: float) -> Managed:
        placement, room, view = managed.placement, managed.room, managed.view
        with placement.live.lock:
            placement.live.save()
            if isinstance(refusal, BrokenReasoning):
                return Managed(placement, room, self._folder(placement, room, view, now).drop_reasoning())
            room = room.after(refusal, view, now)
            return Managed(placement, room, self._folder(placement, room, view, now).fold_after_refusal())

    def _riders(self, live: LiveSession, room: Room, now: float) -> Riders:
        return Riders(live, self._home, self.config, self.problems, room.window, now)

    def _folder(self, placement: Placement, room: Room, view: View, now: float) -> Folder:
        return Folder(placement, room, view, now, self._riders(placement.live, room, now).briefing)
