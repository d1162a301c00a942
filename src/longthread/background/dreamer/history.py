"""Seeing what a run changed, and taking it back."""

from typing import NamedTuple

from longthread.background.dreamer.dream import lease
from longthread.background.dreamer.table import entry_of
from longthread.config.home import Home
from longthread.errors import UserError
from longthread.knowledge.memory import changes
from longthread.knowledge.memory.report import change_line
from longthread.store import dreams, memories
from longthread.store.database import Database
from longthread.store.dreams import OtherChange
from longthread.store.memories import Change
from longthread.store.packing import storable
from longthread.store.projects import Checkout


class Line(NamedTuple):
    what: str
    undone: bool


def changes_of(database: Database, checkout: Checkout, run: str) -> list[Line]:
    of_memories, others = find_changes(database, checkout, run)
    with database.read() as connection:
        undone = memories.undone_changes(connection)
    return [
        *(Line(f"memory {each.after.id}: {change_line(each)}", each.id in undone) for each in of_memories),
        *(Line(f"d{each.id}: {each.what} ({each.reason})", each.undone) for each in others),
    ]


def undo_run(home: Home, database: Database, checkout: Checkout, run: str) -> list[Line]:
    """All its changes as they stand afterwards. One is kept if what it set has been changed again."""
    with lease(home, checkout.project_id):
        of_memories, others = find_changes(database, checkout, run)
        for change in reversed(others):
            task = entry_of(change.task).kind(change.task, home, database, checkout, run)
            with database.write() as connection:
                if not change.undone and task.undo(connection, change.way_back):
                    dreams.mark_undone(connection, change)
        with database.read() as connection:
            undone = memories.undone_changes(connection)
        changes.undo(database, [each for each in of_memories if each.id not in undone])
    return changes_of(database, checkout, run)


def find_changes(database: Database, checkout: Checkout, run: str) -> tuple[list[Change], list[OtherChange]]:
    """Of a run, or the one change that `d12` names."""
    found = (
        changes.history(database, checkout, run=run),
        dreams.changes_of(database, checkout.project_id, storable(run)),
    )
    if not any(found):
        raise UserError(f"No run {run[:60]!r} has changed this project. `longthread dream` names the latest runs.")
    return found
