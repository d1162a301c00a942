"""What a view repeats from the folded messages in their own form: system messages and carried parts.

The request decides what the model takes. An agent rewrites its history for a model that lacks system messages or
tool search, so we send only what the request still has. The journal fills in what the agent has compacted away.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator
from typing import NamedTuple

import xxhash

from longthread.core.dialects import DIALECTS
from longthread.core.dialects.dialect import Dialect
from longthread.core.folding.carried import Kept, is_carried, name_of
from longthread.core.folding.fold import Fold
from longthread.core.folding.head import quote_message
from longthread.core.messages import (
    Call,
    Entry,
    Keep,
    Message,
    Part,
    Reasoning,
    Result,
    Text,
    Unknown,
    answered_id,
    asked_id,
)
from longthread.core.refs import ref_name
from longthread.engine.placement import Placement
from longthread.engine.session import ActiveFold, Repeated
from longthread.jsontext import JsonObject, dumps, loads
from longthread.store import journal

_END = "[longthread: end of the repeated messages]"


class _Piece(NamedTuple):
    """One block, as a message of its own."""

    ref: int
    position: int
    item: JsonObject
    message: Message


def repeated(placement: Placement, active: ActiveFold) -> Repeated:
    """What to repeat around a fold. It depends only on the request up to the fold, so it stays cached."""
    request, path, fold = placement.request, placement.path, active.fold
    seen = xxhash.xxh3_64(path.refs[: path.index_after(fold.at)].tobytes())
    seen.update(b"".join(map(request.raw, placement.preamble.instructions)))
    if (path.base and fold.ledger.carried.parts) or any(each.essential for each in fold.ledger.instructions):
        seen.update(request.fields.get("tools", b""))
    key = request.dialect.name, path.base, seen.intdigest()
    if key not in active.repeated:
        active.repeated[key] = found = _repeat(placement, fold)
        active.edited_bytes += len(found.before) + len(found.after) + len(dumps(found.blocks))
    return active.repeated[key]


def _repeat(placement: Placement, fold: Fold) -> Repeated:
    dialect, carried = placement.request.dialect, fold.ledger.carried
    takes_system = bool(placement.preamble.instructions) or _takes_system_messages(placement, fold)
    instructions, quoted = _instructions(placement, fold, takes_system=takes_system)
    if carried.left_out:
        quoted.append(
            f"[longthread: {carried.left_out} older items that are not text were left out; "
            f"the last is {ref_name(carried.last_left_out)}]"
        )
    found = {(piece.ref, piece.position): piece for kept in carried.parts for piece in _pieces(placement, fold, kept)}
    pieces = [found[place] for place in sorted(found)]
    known = {name_of(part) for piece in pieces for part in piece.message.parts}
    pieces += (piece for piece in _beside_summary(placement) if name_of(piece.message.parts[0]) not in known)
    summaries = [piece for piece in pieces if any(_is_summary(part) for part in piece.message.parts)]
    labelled = _labelled(dialect, [piece for piece in pieces if piece not in summaries])
    first, *others = _joined(dialect, [dialect.message("user", quoted), *labelled])
    return Repeated(
        before=b",".join(map(dumps, _opening(placement, summaries[-1]))) if summaries else b"",
        blocks=dialect.blocks(first),
        after=b",".join(map(dumps, [*others, *instructions])),
        takes_system=takes_system,
    )


def _opening(placement: Placement, summary: _Piece) -> list[JsonObject]:
    """A signed summary has to be the very first block. Any other follows a user's turn, as it did in the history."""
    if summary.position == 0 and not placement.live.tree.parent(summary.ref):
        return [summary.item]
    return _joined(placement.request.dialect, [_label(placement.request.dialect, summary.ref), summary.item])


def _takes_system_messages(placement: Placement, fold: Fold) -> bool:
    request, path, roles = placement.request, placement.path, placement.request.dialect.optional_roles
    if not (roles and (fold.ledger.instructions or path.base)):
        return True
    return any(
        any(role in request.raw(index) for role in roles) and request.dialect.read(request.item(index)).role == "system"
        for index in range(placement.preamble.lead, path.index_after(fold.at))
    )


def _instructions(placement: Placement, fold: Fold, *, takes_system: bool) -> tuple[list[JsonObject], list[str]]:
    """The system messages of the opening, then those that the fold has kept: as messages, or else as quotes."""
    request, live, dialect = placement.request, placement.live, placement.request.dialect
    items, quoted = list(map(request.item, placement.preamble.instructions)), []
    for stored in journal.read(live.database, live.id, sorted(each.ref for each in fold.ledger.instructions)):
        item = loads(stored.json)
        if takes_system and stored.dialect == dialect.name:
            items += _without_undeclared(dialect, item, request.fields.get("tools", b""), items)
        elif not (text := DIALECTS[stored.dialect].read(item).text):
            continue
        elif takes_system:
            items.append(dialect.message("system", [text]))
        else:
            quoted.append(quote_message(Entry(stored.ref, Message("system", (Text(text),)))))
    return dialect.join_instructions(list(map(dialect.without_marks, items))), quoted


def _without_undeclared(
    dialect: Dialect, item: JsonObject, tools: bytes, earlier: list[JsonObject]
) -> list[JsonObject]:
    """Remove mentions of tools that the agent no longer declares, which the provider would refuse."""
    if not _loaded_by(dialect.read(item)):
        return [item]
    inline = (block for each in (*earlier, item) for block in dialect.blocks(each) if not _loads(dialect, block))
    declared = tools + dumps(list(inline))
    blocks = [
        block for block in dialect.blocks(item) if all(dumps(name) in declared for name in _loads(dialect, block))
    ]
    item = dialect.with_blocks(item, blocks)
    return [item] if dialect.read(item).parts else []


def _loads(dialect: Dialect, block: JsonObject) -> list[str]:
    return _loaded_by(dialect.read(dialect.with_blocks({}, [block])))


def _loaded_by(message: Message) -> list[str]:
    return [name for part in message.parts if isinstance(part, Result | Unknown) for name in part.loads]


def _pieces(placement: Placement, fold: Fold, kept: Kept) -> list[_Piece]:
    """A carried part, after its call if it has one. Nothing if either is gone."""
    pieces = _find(placement, kept.ref, lambda part: is_carried(part) and name_of(part) == kept.name)
    if not kept.call_ref:
        return pieces or list(_rewritten(placement, kept.ref))
    # A model that does not bind its reasoning may demand it back with each call.
    is_signed = kept.call_ref > fold.unsigned_through
    call = _find(
        placement,
        kept.call_ref,
        lambda part: asked_id(part) == kept.name or (is_signed and isinstance(part, Reasoning)),
    )
    dialect, tools = placement.request.dialect, placement.request.fields.get("tools", b"")
    names = (name for piece in pieces for name in _loaded_by(piece.message))
    are_declared = kept.ref > placement.path.base or all(dumps(name) in tools for name in names)
    if not (pieces and are_declared and any(not piece.message.only_reasons for piece in call)):
        return []
    if not any(isinstance(part, Call) for piece in call for part in piece.message.parts):
        call = [piece for piece in call if not piece.message.only_reasons]
    # Where reasoning is an item of its own, it is gone, and a call must not point to it.
    unlinked = (piece._replace(item=dialect.without_reasoning(piece.item) or piece.item) for piece in call)
    return [*unlinked, *pieces]


def _find(placement: Placement, ref: int, is_wanted: Callable[[Part], bool]) -> list[_Piece]:
    request, path, live = placement.request, placement.path, placement.live
    index = bisect_left(path.places, ref)
    if index < len(path) and path.places[index] == ref and ref != path.base:
        items = [request.item(index)]
    elif ref <= path.base:
        stored = journal.read(live.database, live.id, [ref])
        items = [loads(each.json) for each in stored if each.dialect == request.dialect.name]
    else:
        items = []
    pieces = (piece for item in items for piece in _split(request.dialect, ref, item))
    return [piece for piece in pieces if any(map(is_wanted, piece.message.parts))]


def _rewritten(placement: Placement, ref: int) -> Iterator[_Piece]:
    """Find the agent's changed version of a part, as sent after a resume. The journal holds it as an aside."""
    path, parent = placement.path, placement.live.tree.parent(ref)
    if ref > path.base:
        nearby = range(bisect_left(path.places, parent), bisect_right(path.places, ref))
        yield from _standing_alone(placement, [index for index in nearby if path.refs[index] != path.places[index]])


def _beside_summary(placement: Placement) -> Iterator[_Piece]:
    """After its own compaction, an agent repeats its settings and its task in messages that are on no branch."""
    preamble = placement.preamble
    return _standing_alone(placement, list(range(preamble.lead, preamble.length)) if preamble.summarised_up_to else [])


def _standing_alone(placement: Placement, indices: list[int]) -> Iterator[_Piece]:
    for index in indices:
        for piece in _split(placement.request.dialect, placement.path.refs[index], placement.request.item(index)):
            parts = piece.message.parts
            if piece.message.role != "system" and any(is_carried(part) and not answered_id(part) for part in parts):
                yield piece


def _split(dialect: Dialect, ref: int, item: JsonObject) -> Iterator[_Piece]:
    for position, each in enumerate(dialect.split_up(dialect.without_marks(item))):
        yield _Piece(ref, position, each, dialect.read(each))


def _is_summary(part: Part) -> bool:
    return isinstance(part, Unknown) and part.keep is Keep.SUMMARY


def _labelled(dialect: Dialect, pieces: list[_Piece]) -> Iterator[JsonObject]:
    """Each message after its ref. A label of ours comes last too, since the tail opens with a reply."""
    previous, waiting = 0, set[str]()
    for piece in pieces:
        if piece.ref != previous and not waiting:
            yield _label(dialect, piece.ref)
        waiting |= {part.id for part in piece.message.calls}
        waiting -= set(map(answered_id, piece.message.parts))
        previous = piece.ref
        yield piece.item
    if pieces:
        yield dialect.message("user", [_END])


def _label(dialect: Dialect, ref: int) -> JsonObject:
    return dialect.message("user", [f"[longthread: from {ref_name(ref)}, repeated as it came]"])


def _joined(dialect: Dialect, items: list[JsonObject]) -> list[JsonObject]:
    """Merge adjacent messages of one role, because some servers want the roles to alternate."""
    joined: list[JsonObject] = []
    for item in items:
        if joined and item.get("role") and all(item.get(key) == joined[-1].get(key) for key in ("role", "type")):
            joined[-1] = dialect.with_blocks(joined[-1], [*dialect.blocks(joined[-1]), *dialect.blocks(item)])
        else:
            joined.append(item)
    return joined
