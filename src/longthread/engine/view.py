"""Splicing the view out of a request's own bytes and a fold."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import xxhash

from longthread.core.dialects import DIALECTS
from longthread.core.dialects.dialect import Dialect
from longthread.core.dialects.request import Request
from longthread.core.folding.head import quote_message
from longthread.core.journal.tree import ROOT
from longthread.core.messages import Entry
from longthread.core.text import count_tokens, shorten
from longthread.engine.placement import Placement
from longthread.engine.session import ActiveFold, Rendered
from longthread.jsontext import JsonObject, dumps, loads
from longthread.store import journal


@dataclass(frozen=True)
class View:
    body: bytes
    tokens: int  # estimated
    fold: int
    messages: Sequence[bytes] = ()  # runs of them; none if the request goes as it came


def fixed_tokens(placement: Placement, opening_tokens: int) -> int:
    """What every view holds, however much is folded."""
    opening, sizes = placement.preamble, placement.path.tokens
    instructions = sum(sizes[: opening.lead]) + sum(sizes[index] for index in opening.instructions)
    return placement.request.setup_tokens + instructions + sum(map(count_tokens, _context(placement, opening_tokens)))


def render(placement: Placement, active: ActiveFold) -> View:
    request, path, fold = placement.request, placement.path, active.fold
    if not active.number and not placement.live.annotations(active):
        return View(request.original, request.setup_tokens + sum(path.tokens), 0)
    rendered = list(_tail(placement, active))
    tail, tokens = [message.json for message in rendered], sum(message.tokens for message in rendered)
    if not fold.through:
        return View(request.with_messages(tail), request.setup_tokens + tokens, active.number, tail)

    lead = request.raw(0, placement.preamble.lead)
    pieces = [*_context(placement, fold.opening_tokens), *fold.past, fold.present]
    head = request.dialect.message("user", pieces)
    # Up to the last piece, the next fold changes little.
    head = request.dialect.with_marks(head, len(pieces) - 1, request.fields, lead, tail)
    messages = [lead, dumps(head), _instructions(placement, active), *tail]
    tokens += fixed_tokens(placement, fold.opening_tokens) + active.head_tokens
    return View(request.with_messages(messages), tokens, active.number, messages)


def without_any_reasoning(request: Request) -> bytes:
    items = (request.dialect.without_reasoning(request.item(index)) for index in range(len(request)))
    return request.with_messages(map(dumps, filter(None, items)))


def _tail(placement: Placement, active: ActiveFold) -> Iterator[Rendered]:
    """Runs of messages that need no change are taken in one piece."""
    request, path, fold = placement.request, placement.path, active.fold
    start = _tail_start(placement, fold.through) if fold.through else 0
    if fold.through:
        yield from _bridge(placement, active)
    annotations, signed = placement.live.annotations(active), path.index_after(fold.at) if fold.at else 0
    for index in range(start, len(path)):
        if index < signed or path.places[index] in annotations:
            yield Rendered(request.raw(start, index), sum(path.tokens[start:index]))
            yield _edited(placement, active, index)
            start = index + 1
    yield Rendered(request.raw(start, len(request)), sum(path.tokens[start:]))


def _tail_start(placement: Placement, through: int) -> int:
    request, path = placement.request, placement.path
    start = path.index_after(through) if through > path.base else placement.preamble.length
    # If the agent has dropped the last message before the cut, the next reply's reasoning is placed ahead of it.
    while start > placement.preamble.length and path.places[start - 1] < through:
        if not request.dialect.read(request.item(start - 1)).only_reasons:
            break
        start -= 1
    # If the agent has regrouped old results, some may stand after the cut while their calls stand before it.
    while through >= path.base and start < len(path) and not placement.live.tree.is_reply(path.refs[start]):
        if not request.dialect.read(request.item(start)).results:
            break
        start += 1
    return start


def _edited(placement: Placement, active: ActiveFold, index: int) -> Rendered:
    request, path, unsigned = placement.request, placement.path, active.fold.unsigned_through
    raw, place = request.raw(index), path.places[index]
    key = request.dialect.name, place, xxhash.xxh3_64_intdigest(raw)
    if key not in active.edited:
        item = placement.item(index)
        signed = not unsigned or index >= path.index_after(unsigned)
        changed = _rendered(request.dialect, _changed(placement, active, request.dialect, item, place), signed=signed)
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


def _bridge(placement: Placement, active: ActiveFold) -> list[Rendered]:
    """The start of the tail, from the journal, when the agent has compacted it away."""
    live, dialect, base = placement.live, placement.request.dialect, placement.path.base
    if (dialect.name, base) not in active.bridges:
        items, entries, is_native = [], [], True
        for stored in journal.read(live.database, live.id, live.tree.branch(base, after=active.fold.through)):
            own = DIALECTS[stored.dialect]
            items.append(_changed(placement, active, own, own.without_marks(loads(stored.json)), stored.ref))
            entries.append(Entry(stored.ref, own.read(items[-1])))
            is_native &= own is dialect
        # The agent may have changed its provider since, or compacted a result away before it ever reached us.
        if not (is_native and _every_call_is_answered(entries)):
            items = [dialect.message("user", [quote_message(entry) for entry in entries])]
        active.bridges[dialect.name, base] = [_rendered(dialect, item, signed=False) for item in items]
    return active.bridges[dialect.name, base]


def _every_call_is_answered(entries: Sequence[Entry]) -> bool:
    calls = sorted(call.id for _, message in entries for call in message.calls)  # an id may come again in a later reply
    return calls == sorted(result.id for _, message in entries for result in message.results)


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


def _instructions(placement: Placement, active: ActiveFold) -> bytes:
    """The system messages of the opening, then those that the fold has kept."""
    request, live, dialect = placement.request, placement.live, placement.request.dialect
    key = dialect.name, ROOT, xxhash.xxh3_64_intdigest(b"".join(map(request.raw, placement.preamble.instructions)))
    if key not in active.edited:
        items = list(map(request.item, placement.preamble.instructions))
        refs = sorted(instruction.ref for instruction in active.fold.ledger.instructions)
        for stored in journal.read(live.database, live.id, refs):
            item = loads(stored.json)
            if stored.dialect == dialect.name:
                items.append(item)
            elif text := DIALECTS[stored.dialect].read(item).text:
                items.append(dialect.message("system", [text]))
        json = b",".join(map(dumps, dialect.join_instructions(list(map(dialect.without_marks, items)))))
        active.edited[key] = Rendered(json, 0)  # their tokens are counted with the opening and the head
        active.edited_bytes += len(json)
    return active.edited[key].json
