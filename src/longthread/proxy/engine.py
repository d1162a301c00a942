"""The request path without its sockets: a request in, a view out, and the answer into the journal."""

from dataclasses import dataclass, field, replace

from longthread.kernel.alignment import Path, Trace
from longthread.proxy.accounting import account
from longthread.proxy.caller import Caller, Purpose
from longthread.proxy.folding import Folder
from longthread.proxy.opening import Opening
from longthread.proxy.placement import Placement
from longthread.proxy.problems import Problems
from longthread.proxy.registry import Registry
from longthread.proxy.room import Room, room_for
from longthread.proxy.view import View, render, without_any_reasoning
from longthread.settings.config import Config
from longthread.store import providers, requests
from longthread.store.database import Database
from longthread.store.projects import Checkout
from longthread.wire.dialect import Answer, Dialect
from longthread.wire.refusals import BrokenReasoning, Refusal
from longthread.wire.request import split

_MOST_RETRIES = 5


@dataclass(frozen=True)
class Incoming:
    dialect: Dialect
    body: bytes
    checkout: Checkout
    provider: str
    caller: Caller = field(default_factory=Caller)


@dataclass(frozen=True)
class Managed:
    placement: Placement
    room: Room
    view: View


@dataclass(frozen=True)
class Turn:
    """One request on its way to the provider. Unless it is managed, it goes as it came."""

    incoming: Incoming
    body: bytes
    started_at: float
    managed: Managed | None = None
    retries: int = 0


class Engine:
    """Safe to call from several threads. It raises nothing but `BadRequest`."""

    def __init__(self, database: Database, config: Config) -> None:
        self.database, self.config = database, config
        self.problems = Problems(database)
        self._registry = Registry(database)
        self._limits = providers.load_limits(database)

    def prepare(self, incoming: Incoming, now: float) -> Turn:
        with self.problems.survived("A request was sent as it came, and not recorded."):
            if managed := self._manage(incoming, now):
                return Turn(incoming, managed.view.body, now, managed)
        return Turn(incoming, incoming.body, now)

    def retry(self, turn: Turn, refusal: Refusal, now: float) -> Turn | None:
        """Another view after the provider has refused this one, if there is one worth sending."""
        if turn.retries >= _MOST_RETRIES:
            return None
        with self.problems.survived("The provider's refusal went to the agent, as no other view could be made."):
            managed = turn.managed and self._refold(turn.managed, refusal, now)
            body = managed.view.body if managed else turn.body
            if not managed and isinstance(refusal, BrokenReasoning):
                request, _ = split(turn.incoming.dialect, body)
                body = without_any_reasoning(request) if request else body
            if body != turn.body:
                return replace(turn, body=body, managed=managed, retries=turn.retries + 1)
        return None

    def record(self, turn: Turn, answer: Answer, now: float) -> None:
        """Take in the answer to an accepted request, whole or cut short."""
        if not turn.managed or answer.error or not (answer.items or answer.usage):
            return
        placement, room, view = turn.managed.placement, turn.managed.room, turn.managed.view
        live = placement.live
        with self.problems.survived("A reply is not recorded yet.", live.id), live.lock:
            placement.add_reply(answer.items, now)
            record = account(placement, room, view, answer.usage, turn.started_at)
            live.requests.append(record)
            if turn.retries:  # a limit is kept once it has proved itself
                key = turn.incoming.provider, placement.request.model
                self._limits[key] = room.learned
                providers.save_limit(self.database, *key, room.learned)
            live.save()
            requests.save_request(self.database, live.id, record)
            self.problems.save()

    def _manage(self, incoming: Incoming, now: float) -> Managed | None:
        dialect, caller = incoming.dialect, incoming.caller
        bookmarks = self._registry.bookmarks(incoming.checkout.project_id, caller.hint, dialect.name)
        request, known = split(dialect, incoming.body, bookmarks)
        if request is None or caller.purpose is Purpose.SIDE:
            return None
        path = known.path.start(len(known.path)) if known else Path()
        messages = [dialect.read(request.item(index)) for index in range(len(path), len(request))]
        traces = list(map(Trace.of, messages))
        if not (known or any(trace.role != "system" for trace in traces)):
            return None
        live = known.session if known else self._registry.session_for(incoming.checkout, caller, messages, traces, now)
        placement = Placement(live, request, path, known.opening if known else Opening.of(messages))
        del messages  # a whole history may be among them
        self._registry.touch(live)
        with live.lock:
            newest = live.tree.newest
            placement.add_request(traces, known, now)
            room = room_for(request, live, self.config, self._limits.get((incoming.provider, request.model)), now)
            view = render(placement, live.fold_for(path.head))
            with self.problems.survived("Messages are not being recorded or folded; the last view goes on.", live.id):
                live.save()
                view = Folder(placement, room, view, now).fold_if_due(is_new=path.head > newest)
        return Managed(placement, room, view)

    def _refold(self, managed: Managed, refusal: Refusal, now: float) -> Managed:
        placement, room, view = managed.placement, managed.room, managed.view
        with placement.live.lock:
            placement.live.save()
            if isinstance(refusal, BrokenReasoning):
                return Managed(placement, room, Folder(placement, room, view, now).drop_reasoning())
            room = room.after(refusal, view, now)
            return Managed(placement, room, Folder(placement, room, view, now).fold_after_refusal())
