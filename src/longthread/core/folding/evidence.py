"""The file text and command output that a fold keeps in view.

Text that may be stale goes first. Of the rest, a passage stays if it is likely enough to be needed. So a fold in the
middle of a change keeps much, and one after the work has moved on keeps little.
"""

import posixpath
from collections.abc import Iterable, Iterator, Sequence, Set

from msgspec.structs import replace

from longthread.core.actions import Change, Copy, Doubt, Enter, FileAction, Read, Write, mark_of
from longthread.core.folding.budget import Budget
from longthread.core.folding.heat import ALWAYS, Heat
from longthread.core.folding.known_file import UNPLACED, Excerpt, KnownFile
from longthread.core.folding.outputs import SCRAP, Output
from longthread.core.folding.paths import list_paths, locate, seen_from
from longthread.core.folding.relevance import Passage, joined, names_in, rank
from longthread.core.folding.tail import Tail
from longthread.core.folding.witness import Witness, confirmed, differs, has_moved
from longthread.core.folding.working_set import WorkingSet
from longthread.core.messages import plain_text
from longthread.core.refs import ref_name
from longthread.core.text import count_tokens, defuse, one_line
from longthread.core.tool_calls.notices import outside_changes

_PREFACE = (
    "Files as you last saw or left them, and output as it was printed then. Commands and the messages after this "
    "record may have changed them. Only the passages named in brackets are kept: read a file again, or expand a ref, "
    "before you rely on any other part."
)
_FRAME_TOKENS, _LABEL_TOKENS = 22, 6  # of a source; of a passage, on average
_ALWAYS_FILLED = 1_500  # tokens
_CARRIED = 3  # times the budget
_RECENT_REPLIES = 100
_LEAST_FIND = 0.02  # a file's weight in searches, times its freshness

Item = KnownFile | Output


def keep_evidence(
    known: WorkingSet, tail: Tail, room: int, directory: str, witness: Witness | None, head: Sequence[str]
) -> list[str]:
    """The text for the view, in at most `room` tokens. `known` loses what is stale, and what is of least use."""
    budget, now = tail.budget, known.copy()
    for step in tail.steps:
        now.absorb(step, directory)
    if witness:
        _check(known, now, witness)
    usable, heat = _not_outdated_by(tail, known, now, directory), Heat(now, budget, directory)
    keys = list(usable.files)
    items: list[Item] = [*usable.files.values(), *usable.outputs]
    sources = [*map(heat.of_file, keys, usable.files.values()), *map(heat.of_output, usable.outputs)]
    in_tail = [plain_text(step.message) for step in tail.steps if step.ref not in tail.trims]
    in_view = names_in("\n".join([*head, *in_tail]))
    ranked = list(rank(sources, heat.of_names(), in_view))

    left = room - count_tokens(_PREFACE) - budget.file_lists
    likely = list(_worth_showing(ranked, budget))
    most = max(budget.files - max(tail.tokens() - budget.tail, 0), budget.files // 2)  # a long tail is evidence too
    chosen = _take(items, likely, min(left, most), spare=left - most)
    texts = list(map(_render, chosen.values()))
    in_view = in_view.union(*(passage.names for _, passage in likely if passage.source in chosen))
    lists = _file_lists(known, heat, {key for at, key in enumerate(keys) if at in chosen}, in_view)

    # More is carried on than is shown, because the work may turn back to it. The tables drop their oldest first.
    carried = _take(items, ranked, _CARRIED * budget.files, spare=budget.room)
    order = sorted(carried, key=lambda at: sources[at].heat == ALWAYS)
    known.files = {keys[at]: item for at in order if isinstance(item := carried[at], KnownFile)}
    known.outputs = [item for at in order if isinstance(item := carried[at], Output)]
    return [*([_PREFACE] if texts else []), *texts, *(lists if left > 0 else [])]


def _file_lists(known: WorkingSet, heat: Heat, shown: Set[str], names_in_view: Set[str]) -> Iterator[str]:
    """Says which files the agent has seen and the view lacks."""
    now, tokens = heat.now, heat.budget.file_lists
    stale = {key: ref for key, ref in now.stale.items() if heat.replies_since(ref) <= _RECENT_REPLIES}
    read = {
        key: ref
        for key, ref in known.read.items()
        if ref == now.read.get(key) and heat.replies_since(ref) <= _RECENT_REPLIES
        if not (key in shown or key in stale or key in known.changed)
    }
    finds = sorted((weight * heat.freshness(ref), key, ref) for key, (ref, weight) in known.found.items())
    found = {
        key: ref
        for weight, key, ref in finds
        if weight > _LEAST_FIND and not (key in now.read or posixpath.basename(key) in names_in_view)
    }
    lines = []
    for heading, refs, share in (
        ("Changed since you saw them, or may have. Read them again before you edit them:", stale, tokens // 4),
        ("You read these too:", read, tokens // 4),
        ("Searches and listings named these, among others:", found, tokens // 2),
    ):
        lines += [heading, list_paths(refs, share, heat.directory)] if refs else []
    if lines:
        yield "\n".join(["<longthread-not-shown>", *lines, "</longthread-not-shown>"])


def _check(known: WorkingSet, now: WorkingSet, witness: Witness) -> None:
    """The disk has the changes of the tail too, so it is compared with `now`."""
    for key, file in list(now.files.items()):
        if differs(file, witness):
            known.doubt(key)
            now.doubt(key)
        elif key in known.files and has_moved(file, witness):
            known.files[key].drifted = True
    known.outputs = [output for each in known.outputs if (output := confirmed(each, witness)).excerpts]


def _not_outdated_by(tail: Tail, known: WorkingSet, now: WorkingSet, directory: str) -> WorkingSet:
    """The model can follow an edit in the tail, but no other change. It needs no file that the tail repeats."""
    shown = known.copy()
    shown.files = {key: _without_scraps(file) for key, file in shown.files.items() if key not in now.stale}
    for action in _file_actions(tail):
        path = seen_from(shown.folder, action.path)
        if isinstance(action, Enter):
            shown.folder = path
        elif isinstance(action, Write | Change | Doubt | Copy):
            shown.doubt(locate(path, directory), mark_of(action))
        elif isinstance(action, Read) and action.whole:
            shown.files.pop(locate(path, directory), None)
    return shown


def _without_scraps(file: KnownFile) -> KnownFile:
    """Edits that we could not place leave a line or two between them."""
    kept = [each for each in file.excerpts if each.start == UNPLACED or len(each.text) >= SCRAP]
    return replace(file, excerpts=kept) if file.drifted and kept else file


def _file_actions(tail: Tail) -> Iterator[FileAction]:
    for step in tail.steps:
        trimmed = tail.trims[step.ref].results if step.ref in tail.trims else {}
        for call_id, actions in step.actions.items():
            for action in actions:
                if isinstance(action, FileAction) and not (call_id in trimmed and isinstance(action, Read)):
                    yield action
        yield from outside_changes(step.message)


def _worth_showing(ranked: Iterable[tuple[float, Passage]], budget: Budget) -> Iterator[tuple[float, Passage]]:
    """The first few passages cost little beside the rest of a view, so any that may be of use will do."""
    tokens = 0
    for worth, passage in ranked:
        if worth < budget.least_worth and (tokens > _ALWAYS_FILLED or not worth):
            return
        tokens += passage.tokens
        yield worth, passage


def _take(items: Sequence[Item], ranked: Iterable[tuple[float, Passage]], tokens: int, spare: int) -> dict[int, Item]:
    """Items by their position, cut down to the passages that fit. What the user asked for may take `spare` as well."""
    taken: dict[int, list[Passage]] = {}
    for worth, passage in ranked:
        size = passage.tokens + _LABEL_TOKENS
        if passage.source not in taken:
            item = items[passage.source]
            size += _FRAME_TOKENS + count_tokens(item.path if isinstance(item, KnownFile) else item.call)
        if worth >= ALWAYS / 2 and size <= spare:
            spare -= size
        elif size <= tokens:
            tokens -= size
        else:
            continue
        taken.setdefault(passage.source, []).append(passage)
    return {at: _cut(items[at], joined(items[at].excerpts, taken[at])) for at in sorted(taken)}


def _cut(item: Item, excerpts: list[Excerpt]) -> Item:
    return replace(item, excerpts=excerpts, whole=item.whole and excerpts == item.excerpts)


def _render(item: Item) -> str:
    if isinstance(item, KnownFile):
        tag, lines = "file", [f'<longthread-file path="{defuse(one_line(item.path, 500))}">']
    else:
        tag, lines = "output", [f'<longthread-output ref="{ref_name(item.ref)}">', f"[of: {defuse(item.call)}]"]
    for excerpt in item.excerpts:
        lines += [f"[{_place(item, excerpt)}]", defuse(excerpt.text)]
    return "\n".join([*lines, f"</longthread-{tag}>"])


def _place(item: Item, excerpt: Excerpt) -> str:
    lines = f"lines {excerpt.start}-{excerpt.end - 1}"
    if isinstance(item, Output):
        return "all of it" if item.whole else f"its {lines}"
    where = (
        "the whole file"
        if item.whole
        else "an excerpt"
        if excerpt.start == UNPLACED
        else "about " * item.drifted + lines
    )
    return f"{where}, {ref_name(excerpt.ref)}"
