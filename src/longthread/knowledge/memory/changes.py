"""The one way in which a memory changes, and the way back."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace
from sqlalchemy import Connection

from longthread.errors import UserError
from longthread.knowledge.memory.wording import clean, fingerprint
from longthread.redaction import redact
from longthread.store import memories
from longthread.store.database import Database
from longthread.store.memories import CATEGORIES, IMPORTANCES, Cause, Change, Memory
from longthread.store.packing import storable
from longthread.store.projects import Checkout

USER, IMPORT = "user", "import"  # the authors that a person stands behind

_CONTENT = ("project_id", "text", "category", "importance", "pinned", "shareable", "status", "independent", "anchors")


class Undone(NamedTuple):
    undone: list[Change]
    kept: list[Change]  # a later change stands in the way


def commit(connection: Connection, wanted: Memory, cause: Cause) -> Memory:
    """Check, redact and store a new memory or a changed copy of one, and record who did it and why.

    The copy carries the version that its author saw; if that is no longer the stored one, `ChangedMeanwhile` is raised.
    Several commits in one `Database.write()` stand or fall together.
    """
    memories.hold(connection, wanted.project_id)
    stored = memories.find_memory(connection, wanted.id)
    # A category that only another version knows may stay.
    check_labels(None if stored and stored.category == wanted.category else wanted.category, wanted.importance)
    text = clean(wanted.text)
    wanted = replace(wanted, text=text, fingerprint=fingerprint(text))
    if wanted.project_id is None:  # it is shown in every project, so no one project's code can speak for it
        wanted = replace(wanted, anchors=())
    if wanted.anchors:
        wanted = replace(wanted, independent=False)
    _check_twins(connection, wanted, stored, cause)
    return memories.write(connection, wanted, replace(cause, reason=redact(cause.reason)))


def check_labels(category: str | None, importance: int | None) -> None:
    if category is not None and category not in CATEGORIES:
        raise UserError(f"{category[:40]!r} is not a category. Choose from {', '.join(CATEGORIES)}.")
    if importance is not None and importance not in IMPORTANCES:
        raise UserError(f"Importance runs from {IMPORTANCES[0]} to {IMPORTANCES[-1]}, the highest; got {importance}.")


def get_memory(database: Database, checkout: Checkout, memory_id: int) -> Memory:
    """A memory of any status, if the checkout may see it."""
    with database.read() as connection:
        memory = memories.find_memory(connection, memory_id)
    if memory is None or not memory.text or not _sees(checkout, memory):
        raise UserError(f"This project has no memory {memory_id}. List the memories to see their ids.")
    return memory


def history(database: Database, checkout: Checkout, **wanted: int | str) -> list[Change]:
    """Oldest first, chosen by `id`, `memory_id` or `run`."""
    wanted = {name: storable(value) if isinstance(value, str) else value for name, value in wanted.items()}
    with database.read() as connection:
        return [change for change in memories.list_changes(connection, **wanted) if _sees(checkout, change.after)]


def to_undo(database: Database, checkout: Checkout, target: str) -> list[Change]:
    """What is still in force of a run, of one change (`c34`), or the latest such change of a memory (`12`)."""
    changes, latest = history(database, checkout, run=target), False
    if not changes and (number := re.fullmatch(r"(c?)([0-9]{1,9})", target)):
        latest = not number[1]
        changes = history(database, checkout, **{"memory_id" if latest else "id": int(number[2])})
    if not changes:
        raise UserError(f"This project has no memory, change or run {target[:40]!r}. `memory show ID` lists changes.")
    with database.read() as connection:
        undone = memories.undone_changes(connection)
    changes = [each for each in changes if each.id not in undone and not (latest and each.cause.undoes)]
    if not changes:
        raise UserError(f"{target[:40]!r} has been undone already.")
    return changes[-1:] if latest else changes


def undo(database: Database, changes: Sequence[Change], author: str = USER) -> Undone:
    """Take changes back, newest first.

    One stays if what it set has been changed again. Other later changes stay too.
    """
    result = Undone([], [])
    with database.write() as connection:
        for change in sorted(changes, key=lambda change: -change.id):
            memories.hold(connection, change.after.project_id)
            current = memories.find_memory(connection, change.after.id)
            taken_back = current and _take_back(connection, change, current, author)
            (result.undone if taken_back else result.kept).append(change)
    return result


def changed_fields(before: Memory, after: Memory) -> list[str]:
    return [name for name in (*_CONTENT, "sources") if getattr(before, name) != getattr(after, name)]


def _take_back(connection: Connection, change: Change, current: Memory, author: str) -> bool:
    before = change.before or replace(change.after, status="deleted")
    fields = changed_fields(before, change.after)
    guarded = {"text", *fields} if change.before else {"text", "status", "pinned"}
    if guarded.intersection(changed_fields(change.after, current)):
        return False
    wanted = replace(current, **{name: getattr(before, name) for name in fields})
    try:
        commit(connection, wanted, Cause(author, f"undo of c{change.id}", undoes=change.id))
    except UserError:  # another memory has come to say the same
        return False
    return True


def _check_twins(connection: Connection, wanted: Memory, stored: Memory | None, cause: Cause) -> None:
    if stored and stored.version != wanted.version:
        raise memories.ChangedMeanwhile(wanted.id)
    unmoved = stored and all(getattr(stored, name) == getattr(wanted, name) for name in ("fingerprint", "status"))
    if wanted.status == "deleted" or unmoved:
        return
    twins = memories.find_duplicates(connection, wanted.project_id, wanted.fingerprint)
    deleted = any(memory and memory.status == "deleted" for memory in (stored, *twins))
    if deleted and cause.author not in (USER, IMPORT):
        raise UserError("That memory was deleted. Only the user can bring it back.")
    for twin in twins:
        if twin.id != wanted.id and twin.status == wanted.status == "active":
            raise UserError(f"Memory {twin.id} already says that. Keep one of the two, and archive the other.")


def _sees(checkout: Checkout, memory: Memory) -> bool:
    return memory.project_id in (None, checkout.project_id)
