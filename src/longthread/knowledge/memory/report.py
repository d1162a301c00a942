"""Memories and notes in words, for the user and for the agent alike."""

from collections.abc import Iterator, Sequence

from longthread.core.refs import ref_name
from longthread.core.text import one_line
from longthread.knowledge.memory.adding import Added
from longthread.knowledge.memory.changes import changed_fields
from longthread.knowledge.memory.differences import diff_lines, headline, in_brief, place_of
from longthread.knowledge.memory.origins import saved_by
from longthread.knowledge.memory.standing import NO_ANCHOR, OUT_OF_REACH, Standing
from longthread.store.memories import Anchor, Change, Memory
from longthread.store.notes import Note

_DIFF_LINES, _DIFF_WIDTH = 120, 400
_OUTCOMES = {
    "added": "Added memory {id}",
    "merged": "Memory {id} says that already, and stays as it is. Edit it to change it",
    "updated": "Updated memory {id}",
    "restored": "Restored memory {id}",
    "archived": "Not added: memory {id} said that, and was archived. Restore it if it holds again",
    "deleted": "Not added: memory {id} said that, and was deleted. Only the user can bring it back",
    "corrected": "Not added: the user has reworded that as memory {id}",
}


def outcome_line(added: Added) -> str:
    memory = added.memory
    anchored = memory.anchors and added.outcome in ("added", "updated", "restored")
    return _OUTCOMES[added.outcome].format(id=memory.id) + (f", on {places(memory.anchors)}." if anchored else ".")


def places(anchors: Sequence[Anchor]) -> str:
    return ", ".join(map(place_of, anchors))


def labels(standing: Standing) -> str:
    memory = standing.memory
    flags = {"pinned": memory.pinned, "user": memory.scope == "user", memory.status: memory.status != "active"}
    state = [standing.state] * (not standing.unchecked or not memory.anchors) + ["not checked"] * bool(
        standing.unchecked
    )
    return ", ".join([*state, *(flag for flag, holds in flags.items() if holds)])


def caveat(standing: Standing, *, with_changes: bool = True) -> str:
    """What a reader must know before relying on a memory, in one line. Empty if its code bears it out."""
    if standing.unchecked:
        brief = {NO_ANCHOR: "not checked", OUT_OF_REACH: "not checked against your code"}
        return brief.get(standing.unchecked, f"not checked: {standing.unchecked}")
    if not standing.doubts:
        return ""
    first, *others = standing.doubts
    what = [in_brief(first, standing.memory.text) if with_changes else headline(first)]
    what += [one_line("; ".join(map(headline, others)), 160)] if others else []
    return f"DOUBTFUL: {'; '.join(what)}"


def changes_in_full(standing: Standing) -> str:
    """Each anchor that does not hold, with its diff."""
    parts = []
    for doubt in standing.doubts:
        lines = diff_lines(doubt)
        parts.append(f"{headline(doubt)}{':' if lines else '.'}")
        parts += [line if len(line) <= _DIFF_WIDTH else f"{line[:_DIFF_WIDTH]} […]" for line in lines[:_DIFF_LINES]]
        parts += [f"and {len(lines) - _DIFF_LINES:,} more lines"] * (len(lines) > _DIFF_LINES)
    return "\n".join(parts)


def details(standing: Standing) -> list[tuple[str, str]]:
    memory = standing.memory
    rows = {
        "State": labels(standing),
        "Not checked": standing.unchecked,
        "Category": memory.category,
        "Importance": str(memory.importance),
        "Shareable": "yes" if memory.shareable else "no",
        "Files": ", ".join(standing.files),
        "Anchors": places(memory.anchors),
        "Changed since": places(standing.changed),
        "Saved by": saved_by(memory, with_files=True),
        "Sources": ", ".join(f"{source.session} {ref_name(source.ref)}" for source in memory.sources),
    }
    return [(name, value) for name, value in rows.items() if value]


def change_line(change: Change) -> str:
    what = "; ".join(_differences(change.before, change.after)) if change.before else "added"
    what = what or "the agent's own copy changed"
    why = ", ".join(filter(None, (change.cause.reason, change.cause.run and f"run {change.cause.run}")))
    return f"{what} ({why})" if why else what


def note_line(note: Note) -> str:
    if not note.condition:
        return note.text
    return f"{note.text} ({'due, since' if note.due else 'waits until'}: {note.condition})"


def _differences(before: Memory, after: Memory) -> Iterator[str]:
    for name in changed_fields(before, after):
        if name == "text":
            yield f'text was "{before.text}"'
        elif name == "anchors":
            yield f"anchored to {places(after.anchors) or 'nothing'}"
        elif name == "sources":
            yield "sources changed"
        else:
            name = "scope" if name == "project_id" else name
            yield f"{name} {getattr(before, name)} -> {getattr(after, name)}".lower()
