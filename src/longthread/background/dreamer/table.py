"""The tasks, each with its default schedule. Those that are due together run in this order."""

from typing import Any, NamedTuple

from longthread.background.dreamer.task import Task
from longthread.background.dreamer.tasks.classify_memories import ClassifyMemories
from longthread.background.dreamer.tasks.curate import Curate
from longthread.background.dreamer.tasks.evaluate_smart_notes import EvaluateSmartNotes
from longthread.background.dreamer.tasks.maintain_docs import MaintainDocs
from longthread.background.dreamer.tasks.map_memories import MapMemories
from longthread.background.dreamer.tasks.promote_primers import PromotePrimers
from longthread.background.dreamer.tasks.refresh_primers import RefreshPrimers
from longthread.background.dreamer.tasks.retrospective import Retrospective
from longthread.background.dreamer.tasks.review_user_memories import ReviewUserMemories
from longthread.background.dreamer.tasks.verify import Verify
from longthread.background.dreamer.tasks.verify_broad import VerifyBroad
from longthread.errors import UserError


class Entry(NamedTuple):
    kind: type[Task[Any]]
    schedule: str


TASKS = {
    "map-memories": Entry(MapMemories, "0 2 * * *"),
    "verify": Entry(Verify, "30 2 * * *"),
    "verify-broad": Entry(VerifyBroad, "0 3 * * *"),
    "classify-memories": Entry(ClassifyMemories, "30 3 * * *"),
    "curate": Entry(Curate, "0 4 * * *"),
    "retrospective": Entry(Retrospective, "15 4 * * *"),
    "maintain-docs": Entry(MaintainDocs, "30 4 * * *"),
    "evaluate-smart-notes": Entry(EvaluateSmartNotes, "0 5 * * *"),
    "review-user-memories": Entry(ReviewUserMemories, "15 5 * * 0"),
    "promote-primers": Entry(PromotePrimers, "30 5 * * *"),
    "refresh-primers": Entry(RefreshPrimers, "45 5 * * *"),
}


def entry_of(name: str) -> Entry:
    if name not in TASKS:
        raise UserError(f"There is no task {name[:40]!r}. Choose from {', '.join(TASKS)}.")
    return TASKS[name]
