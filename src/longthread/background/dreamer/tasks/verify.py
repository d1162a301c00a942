"""Rechecking the memories whose code has changed on the default branch."""

from longthread.background.dreamer.task import Item
from longthread.background.dreamer.tasks.rechecking import Case, Rechecking
from longthread.git import digest


class Verify(Rechecking):
    def items(self) -> list[Item[Case]]:
        changed = (case for case in self.cases() if any(drift.fate == "landed" for drift in case.drifts))
        return self.fresh(Item(str(case.memory.id), case, _stamp(case), case.memory.text) for case in changed)


def _stamp(case: Case) -> str:
    return digest(repr([case.memory.fingerprint, *((drift.anchor.digest, drift.after) for drift in case.drifts)]))
