"""Finding the call of each result in a view's tail.

A result can come long after its call, and more than once. If the call has been folded by then, the provider would
refuse the result, so the view gives it as text.
"""

from bisect import bisect_right
from collections.abc import Collection

from longthread.core.dialects.request import Request
from longthread.core.messages import Entry, Message, Result, Unknown, answered_id, asked_id
from longthread.core.refs import ref_name
from longthread.core.text import defuse, encode
from longthread.engine.placement import Placement
from longthread.engine.references import resolved
from longthread.engine.session import ActiveFold, Pairing
from longthread.jsontext import JsonObject

_NOTHING: frozenset[str] = frozenset()


def pair(placement: Placement, active: ActiveFold, start: int, index: int, earlier: Collection[str]) -> Pairing:
    """Call it for the tail's messages in order. `earlier` holds the ids of the calls in view before `start`."""
    request, refs = placement.request, placement.path.refs
    message = request.dialect.read(request.item(index))
    calls = dict.fromkeys(filter(None, map(asked_id, message.parts)), False)
    calls |= {call.id: bool(call.runner) for call in message.calls}
    late, for_code = set(filter(None, map(answered_id, message.parts))) - calls.keys(), set[str]()
    in_reach = True  # a reference may stand for the call, but only in the reply just before
    for at in reversed(range(start, index)):
        if not late:
            break
        before = active.pairings[refs[at]]
        if before.is_reference and in_reach:
            late = {call_id for call_id in late if not _may_stand_for(placement, at, call_id)}
        for_code.update(call_id for call_id in late if before.calls.get(call_id))
        late -= before.calls.keys()
        in_reach = in_reach and not before.is_said
    is_reference = any(isinstance(part, Unknown) and part.refers_to for part in message.parts)
    is_said = message.role == "user" and not message.results
    late.difference_update(earlier)
    return Pairing(calls, frozenset(late) or _NOTHING, frozenset(for_code) or _NOTHING, is_reference, is_said)


def with_late_results_quoted(placement: Placement, item: JsonObject, ref: int, late: Collection[str]) -> JsonObject:
    dialect = placement.request.dialect
    results = (part for part in dialect.read(item).parts if isinstance(part, Result | Unknown))
    quotes: dict[str, str] = {}
    for result in (result for result in results if answered_id(result) in late):
        call_id, what = answered_id(result), "error" if isinstance(result, Result) and result.failed else "result"
        quotes[call_id] = quotes.get(call_id, "") + (
            f"[longthread: a late {what} from {_call(placement, call_id)}, which was folded]\n"
            f'<longthread-tool-output ref="{ref_name(ref)}">{defuse(result.text)}</longthread-tool-output>'
        )
    return dialect.with_results_quoted(item, quotes)


def _may_stand_for(placement: Placement, index: int, call_id: str) -> bool:
    """Whether the reference at `index` may be this call. The store is read only if the id has occurred before it."""
    request, live = placement.request, placement.live
    if _first_with(request, call_id) > index:
        return True
    reference = Entry(placement.path.refs[index], request.dialect.read(request.item(index)))
    item = resolved(reference, live.database, live.id, live.tree)
    return item is reference or call_id in map(asked_id, item.message.parts)


def _call(placement: Placement, call_id: str) -> str:
    index = _first_with(placement.request, call_id)
    message = placement.request.dialect.read(placement.request.item(index))
    if index >= len(placement.path) or call_id not in map(asked_id, message.parts):
        return f"your call {defuse(call_id)}"
    return f"your {defuse(_tool(message, call_id))}call in {ref_name(placement.path.places[index])}"


def _first_with(request: Request, text: str) -> int:
    offset = request.body.find(b'"%s"' % encode(text), request.start)
    return min(bisect_right(request.ends, offset - request.start), len(request) - 1)


def _tool(message: Message, call_id: str) -> str:
    return "".join(f"{call.name} " for call in message.calls if call.id == call_id)
