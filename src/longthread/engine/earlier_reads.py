"""Following an agent's "file unchanged, see your earlier read" to that read, which a fold may have removed."""

from collections.abc import Iterator
from itertools import islice

from longthread.core.dialects.stored import entry_of
from longthread.core.folding.fold import Fold
from longthread.core.messages import Call, Entry, Result
from longthread.core.refs import ref_name
from longthread.core.text import defuse, one_line, shorten
from longthread.core.tool_calls.files import path_of, read_failed
from longthread.core.tool_calls.notices import refers_to_earlier_read
from longthread.engine.session import LiveSession
from longthread.store import journal

_FARTHEST = 2_000  # messages
_BATCH = 100
_NOT_FOUND = "[longthread: the earlier read may have been folded. If you cannot see it, read the file with the shell.]"


def point_to_earlier_reads(live: LiveSession, newest: Entry, tokens: int) -> Iterator[str]:
    """For each such result, the earlier read's ref. If that read has left the view, its text too, within `tokens`."""
    stubs = {result.id for result in newest.message.results if refers_to_earlier_read(result)}
    if not stubs:
        return
    fold, found = live.fold_for(newest.ref).fold, list(_earlier_reads(live, newest.ref, stubs))
    for call, ref, result in found:
        opening = f"[longthread: the earlier read of {defuse(one_line(path_of(call.args), 500))} is {ref_name(ref)}"
        if _is_in_view(fold, ref, result):
            yield f"{opening}]"
        else:
            text = defuse(shorten(result.text, tokens // len(found), ref))
            yield f"{opening}. It was folded, so here it is again.]\n{text}"
    if len(found) < len(stubs) and fold.through:
        yield _NOT_FOUND


def _is_in_view(fold: Fold, ref: int, result: Result) -> bool:
    return ref > fold.through and not (ref in fold.trims and result.id in fold.trims[ref].results)


def _earlier_reads(live: LiveSession, head: int, stubs: set[str]) -> Iterator[tuple[Call, int, Result]]:
    """Going backwards, a result comes before its call."""
    wanted: list[Call] = []
    unseen = set(stubs)
    results: dict[str, tuple[int, Result]] = {}
    for ref, message in _backwards(live, head):
        results |= {result.id: (ref, result) for result in message.results}
        for call in message.calls:
            at, result = results.pop(call.id, (0, None))
            if call.id in unseen:
                unseen.remove(call.id)
                wanted.append(call)
            elif result and not (result.failed or read_failed(result.text) or refers_to_earlier_read(result)):
                yield from ((each, at, result) for each in wanted if _is_same_read(each, call))
                wanted = [each for each in wanted if not _is_same_read(each, call)]
        if not (wanted or unseen):
            return


def _is_same_read(first: Call, second: Call) -> bool:
    def asked(call: Call) -> tuple[object, ...]:
        return call.name, path_of(call.args), call.args.get("offset") or 1, call.args.get("limit")

    return asked(first) == asked(second)


def _backwards(live: LiveSession, head: int) -> Iterator[Entry]:
    refs = islice(live.tree.lineage(head), _FARTHEST)
    while batch := sorted(islice(refs, _BATCH)):
        yield from map(entry_of, reversed(list(journal.read(live.database, live.id, batch))))
