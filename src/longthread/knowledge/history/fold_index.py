"""Which of a session's folds reach which branch."""

from collections.abc import Iterable, Iterator

from longthread.core.journal.tree import Tree
from longthread.store.folds import FoldRecord


class FoldIndex:
    def __init__(self, records: Iterable[FoldRecord]) -> None:
        self._made_at: dict[int, list[FoldRecord]] = {}
        self.newest = 0
        self.causes: set[str] = set()
        for record in records:
            self.add(record)

    def add(self, record: FoldRecord) -> None:
        self._made_at.setdefault(record.at, []).append(record)
        self.newest = record.number
        self.causes.add(record.cause)

    def reaching(self, tree: Tree, head: int) -> Iterator[int]:
        """The numbers of the folds that have shaped this branch. The first is the one in force.

        A fold does not reach a branch that was already there: its reasoning was signed for the view that it had.
        """
        child = None
        for step in tree.lineage(head) if self._made_at else ():
            for record in reversed(self._made_at.get(step, ())):
                if child is None or child > record.newest:
                    yield record.number
            child = step
