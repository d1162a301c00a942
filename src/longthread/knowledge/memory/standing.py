"""What a checkout knows, and how far its code still bears that out. Doubt is worked out each time, never stored."""

from collections.abc import Iterable
from pathlib import Path
from typing import Literal, NamedTuple

from longthread.git import digest
from longthread.knowledge.code.working_tree import WorkingTree
from longthread.store.database import Database
from longthread.store.memories import Anchor, Memory, list_memories
from longthread.store.projects import Checkout

State = Literal["unmapped", "anchored", "independent", "doubtful"]


class Standing(NamedTuple):
    memory: Memory
    state: State
    files: list[str]  # under the names they have now
    changed: list[Anchor]
    is_checked: bool = True  # false where the code is out of reach


def active_memories(database: Database, checkout: Checkout, limit: int | None = None) -> list[Memory]:
    """The project's and the user's: pinned ones first, then by importance, then the newest. It reads no file."""
    return list_memories(database, checkout.project_id, limit=limit)


def standings(checkout: Checkout, memories: Iterable[Memory], patience: float = 60) -> list[Standing]:
    """Only a changed file is parsed, and git runs only for a missing one: for `patience` seconds in all."""
    if not checkout.path:
        return list(map(_unchecked, memories))
    tree = WorkingTree(Path(checkout.path), patience)
    return [standing(tree, memory) for memory in memories]


def standing(tree: WorkingTree, memory: Memory) -> Standing:
    if not memory.anchors:
        return _unchecked(memory)
    places = [(anchor, tree.follow(anchor.path, anchor.commit)) for anchor in memory.anchors]
    changed = [anchor for anchor, path in places if not (path and _holds(tree, anchor, path))]
    files = sorted({path or anchor.path for anchor, path in places})
    return Standing(memory, "doubtful" if changed else "anchored", files, changed)


def anchored_text(tree: WorkingTree, path: str, symbol: str) -> str | None:
    """What an anchor at this place rests on now."""
    return tree.symbols(path).get(symbol) if symbol else tree.read(path)


def _unchecked(memory: Memory) -> Standing:
    """With no code at hand, as on a team's server."""
    if memory.anchors:
        return Standing(memory, "anchored", sorted({anchor.path for anchor in memory.anchors}), [], False)
    return Standing(memory, "independent" if memory.independent or memory.scope == "user" else "unmapped", [], [])


def _holds(tree: WorkingTree, anchor: Anchor, path: str) -> bool:
    if tree.digest(path) == anchor.file_digest:
        return True
    text = anchored_text(tree, path, anchor.symbol)
    return text is not None and digest(text) == anchor.digest
