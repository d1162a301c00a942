"""Splicing the view out of a request's own bytes and a fold."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import xxhash

from longthread.core.dialects import DIALECTS
from longthread.core.dialects.dialect import Dialect
from longthread.core.dialects.request import Request
from longthread.core.folding.head import quote_message
from longthread.core.messages import Call, Entry, Part, Result, Unknown, answered_id, asked_id, part_tokens
from longthread.core.text import count_tokens, shorten
from longthread.engine.carried import repeated
from longthread.engine.pairing import pair, with_late_results_quoted
from longthread.engine.placement import Placement
from longthread.engine.session import ActiveFold, Bridge, Rendered, SettledTail
from longthread.jsontext import JsonObject, dumps, loads
from longthread.store import journal

_UNSETTLED = 8  # the last messages of a request change before the next one, as cache marks move on
_SETTLED_AT_ONCE = 32


@dataclass(frozen=True)
class View:
    body: bytes
    tokens: int  # estimated
    fold: int
    messages: Sequence[bytes] = ()  # runs of them; none if the request goes as it came


def fixed_tokens(placement: Placement, opening_tokens: int) -> int:
    """The tokens that every view holds, however much is folded."""
    opening, sizes = placement.preamble, placement.path.tokens
    instructions = sum(sizes[: opening.lead]) + sum(sizes[index] for index in opening.instructions)
    return placement.request.setup_tokens + instructions + sum(map(count_tokens, _context(placement, opening_tokens)))


def render(placement: Placement, active: ActiveFold) -> View:
    request, path, fold = placement.request, placement.path, active.fold
    if not active.number and not placement.live.annotations(active):
        return View(request.original, request.setup_tokens + sum(path.tokens), 0)
    around = repeated(placement, active) if fold.through else None
    bridge = _bridge(placement, active, takes_system=around.takes_system) if around else Bridge([], frozenset())
    rendered = [*bridge.messages, *_tail(placement, active, bridge.calls)]
    tail, tokens = [message.json for message in rendered], sum(message.tokens for message in rendered)
    if not around:
        return View(request.with_messages(tail), request.setup_tokens + tokens, active.number, tail)

    lead = request.raw(0, placement.preamble.lead)
    pieces = [*_context(placement, fold.opening_tokens), *fold.past, fold.present]
    head = request.dialect.message("user", pieces)
    # Up to the last piece, the next fold changes little.
    head = request.dialect.with_marks(head, len(pieces) - 1, request.fields, lead, tail)
    head = request.dialect.with_blocks(head, [*request.dialect.blocks(head), *around.blocks])
    messages = [lead, around.before, dumps(head), around.after, *tail]
    tokens += fixed_tokens(placement, fold.opening_tokens) + active.head_tokens
    return View(request.with_messages(messages), tokens, active.number, messages)


def without_any_reasoning(request: Request) -> bytes:
    items = (request.dialect.without_reasoning(request.item(index)) for index in range(len(request)))
    return request.with_messages(map(dumps, filter(None, items)))


def _tail(placement: Placement, active: ActiveFold, earlier_calls: frozenset[str]) -> Iterator[Rendered]:
    fold, length = active.fold, len(placement.path)
    first = _tail_start(placement, fold.through, fold.at) if fold.through else 0
    settled = active.settled
    if not (first < settled.stop <= length and settled.digest == _digest(placement, first, settled.stop)):
        settled = SettledTail(first)
    if (stop := length - _UNSETTLED) - settled.stop >= _SETTLED_AT_ONCE:
        pieces = [settled.rendered, *_run(placement, active, earlier_calls, first, range(settled.stop, stop))]
        joined = Rendered(b",".join(each.json for each in pieces if each.json), sum(each.tokens for each in pieces))
        settled = active.settled = SettledTail(stop, _digest(placement, first, stop), joined)
    yield settled.rendered
    yield from _run(placement, active, earlier_calls, first, range(settled.stop, length))
    yield Rendered(placement.request.raw(length, len(placement.request)), 0)  # a question on the side


def _digest(placement: Placement, first: int, stop: int) -> int:
    request, path = placement.request, placement.path
    hashed = xxhash.xxh3_128(f"{request.dialect.name} {first} {path.base}".encode())
    for piece in (request.raw(first, stop), path.refs[first:stop].tobytes(), path.places[first:stop].tobytes()):
        hashed.update(piece)
    return hashed.intdigest()


def _run(
    placement: Placement, active: ActiveFold, earlier_calls: frozenset[str], first: int, indexes: range
) -> Iterator[Rendered]:
    """Part of the tail that starts at `first`. Messages that need no change are taken in one piece."""
    request, path, fold, start = placement.request, placement.path, active.fold, indexes.start
    annotations, signed = placement.live.annotations(active), path.index_after(fold.at) if fold.at else 0
    for index in indexes:
        pairing = active.pairings.get(path.refs[index])
        if fold.through and not pairing:
            pairing = active.pairings[path.refs[index]] = pair(placement, active, first, index, earlier_calls)
        if index < signed or path.places[index] in annotations or (pairing and pairing.late):
            yield Rendered(request.raw(start, index), sum(path.tokens[start:index]))
            yield _edited(placement, active, index)
            start = index + 1
    yield Rendered(request.raw(start, indexes.stop), sum(path.tokens[start : indexes.stop]))


def _tail_start(placement: Placement, through: int, at: int) -> int:
    request, path = placement.request, placement.path
    start = path.index_after(through) if through > path.base else placement.preamble.length
    # If the agent has dropped the last message before the cut, the next reply's reasoning is placed ahead of it.
    while start > placement.preamble.length and path.places[start - 1] < through:
        if not request.dialect.read(request.item(start - 1)).only_reasons:
            break
        start -= 1
    # If the agent has regrouped old results, some may stand after the cut while their calls stand before it.
    while through >= path.base and start < len(path) and not placement.live.tree.is_reply(path.refs[start]):
        is_new = path.places[start] > at and path.refs[start] == path.places[start]  # then it is a late one
        if is_new or not request.dialect.read(request.item(start)).results:
            break
        start += 1
    return start


def _edited(placement: Placement, active: ActiveFold, index: int) -> Rendered:
    request, path, unsigned = placement.request, placement.path, active.fold.unsigned_through
    raw, place, dialect = request.raw(index), path.places[index], request.dialect
    key = dialect.name, place, xxhash.xxh3_64_intdigest(raw)
    if key not in active.edited:
        item, pairing = placement.item(index), active.pairings.get(path.refs[index])
        if pairing and pairing.for_code:  # the model never reads it, and the code needs all of it
            results = dialect.read(item).results
            changed = Rendered(raw, sum(part_tokens(each) for each in results if each.id not in pairing.for_code))
        else:
            item = _changed(placement, active, dialect, item, place)
            if pairing and pairing.late:
                item = with_late_results_quoted(placement, item, place, pairing.late)
            changed = _rendered(dialect, item, signed=not unsigned or index >= path.index_after(unsigned))
        active.edited[key] = changed._replace(json=raw) if changed.json == dumps(request.item(index)) else changed
        active.edited_bytes += len(changed.json)
    return active.edited[key]


def _changed(placement: Placement, active: ActiveFold, dialect: Dialect, item: JsonObject, place: int) -> JsonObject:
    if trim := active.fold.trims.get(place):
        item = dialect.trim(item, trim)
    if (annotation := placement.live.annotations(active).get(place)) and dialect.read(item).role == "user":
        item = dialect.with_annotation(item, annotation)
    return item


def _rendered(dialect: Dialect, item: JsonObject, *, signed: bool) -> Rendered:
    kept = item if signed else dialect.without_reasoning(item)
    return Rendered(dumps(kept), dialect.read(kept).tokens()) if kept else Rendered(b"", 0)


def _bridge(placement: Placement, active: ActiveFold, *, takes_system: bool) -> Bridge:
    """The start of the tail, from the journal, when the agent has compacted it away."""
    live, dialect, base = placement.live, placement.request.dialect, placement.path.base
    key = dialect.name, base, takes_system
    if key not in active.bridges:
        items, entries, is_native = [], [], True
        for stored in journal.read(live.database, live.id, live.tree.branch(base, after=active.fold.through)):
            own = DIALECTS[stored.dialect]
            item = _changed(placement, active, own, own.without_marks(loads(stored.json)), stored.ref)
            entries.append(entry := Entry(stored.ref, own.read(item)))
            is_quoted = entry.message.role == "system" and not takes_system
            items.append(dialect.message("user", [quote_message(entry)]) if is_quoted else item)
            is_native &= own is dialect and stored.ref > live.session.handed_over_at  # another agent has other tools
        parts = [part for _, message in entries for part in message.parts]
        calls = frozenset(filter(None, map(asked_id, parts)))
        # The agent may have changed its provider since, or compacted a result away before it ever reached us.
        if not (is_native and _are_paired(parts) and _are_declared(parts, placement.request)):
            items, calls = [dialect.message("user", [quote_message(entry) for entry in entries])], frozenset()
        signed = not active.fold.unsigned_through  # as for a model that demands its reasoning back
        active.bridges[key] = Bridge([_rendered(dialect, item, signed=signed) for item in items], calls)
    return active.bridges[key]


def _are_paired(parts: Sequence[Part]) -> bool:
    calls = Counter(part.id for part in parts if isinstance(part, Call))  # an id may come again in a later reply
    answered = Counter(filter(None, map(answered_id, parts)))
    return calls <= answered and set(answered) <= set(map(asked_id, parts))


def _are_declared(parts: Sequence[Part], request: Request) -> bool:
    loaded = (name for part in parts if isinstance(part, Result | Unknown) for name in part.loads)
    return all(dumps(name) in request.fields.get("tools", b"") for name in loaded)


def _context(placement: Placement, tokens: int) -> Iterator[str]:
    """The agent's context from the opening. If it is too much, the largest parts are shortened."""
    parts = placement.preamble.context
    share = tokens
    for done, size in enumerate(sorted(count_tokens(text) for _, text in parts)):
        share = tokens // (len(parts) - done)
        if size > share:
            break
        tokens -= size
    return (shorten(text, share, placement.path.refs[index]) for index, text in parts)
