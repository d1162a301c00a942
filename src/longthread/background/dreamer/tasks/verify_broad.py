"""Slowly rechecking every memory, the oldest check first. It finds what anchors miss."""

import time

from longthread.background.dreamer.task import Item
from longthread.background.dreamer.tasks.rechecking import Case, Rechecking, excerpt
from longthread.knowledge.memory.anchors import renewed
from longthread.knowledge.memory.report import places
from longthread.store.dreams import marks_of
from longthread.store.memories import OVERVIEW, Memory, list_changes

_PER_RUN = 40
_REST_SECONDS = 30 * 86_400


class VerifyBroad(Rechecking):
    def covers(self, memory: Memory) -> bool:
        return memory.category != OVERVIEW

    def items(self) -> list[Item[Case]]:
        marks = [*self.marks.items(), *marks_of(self.database, self.checkout.project_id, "verify").items()]
        checked_at = {int(key): mark.at for key, mark in sorted(marks, key=lambda m: m[1].at) if not mark.failures}
        # A failure counts as a turn, or a few hard memories would fill every run.
        tried_at = {int(key): mark.at for key, mark in self.marks.items()} | checked_at
        due = [case for case in self.cases() if checked_at.get(case.memory.id, 0) < time.time() - _REST_SECONDS]
        due = [case for case in due if not self._overruled(case.memory)]
        due.sort(key=lambda case: (tried_at.get(case.memory.id, case.memory.created_at), case.memory.id))
        if len(due) > _PER_RUN:
            self.scope += f", the longest unchecked of {len(due):,}"
        return [Item(str(case.memory.id), case, case.memory.fingerprint, case.memory.text) for case in due[:_PER_RUN]]

    def describe(self, item: Item[Case]) -> str:
        memory, drifts = item.subject
        unchanged = renewed(self.tree, (each for each in memory.anchors if each not in {d.anchor for d in drifts}))
        code = (f"{places([anchor])}:\n{excerpt(anchor.text)}" for anchor in unchanged if anchor.text)
        return "\n".join([super().describe(item), *code])

    def _overruled(self, memory: Memory) -> bool:
        """Whether the last word on it is the user's undo of a verdict."""
        with self.database.read() as connection:
            changes = list_changes(connection, memory_id=memory.id)
        verdicts = {change.id for change in changes if change.cause.author.startswith("dreamer:verify")}
        return bool(changes) and changes[-1].cause.undoes in verdicts
