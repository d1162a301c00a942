"""Memories and notes in words, for the user and for the agent alike."""

from collections.abc import Iterator, Sequence

from longthread.core.refs import ref_name
from longthread.knowledge.memory.adding import Added
from longthread.knowledge.memory.changes import changed_fields
from longthread.knowledge.memory.standing import Standing
from longthread.store.memories import Anchor, Change, Memory
from longthread.store.notes import Note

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
    return ", ".join(f"{anchor.path}::{anchor.symbol}" if anchor.symbol else anchor.path for anchor in anchors)


def labels(standing: Standing) -> str:
    memory = standing.memory
    flags = {"pinned": memory.pinned, "user": memory.scope == "user", memory.status: memory.status != "active"}
    return ", ".join([standing.state, *(flag for flag, holds in flags.items() if holds)])


def details(standing: Standing) -> list[tuple[str, str]]:
    memory = standing.memory
    rows = {
        "State": labels(standing),
        "Category": memory.category,
        "Importance": str(memory.importance),
        "Shareable": "yes" if memory.shareable else "no",
        "Files": ", ".join(standing.files),
        "Anchors": places(memory.anchors),
        "Changed since": places(standing.changed),
        "Sources": ", ".join(f"{source.session} {ref_name(source.ref)}" for source in memory.sources),
    }
    return [(name, value) for name, value in rows.items() if value]


def change_line(change: Change) -> str:
    what = "; ".join(_differences(change.before, change.after)) if change.before else "added"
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
