"""Splicing the view out of a request's own bytes and a fold."""

from collections.abc import Iterator
from dataclasses import dataclass

import xxhash

from longthread.jsontext import JsonObject, as_objects, dumps, loads
from longthread.kernel.text import count_tokens, shorten
from longthread.proxy.live import ActiveFold, Rendered
from longthread.proxy.placement import Placement
from longthread.store import journal
from longthread.wire import DIALECTS
from longthread.wire.content import without_marks
from longthread.wire.request import Request


@dataclass(frozen=True)
class View:
    body: bytes
    tokens: int  # estimated
    fold: int


def fixed_tokens(placement: Placement, opening_tokens: int) -> int:
    """What every view holds, however much is folded."""
    opening, sizes = placement.opening, placement.path.tokens
    instructions = sum(sizes[: opening.lead]) + sum(sizes[index] for index in opening.instructions)
    return placement.request.setup_tokens + instructions + sum(map(count_tokens, _context(placement, opening_tokens)))


def render(placement: Placement, active: ActiveFold) -> View:
    request, path, fold = placement.request, placement.path, active.fold
    if not active.number:
        return View(request.original, request.setup_tokens + sum(path.tokens), 0)
    start = _tail_start(placement, fold.through) if fold.through else 0
    untouched = max(path.index_after(fold.at), start)
    edited = [_edited(placement, active, index) for index in range(start, untouched)]
    tail = [*(message.json for message in edited), request.raw(untouched, len(request))]
    tokens = sum(message.tokens for message in edited) + sum(path.tokens[untouched:])
    if not fold.through:
        return View(request.with_messages(tail), request.setup_tokens + tokens, active.number)

    lead = request.raw(0, placement.opening.lead)
    pieces = [*_context(placement, fold.opening_tokens), *fold.past, fold.present]
    head = request.dialect.message("user", pieces)
    if mark := request.dialect.spare_cache_mark([*request.fields.values(), lead], tail, request.field("cache_control")):
        as_objects(head["content"])[-2]["cache_control"] = mark  # up to here, the next fold changes little
    body = request.with_messages([lead, dumps(head), *_instructions(placement, active), *tail])
    return View(body, fixed_tokens(placement, fold.opening_tokens) + active.head_tokens + tokens, active.number)


def without_any_reasoning(request: Request) -> bytes:
    items = (request.dialect.without_reasoning(request.item(index)) for index in range(len(request)))
    return request.with_messages(map(dumps, filter(None, items)))


def _tail_start(placement: Placement, through: int) -> int:
    request, start = placement.request, placement.path.index_after(through)
    # If the agent has regrouped old results, some may stand after the cut while their calls stand before it.
    while start < len(request) and not placement.live.tree.is_reply(placement.path.refs[start]):
        if not request.dialect.read(request.item(start)).results:
            break
        start += 1
    return start


def _edited(placement: Placement, active: ActiveFold, index: int) -> Rendered:
    request, place, fold = placement.request, placement.path.places[index], active.fold
    dialect, raw = request.dialect, request.raw(index)
    key = dialect.name, place, xxhash.xxh3_64_intdigest(raw)
    if key not in active.edited:
        original = request.item(index)
        item: JsonObject | None = dialect.trim(original, fold.trims[place]) if place in fold.trims else original
        if item and fold.unsigned_through and index < placement.path.index_after(fold.unsigned_through):
            item = dialect.without_reasoning(item)
        json = raw if item == original else dumps(item) if item else b""
        active.edited[key] = Rendered(json, dialect.read(item).tokens() if item else 0)
    return active.edited[key]


def _context(placement: Placement, tokens: int) -> Iterator[str]:
    """The agent's context from the opening. If it is too much, the largest parts are shortened."""
    parts = placement.opening.context
    share = tokens
    for done, size in enumerate(sorted(count_tokens(text) for _, text in parts)):
        share = tokens // (len(parts) - done)
        if size > share:
            break
        tokens -= size
    return (shorten(text, share, placement.path.refs[index]) for index, text in parts)


def _instructions(placement: Placement, active: ActiveFold) -> list[bytes]:
    request, live, dialect = placement.request, placement.live, placement.request.dialect
    if dialect.name not in active.instructions:
        refs = sorted(instruction.ref for instruction in active.fold.ledger.instructions)
        kept = []
        for stored in journal.read(live.database, live.id, refs):
            item = loads(stored.json)
            if stored.dialect == dialect.name:
                kept.append(item)
            elif text := DIALECTS[stored.dialect].read(item).text:
                kept.append(dialect.message("system", [text]))
        active.instructions[dialect.name] = kept
    items = [*map(request.item, placement.opening.instructions), *active.instructions[dialect.name]]
    return [dumps(item) for item in dialect.join_instructions(list(map(without_marks, items)))]
