"""Changing a memory that exists. Each function takes the memory as its caller saw it."""

from pathlib import Path

from msgspec.structs import replace

from longthread.errors import UserError
from longthread.knowledge.code.working_tree import WorkingTree
from longthread.knowledge.memory.anchors import NO_CODE, AnchorFinder, joined, renewed
from longthread.knowledge.memory.changes import commit
from longthread.knowledge.memory.draft import Draft
from longthread.knowledge.memory.wording import clean
from longthread.store import memories
from longthread.store.database import Database
from longthread.store.memories import Anchor, Cause, Memory, Status
from longthread.store.projects import Checkout


def edit(database: Database, checkout: Checkout, memory: Memory, draft: Draft, cause: Cause) -> Memory:
    """Giving a text or files vouches for the memory, so it is anchored to the code as it is now."""
    if memory.status == "deleted":
        raise UserError(f"Memory {memory.id} is deleted. The user can restore it first.")
    wanted = replace(memory, text=clean(draft.text or memory.text), **draft.settings(checkout))
    wanted = replace(wanted, sources=tuple(dict.fromkeys(memory.sources + draft.sources)))
    if wanted.scope == "user" and draft.files:
        raise UserError("A memory of the user's holds in every project, so it cannot rest on a file.")
    if wanted.scope == "project" and (draft.text or draft.files or memory.scope == "user"):
        if not database.sees_code and (draft.files or memory.anchors):
            raise UserError(NO_CODE)
        anchors = _anchors_now(checkout, memory, wanted.text, draft.files) if database.sees_code else ()
        wanted = replace(wanted, anchors=anchors, independent=memory.independent and wanted.text == memory.text)
    with database.write() as connection:
        return commit(connection, wanted, cause)


def confirm(database: Database, checkout: Checkout, memory: Memory, cause: Cause) -> Memory:
    """It is still true of the code as it is now."""
    return edit(database, checkout, memory, Draft(memory.text), replace(cause, reason=cause.reason or "confirmed"))


def set_status(database: Database, memory: Memory, status: Status, cause: Cause) -> Memory:
    with database.write() as connection:
        return commit(connection, replace(memory, status=status), cause)


def purge(database: Database, memory: Memory, cause: Cause) -> None:
    """Delete it beyond undoing."""
    with database.write() as connection:
        memories.erase(connection, memory, cause)


def _anchors_now(checkout: Checkout, memory: Memory, text: str, files: tuple[str, ...]) -> tuple[Anchor, ...]:
    tree = WorkingTree(Path(checkout.path))
    old = renewed(tree, memory.anchors)
    found = AnchorFinder(tree, [text]).find(text, files, nearby={anchor.path for anchor in old})
    if files:
        return found
    # An anchor that was given by hand stays. One that came from the old words goes with them.
    return joined(found, (anchor for anchor in old if _name(anchor) in text or _name(anchor) not in memory.text))


def _name(anchor: Anchor) -> str:
    return anchor.symbol.rpartition(".")[2] or anchor.path.rpartition("/")[2]
