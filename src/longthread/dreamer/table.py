"""The tasks, each with its default schedule. Those that are due together run in this order."""

from typing import Any, NamedTuple

from longthread.dreamer.task import Task
from longthread.dreamer.tasks.classify_memories import ClassifyMemories
from longthread.dreamer.tasks.map_memories import MapMemories
from longthread.dreamer.tasks.verify import Verify
from longthread.dreamer.tasks.verify_broad import VerifyBroad
from longthread.errors import UserError


class Entry(NamedTuple):
    kind: type[Task[Any]]
    schedule: str


TASKS = {
    "map-memories": Entry(MapMemories, "0 2 * * *"),
    "verify": Entry(Verify, "30 2 * * *"),
    "verify-broad": Entry(VerifyBroad, "0 3 * * *"),
    "classify-memories": Entry(ClassifyMemories, "30 3 * * *"),
}


def entry_of(name: str) -> Entry:
    if name not in TASKS:
        raise UserError(f"There is no task {name[:40]!r}. Choose from {', '.join(TASKS)}.")
    return TASKS[name]
