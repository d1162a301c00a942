"""Rechecking the memories whose code has changed on the default branch."""

from collections.abc import Sequence

from msgspec.structs import replace

from longthread.background.dreamer.drift import Drift
from longthread.background.dreamer.task import Item
from longthread.background.dreamer.tasks.rechecking import Case, Rechecking
from longthread.git import digest
from longthread.knowledge.code.index import Index
from longthread.knowledge.memory.anchors import anchor_at, joined
from longthread.store.memories import Anchor


class Verify(Rechecking):
    def items(self) -> list[Item[Case]]:
        changed = (case for case in self.cases() if any(drift.fate == "landed" for drift in case.drifts))
        return self.fresh(Item(str(case.memory.id), case, _stamp(case), case.memory.text) for case in changed)

    def settle(self, items: Sequence[Item[Case]]) -> None:
        """A definition that has only moved to another file needs no model."""
        gone = [drift for item in items for drift in item.subject.drifts if drift.after is None]
        index = Index(self.tree, (drift.anchor.symbol for drift in gone))
        for memory, drifts in (item.subject for item in items):
            moved = [anchor for drift in drifts if (anchor := self._moved(index, drift))]
            if len(moved) == len(drifts):
                stayed = set(memory.anchors) - {drift.anchor for drift in drifts}
                self.decide_by_code(replace(memory, anchors=joined(moved, stayed)), "its code moved, and is unchanged")

    def _moved(self, index: Index, drift: Drift) -> Anchor | None:
        if drift.after is not None or not drift.anchor.symbol:
            return None
        anchors = (anchor_at(self.tree, place) for place in index.definitions(drift.anchor.symbol))
        same = [anchor for anchor in anchors if anchor and anchor.digest == drift.anchor.digest]
        return same[0] if len(same) == 1 else None


def _stamp(case: Case) -> str:
    return digest(repr([case.memory.fingerprint, *((drift.anchor.digest, drift.after) for drift in case.drifts)]))
