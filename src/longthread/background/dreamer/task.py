"""What a task is, and how it commits a decision."""

import inspect
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import ClassVar, Generic, TypeVar

from sqlalchemy import Connection

from longthread.background.dreamer.default_branch import CommitTree, landed_tree
from longthread.background.dreamer.report import DreamReport
from longthread.background.llm import Refusal
from longthread.config.home import Home
from longthread.core.text import one_line
from longthread.errors import UserError
from longthread.knowledge.code.working_tree import WorkingTree
from longthread.knowledge.memory.changes import commit
from longthread.redaction import redact
from longthread.store import dreams
from longthread.store.database import Database
from longthread.store.dreams import Mark, OtherChange
from longthread.store.memories import Cause, ChangedMeanwhile, Memory
from longthread.store.packing import storable
from longthread.store.projects import Checkout

Subject = TypeVar("Subject")
_LONGEST_REASON = 1_000


@dataclass(frozen=True)
class Item(Generic[Subject]):
    key: str
    subject: Subject = field(compare=False)
    stamp: str = ""
    title: str = ""  # for the user


@dataclass
class Decision:
    connection: Connection
    _project_id: int
    _task: str
    _run: str
    changes: int = 0

    def change(self, wanted: Memory, reason: str) -> Memory:
        stored = commit(self.connection, wanted, Cause(f"dreamer:{self._task}", _stated(reason), self._run))
        self.changes += stored.version != wanted.version
        return stored

    def record(self, what: str, reason: str, way_back: str = "") -> None:
        change = OtherChange(self._task, storable(redact(what)), _stated(reason), storable(way_back))
        dreams.save_change(self.connection, self._project_id, self._run, change)
        self.changes += 1


class Task(ABC, Generic[Subject]):
    """The package's docstring has the order of the calls."""

    largest_batch: ClassVar[int] = 40
    reads_default_branch: ClassVar[bool] = False  # for a task whose results hold for every checkout
    reads_repository: ClassVar[bool] = True

    def __init__(self, name: str, home: Home, database: Database, checkout: Checkout, run: str) -> None:
        self.name, self.home, self.database, self.checkout, self.run = name, home, database, checkout, run
        self.scope = ""  # such as "category rules"; the count is added
        self.cursor = dreams.task_state(database, checkout.project_id, name).cursor
        self.marks = dreams.marks_of(database, checkout.project_id, name)
        self.open: dict[str, Item[Subject]] = {}  # what may be decided now
        self.decided: set[str] = set()
        self.changes = 0

    @abstractmethod
    def items(self) -> list[Item[Subject]]: ...

    def settle(self, items: Sequence[Item[Subject]]) -> None:
        return

    def next_batch(self, waiting: Sequence[Item[Subject]], size: int) -> Sequence[Item[Subject]]:
        """At most `size`, starting with the first. Its end is cut off if the prompt would be too long."""
        return waiting[:size]

    def preface(self, batch: Sequence[Item[Subject]]) -> str:
        return ""

    @abstractmethod
    def describe(self, item: Item[Subject]) -> str: ...

    @abstractmethod
    def tools(self) -> Sequence[Callable[..., object]]: ...

    def finish(self, result: DreamReport) -> None:
        return

    def undo(self, connection: Connection, way_back: str) -> bool:
        """Take back what `Decision.record` noted. False if a later change stands in the way."""
        return False

    @cached_property
    def landed(self) -> CommitTree | None:
        return landed_tree(Path(self.checkout.path))

    @cached_property
    def tree(self) -> WorkingTree:
        """The files that the model may read."""
        return (self.landed if self.reads_default_branch else None) or WorkingTree(Path(self.checkout.path))

    @property
    def instructions(self) -> str:
        return Path(inspect.getfile(type(self))).with_suffix(".txt").read_text(encoding="utf-8")

    def fresh(self, items: Iterable[Item[Subject]]) -> list[Item[Subject]]:
        """Marks outlast an undo, so what the user took back is not done again."""
        decided = {(key, mark.stamp) for key, mark in self.marks.items() if not mark.failures}
        return [item for item in items if (item.key, item.stamp) not in decided]

    def move_cursor(self, cursor: str) -> None:
        with self.database.write() as connection:
            dreams.update_task(connection, self.checkout.project_id, self.name, cursor=cursor)
        self.cursor = cursor

    def subject(self, key: int | str) -> Subject:
        if item := self.open.get(str(key)):
            return item.subject
        problem = "is decided already" if str(key) in self.decided else "is not in this batch"
        raise Refusal(f"{str(key)[:80]} {problem}. Still open: {', '.join(self.open) or 'nothing'}.")

    @contextmanager
    def decide(self, *keys: int | str) -> Iterator[Decision]:
        for key in keys:
            self.subject(key)
        items, project_id = {self.open[str(key)] for key in keys}, self.checkout.project_id
        try:
            with self.database.write() as connection:
                yield (decision := Decision(connection, project_id, self.name, self.run))
                for item in items:
                    dreams.save_mark(connection, project_id, self.name, item.key, Mark(item.stamp, time.time()))
        except ChangedMeanwhile as fault:
            # With no mark, the next run sees the item as it is now. Of several, the others still need a decision.
            self._close(item for item in items if len(items) == 1 or item.key == str(fault.memory_id))
            raise Refusal(f"Memory {fault.memory_id} was edited meanwhile, and that edit stands. Leave it.") from None
        except UserError as fault:
            raise Refusal(str(fault)) from None
        self.changes += decision.changes
        self._close(items)

    def decide_by_code(self, wanted: Memory, reason: str) -> None:
        """For `settle`, where an item is a memory. If the change is refused, the item goes on to the model."""
        with suppress(Refusal), self.decide(wanted.id) as decision:
            decision.change(wanted, reason)

    def _close(self, items: Iterable[Item[Subject]]) -> None:
        for item in items:
            del self.open[item.key]
            self.decided.add(item.key)


def memory_item(memory: Memory) -> Item[Memory]:
    """A memory as an item of work. It comes up again once its words change."""
    return Item(str(memory.id), memory, memory.fingerprint, memory.text)


def _stated(reason: str) -> str:
    if not reason.strip():
        raise UserError("Give a reason: the user reads it in the history.")
    return one_line(storable(redact(reason)), _LONGEST_REASON)
