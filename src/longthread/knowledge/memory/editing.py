"""Changing a memory that exists. Each function takes the memory as its caller saw it."""

from pathlib import Path

from msgspec.structs import replace

from longthread.errors import UserError
from longthread.knowledge.code.working_tree import WorkingTree
from longthread.knowledge.memory.anchors import NO_CODE, AnchorFinder, joined, renewed, vouched_before
from longthread.knowledge.memory.changes import commit
from longthread.knowledge.memory.draft import Draft
from longthread.knowledge.memory.report import changes_in_full
from longthread.knowledge.memory.shown import last_shown, note_shown
from longthread.knowledge.memory.standing import Standing, is_lost, standings
from longthread.knowledge.memory.wording import clean
from longthread.store.database import Database
from longthread.store.memories import Anchor, Cause, Memory, Status
from longthread.store.projects import Checkout


class ChangedSinceShown(UserError):
    def __init__(self, standing: Standing) -> None:
        super().__init__(
            f"Memory {standing.memory.id} is not confirmed: its code has changed again since it was shown. "
            f"If it still holds, confirm it once more.\n{changes_in_full(standing)}"
        )
        self.standing = standing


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


def confirm(database: Database, checkout: Checkout, memory: Memory, cause: Cause, stamp: str = "") -> Memory:
    """Record that a memory is true of the code as it is now. With a `stamp`, that must be the code that was shown."""
    if stamp and (now := standings(checkout, [memory])[0]).doubts and now.stamp != stamp:
        raise ChangedSinceShown(now)
    return edit(database, checkout, memory, Draft(memory.text), replace(cause, reason=cause.reason or "confirmed"))


def confirm_as_shown(database: Database, checkout: Checkout, memory: Memory, cause: Cause, reader: str) -> str:
    """Returns the changes that it vouches for, if the reader has not been shown any. A refusal shows the new ones."""
    (now,) = standings(checkout, [memory])
    stamp = last_shown(database, checkout, reader, now)
    try:
        confirm(database, checkout, memory, cause, stamp or now.stamp)
    except ChangedSinceShown as refusal:
        note_shown(database, checkout, reader, [refusal.standing])
        raise
    return "" if stamp else changes_in_full(now)


def set_status(database: Database, memory: Memory, status: Status, cause: Cause) -> Memory:
    with database.write() as connection:
        return commit(connection, replace(memory, status=status), cause)


def _anchors_now(checkout: Checkout, memory: Memory, text: str, files: tuple[str, ...]) -> tuple[Anchor, ...]:
    tree = WorkingTree(Path(checkout.path))
    if is_lost(tree, memory) and (memory.anchors or files):
        raise UserError(
            f"The project's folder {tree.directory} has moved or is missing, so memory {memory.id} is left as it is. "
            "Run `longthread memory` in the folder where the project is now."
        )
    old = renewed(tree, memory.anchors, text)
    found = AnchorFinder(tree, [text]).find(text, files, nearby={anchor.path for anchor in old})
    if files:
        return found
    # An anchor that was given by hand stays. One that came from the old words goes with them.
    kept = [anchor for anchor in old if _name(anchor) in text or _name(anchor) not in memory.text]
    anchors = joined(found, (anchor for anchor in kept if anchor.basis != "absent" or text == memory.text))
    return vouched_before(anchors, memory.anchors) if text == memory.text else anchors


def _name(anchor: Anchor) -> str:
    if anchor.basis == "name":
        return anchor.names[0]
    return anchor.symbol.rpartition(".")[2] or anchor.path.rstrip("/").rpartition("/")[2]
