"""Parsing the new part of a request, and finding its session."""

from contextlib import suppress
from dataclasses import dataclass, field, replace

from sqlalchemy.exc import DBAPIError

from longthread.core.agents.headers import Caller, Purpose
from longthread.core.dialects.dialect import Dialect
from longthread.core.dialects.request import BadRequest, Request, split
from longthread.core.exposure import exposure_of
from longthread.core.journal.alignment import Path, Trace, root_of
from longthread.core.journal.compaction_marker import Marker, resume_point
from longthread.core.journal.handover import Handover
from longthread.core.messages import Message
from longthread.engine.annotations import Annotator
from longthread.engine.compaction import FoundSummary, find_summary, is_our_answer, without_summary
from longthread.engine.placement import Placement
from longthread.engine.preamble import Preamble
from longthread.engine.registry import Registry
from longthread.engine.session import Bookmark, LiveSession
from longthread.jsontext import as_objects, dumps
from longthread.store.database import Database
from longthread.store.projects import Checkout
from longthread.store.recording import is_recorded, set_recorded


@dataclass
class Incoming:
    dialect: Dialect
    body: bytes
    checkout: Checkout
    provider: str
    caller: Caller = field(default_factory=Caller)
    path: str = field(default="", repr=False)  # below the provider's URL, with its query, in which a key may be
    recorded: bool = True  # False if the agent was started with --no-record
    host: str = ""  # the provider's, if it is known
    handover: Handover | None = None  # if the agent was started with --from

    def __post_init__(self) -> None:
        """The route can say what a request is for, whatever its headers do."""
        dialect, route = self.dialect, self.path.partition("?")[0]
        if dialect.count_route and dialect.count_route.search(route):
            self.caller = replace(self.caller, purpose=Purpose.SIDE)
        elif dialect.compact_route and dialect.compact_route.search(route):
            self.caller = replace(self.caller, purpose=Purpose.PROVIDER_COMPACTION)


@dataclass
class Arrival:
    live: LiveSession
    request: Request
    preamble: Preamble
    messages: list[Message]  # those after the bookmark
    traces: list[Trace]
    bookmark: Bookmark | None = None
    summary: FoundSummary | None = None

    def place(self, annotator: Annotator, now: float) -> Placement:
        """Place the request in the session's journal. Call it with the session's lock held."""
        live, path = self.live, self.bookmark.path.start(len(self.bookmark.path)) if self.bookmark else Path()
        placement = Placement(live, self.request, path, self.preamble)
        skipped = self.summary.skipped if self.summary else 0
        if self.summary:
            resume_at = resume_point(live.tree, self.summary.marker.ref, self.messages[skipped:], live.entries)
            placement.skip_summary(self.traces[:skipped], resume_at, now)
            speaker = next((trace.role for trace in self.traces[skipped:] if trace.role != "system"), None)
            if resume_at == self.summary.marker.ref and live.tree.is_reply(resume_at) and speaker != "user":
                placement.prompt_to_go_on(now)
        placement.add_request(self.messages[skipped:], self.traces[skipped:], annotator, now)
        placement.bookmark(self.bookmark)
        self.messages, self.traces = [], []  # a whole history may be among them
        return placement


def arrive(incoming: Incoming, registry: Registry, now: float) -> Arrival | None:
    """None if the request is not to be recorded, or is no part of a conversation that we can follow."""
    dialect, caller, checkout = incoming.dialect, incoming.caller, incoming.checkout
    bookmarks = registry.bookmarks(checkout.project_id, caller.hint, dialect.name)
    request, bookmark = split(dialect, incoming.body, bookmarks, incoming.path)
    # To stop recording drops a session's bookmarks, so a request that has one is spared the question.
    if request is None or not ((bookmark and incoming.recorded) or _is_recorded(incoming, registry.database)):
        return None
    if wanted := dialect.asks_for_history(request.fields, caller.agent):
        raise BadRequest("The provider holds this request's history. Send all of it with each request.", *wanted)
    if request.reply_limit == 1 and len(request) == 1 and caller.hint:
        return None  # Claude Code tries each model with one token, under its session's id.
    unread = range(len(bookmark.path) if bookmark else 0, len(request))
    messages = [dialect.read(request.item(at)) for at in unread]
    if caller.purpose in (Purpose.SIDE, Purpose.COMPACTION):
        request, messages = _without_question(request, messages, caller.purpose)
    traces = list(map(Trace.of, messages))
    if bookmark:
        named = bookmark.preamble.names_our_tools or Preamble.mention_tools(messages)
        opening = replace(bookmark.preamble, names_our_tools=named)
        return Arrival(bookmark.session, request, opening, messages, traces, bookmark)
    if all(message.role == "system" for message in messages):
        live = registry.named(checkout, caller) if caller.purpose is Purpose.COMPACTION else None
        return Arrival(live, request, Preamble.of([]), [], []) if live else None
    summary = find_summary(request, messages) or _handed_over(incoming, registry, traces, now)
    if summary and (arrival := _after_summary(incoming, registry, request, messages, summary, now)):
        return arrival
    if caller.purpose is Purpose.SIDE and not _carries_the_history(incoming, registry, traces):
        return None
    live = registry.session_for(checkout, caller, messages, traces, exposure_of(incoming.host, request.model), now)
    return Arrival(live, request, Preamble.of(messages), messages, traces)


def _handed_over(incoming: Incoming, registry: Registry, traces: list[Trace], now: float) -> FoundSummary | None:
    """A history that goes on from another agent's is read as if it opened with our summary of that."""
    caller, has_replies = incoming.caller, any(trace.is_reply for trace in traces)
    if caller.role != "main" or not caller.hint or not (has_replies or caller.purpose is Purpose.TURN):
        return None
    heir = registry.heir(incoming.checkout, caller, root_of(traces), None if has_replies else incoming.handover, now)
    lead = next(at for at, trace in enumerate(traces) if trace.role != "system")
    return FoundSummary(Marker(heir.id, heir.handed_over_at), lead, shared=False) if heir else None


def _is_recorded(incoming: Incoming, database: Database) -> bool:
    """A session that is started unrecorded stays so when it is resumed, since its whole history comes again."""
    project_id, hint = incoming.checkout.project_id, incoming.caller.hint
    with suppress(DBAPIError):  # sessions that are in memory go on while the store is down
        if not is_recorded(database, project_id, hint):
            return False
        if hint and not incoming.recorded:
            set_recorded(database, project_id, hint, recorded=False)
    return incoming.recorded


def _carries_the_history(incoming: Incoming, registry: Registry, traces: list[Trace]) -> bool:
    """Whether a side request has the whole history. One with only a few turns must not become a session."""
    first = next(trace for trace in traces if trace.role != "system")
    if first.role == "assistant" or not any(trace.is_reply for trace in traces):
        return False
    named = registry.named(incoming.checkout, incoming.caller)
    return not named or named.session.root == root_of(traces)


def _after_summary(
    incoming: Incoming, registry: Registry, request: Request, messages: list[Message], summary: FoundSummary, now: float
) -> Arrival | None:
    marker, skipped, shared = summary
    messages = list(messages)
    if shared:
        messages[skipped] = request.dialect.read(without_summary(request.dialect, request.item(skipped)))
    traces = list(map(Trace.of, messages))
    live = registry.summarised_in(marker, incoming.checkout, incoming.caller, messages[skipped:], now)
    if not live:
        return None
    opening = replace(
        Preamble.of(messages[:skipped]),
        length=skipped,
        names_our_tools=Preamble.mention_tools(messages),
        summarised_up_to=marker.ref,
        shared_with_summary=skipped if shared else None,
    )
    return Arrival(live, request, opening, messages, traces, summary=summary)


def _without_question(request: Request, messages: list[Message], purpose: Purpose) -> tuple[Request, list[Message]]:
    """Remove the agent's request for a summary or a title, which does not belong in the journal."""
    last = max((at for at, message in enumerate(messages) if message.role != "system"), default=0)
    if purpose is Purpose.COMPACTION and messages[last:] and messages[last].results:
        # The question shares its message with results, and those have to be recorded.
        index = len(request) - len(messages) + last
        item = request.item(index)
        key = request.dialect.blocks_key
        blocks = as_objects(item.get(key))
        results = item | {key: [block for block in blocks if request.dialect.read(item | {key: [block]}).results]}
        question = item | {key: [block for block in blocks if block not in results[key]]}
        parts = [request.raw(0, index), dumps(results), dumps(question), request.raw(index + 1, len(request))]
        parted, _ = split(request.dialect, request.with_messages(parts))
        if parted and results[key] and question[key]:
            return replace(parted, fields=request.fields), [*messages[:last], request.dialect.read(results)]
        return request, messages
    # Gemini CLI asks twice: the second time it shows us our summary, and wants it checked.
    checks = purpose is Purpose.COMPACTION and last > 0 and is_our_answer(messages[last - 1])
    return request, messages[: last - checks]
