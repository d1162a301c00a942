"""One line of a session's history: all that a caller may draw on."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

from longthread.core.dialects.stored import entry_of
from longthread.core.folding.blocks import Block
from longthread.core.folding.controls import Control, ControlKind
from longthread.core.folding.fold import Fold
from longthread.core.journal.tree import ROOT, Tree
from longthread.core.messages import Entry
from longthread.core.refs import BlockRef, Span, ref_name
from longthread.errors import UserError
from longthread.knowledge.history.fold_index import FoldIndex
from longthread.store import folds, journal
from longthread.store.controls import list_controls
from longthread.store.database import Database
from longthread.store.projects import is_unknown_project
from longthread.store.sessions import Session, get_session


@dataclass(frozen=True)
class Branch:
    database: Database
    session: Session
    head: int

    @classmethod
    def used_last(cls, database: Database, session: Session) -> Self:
        return cls(database, session, session.tip or journal.newest_ref(database, session.id))

    def sibling(self, name: str) -> Session:
        """A session of the same project. Those whose folder is unknown share a project in name only."""
        other = get_session(self.database, name)
        shared = other.project_id == self.session.project_id and not is_unknown_project(self.database, other.project_id)
        if not shared and other.id != self.session.id:
            raise UserError(f"This project has no session {name[:40]!r}.")
        return other

    @cached_property
    def _tree(self) -> Tree:
        return journal.load_tree(self.database, self.session.id)

    @cached_property
    def steps(self) -> list[int]:
        return self._tree.branch(self.head)

    def __contains__(self, ref: int) -> bool:
        return bool(self.within(Span(ref, ref)))

    def within(self, span: Span) -> list[int]:
        return self.steps[bisect_left(self.steps, span.first) : bisect_right(self.steps, span.last)]

    def resolve(self, span: Span) -> list[int]:
        """The steps in a span that someone has typed. There is at least one."""
        if span.first < 1 or span.last > self._tree.newest or not (steps := self.within(span)):
            valid = f"{ref_name(self.steps[0])} to {ref_name(self.head)}" if self.steps else "nowhere yet"
            raise UserError(f"This conversation has no {span}. Its refs run from {valid}, with gaps.")
        return steps

    def has_aside(self, ref: int) -> bool:
        if not 1 <= ref <= self._tree.newest:
            return False
        parent = self._tree.parent(ref)
        return (parent == ROOT or parent in self) and ref in self._tree.children(parent, aside=True)

    def block(self, target: BlockRef) -> Block:
        block = folds.find_block(self.database, self.session.id, target.number)
        if block and block.last in self:
            return block
        shown = ", ".join(f"b{block.number}" for block in self.fold.ledger.blocks)
        known = f"The blocks in view are {shown}" if shown else "Nothing in it has been folded yet"
        raise UserError(f"This conversation has no block {target}. {known}.")

    def entries(self, refs: Sequence[int]) -> Iterator[Entry]:
        return map(entry_of, journal.read(self.database, self.session.id, refs))

    def controls(self, kind: ControlKind) -> list[Control]:
        return [
            control
            for control in list_controls(self.database, self.session.id)
            if control.kind == kind and control.at in self
        ]

    @cached_property
    def fold(self) -> Fold:
        """The one in force."""
        index = FoldIndex(folds.list_folds(self.database, self.session.id))
        number = next(index.reaching(self._tree, self.head), 0)
        return folds.load_fold(self.database, self.session.id, number) if number else Fold()
