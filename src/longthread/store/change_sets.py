"""The runs that have changed a project, whether or not they used a model."""

from typing import NamedTuple

from sqlalchemy import func, or_, select

from longthread.store.database import Database
from longthread.store.memories import Memory
from longthread.store.packing import unpack_value
from longthread.store.schema.dreams import dream_changes
from longthread.store.schema.memory import memories, memory_changes


class ChangeSet(NamedTuple):
    run: str
    changes: int
    time: float | None  # only changes to memories carry one


def page_of_change_sets(database: Database, project_id: int, offset: int, most: int) -> tuple[list[ChangeSet], int]:
    """Newest first, then those that changed no memory. It also gives how many there are in all."""
    ours, theirs = memory_changes.c, dream_changes.c
    seen = or_(memories.c.project_id == project_id, memories.c.project_id.is_(None))
    of_memories = select(ours.run, func.count(), func.max(ours.id)).join(memories).where(seen, ours.run.is_not(None))
    of_others = select(theirs.run, func.count()).where(theirs.project_id == project_id)
    with database.read() as connection:
        rows = connection.execute(of_memories.group_by(ours.run).order_by(func.max(ours.id).desc())).all()
        counts, latest = {run: count for run, count, _ in rows}, {run: last for run, _, last in rows}
        for run, count in connection.execute(of_others.group_by(theirs.run).order_by(func.max(theirs.id).desc())):
            counts[run] = counts.get(run, 0) + count
        page = list(counts)[offset : offset + most]
        states = select(ours.run, ours.after).where(ours.id.in_([latest[run] for run in page if run in latest]))
        times = {run: unpack_value(after, Memory).updated_at for run, after in connection.execute(states)}
    return [ChangeSet(run, counts[run], times.get(run)) for run in page], len(counts)
