"""Feeding a task's items to a model, in batches that it can finish."""

import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from longthread.background.dreamer.reading import Reader
from longthread.background.dreamer.task import Item, Task
from longthread.background.llm import (
    DailyCap,
    Malformed,
    ModelFailure,
    NotConfigured,
    OverBudget,
    ProviderError,
    Run,
    Silent,
    Timeout,
)
from longthread.core.text import count_tokens
from longthread.store import dreams
from longthread.store.dreams import Mark

_FIRST_SIZE = 8  # until a speed is measured
_MOST_STALLS = 2
_LONGEST_PROMPT = 30_000  # tokens; each turn of the tool loop pays for it again
_GROUND_RULES = Path(__file__).with_name("ground_rules.txt")


class Batches:
    """The items of a failed batch wait behind all others, and return in batches of half the size. So one that no model
    can decide ends up alone and last, within a run or over several.
    """

    def __init__(self, task: Task[Any], run: Run, floor: float, progress: Callable[[str], None]) -> None:
        self._task, self._run, self._floor, self._progress = task, run, floor, progress
        self._model = run.plan.models[0].model or ""
        state = dreams.task_state(task.database, task.checkout.project_id, task.name)
        self._pace = state.pace if state.model == self._model else 0
        self.failed: set[str] = set()  # some may be decided later

    def work_through(self, items: Sequence[Item[Any]]) -> str:
        """Why items remain, if any do."""
        waiting, stalls, cause = list(items), 0, ""
        while waiting:
            waiting.sort(key=lambda item: self._mark(item).failures)
            batch = self._next(waiting)
            failure = self._send(batch)
            undecided = list(self._task.open.values())
            again = undecided if len(batch) > 1 else []
            sent = set(batch)
            waiting = [item for item in waiting if item not in sent] + again
            cause = str(failure or cause)
            done = sum(item.key in self._task.decided for item in items)
            self._progress(f"{done:,} of {len(items):,} decided by the model." + (f" {failure}" if failure else ""))
            stalled = isinstance(failure, Timeout | Silent) and len(undecided) == len(batch)
            stalls = stalls + 1 if stalled else 0
            if stalls >= _MOST_STALLS:
                return f"Stopped after {stalls} timeouts in a row without progress. {cause}"
            if isinstance(failure, DailyCap | NotConfigured | OverBudget):
                return cause
            if waiting and not (self._run.can_continue and self._run.seconds_left >= self._floor):
                return f"{cause} The next run goes on from here." if failure else self._spent()
        return cause

    def _spent(self) -> str:
        what = "time" if self._run.seconds_left < self._floor else "token budget"
        return f"The run's {what} is spent. The next run goes on from here."

    def _mark(self, item: Item[Any]) -> Mark:
        mark = self._task.marks.get(item.key, Mark())
        return mark if mark.stamp == item.stamp else Mark()

    def _size(self) -> int:
        """How many items the model can decide in `batch_floor` seconds."""
        return max(min(round(self._floor / self._pace) if self._pace else _FIRST_SIZE, self._task.largest_batch), 1)

    def _next(self, waiting: Sequence[Item[Any]]) -> list[Item[Any]]:
        first, size = self._mark(waiting[0]), self._size()
        # There must be time for twice the plan, so the last batch of a run is smaller.
        size = max(round(size * min(self._run.seconds_left / (2 * self._floor), 1)), 1)
        if first.failures:
            size = max(min(size, first.company // 2), 1)
        peers = [item for item in waiting if self._mark(item).failures == first.failures]
        room = min(_LONGEST_PROMPT, self._run.window // 4, self._run.tokens_left // 6)
        batch: list[Item[Any]] = []
        for item in self._task.next_batch(peers, size):
            room -= count_tokens(self._task.describe(item))
            if batch and room < 0:
                break
            batch.append(item)
        return batch

    def _send(self, batch: Sequence[Item[Any]]) -> ModelFailure | None:
        task, run = self._task, self._run
        task.open = {item.key: item for item in batch}
        # Twice the plan. A lone item may just be slow, so it gets more after each failure.
        timeout = 2 * self._floor * (1 + self._mark(batch[0]).failures if len(batch) == 1 else 1)
        before, failure = run.seconds_left, None
        try:
            run.work(
                f"{task.instructions}\n{_GROUND_RULES.read_text(encoding='utf-8')}",
                "\n\n".join(filter(None, [task.preface(batch), *map(task.describe, batch)])),
                tools=[*task.tools(), *(Reader(task.tree).tools() if task.reads_repository else ())],
                check=lambda: [f"{key} has no decision." for key in task.open],
                timeout=timeout,
            )
        except ModelFailure as fault:
            failure = fault
        self._learn(batch, before - run.seconds_left, failure)
        return failure

    def _learn(self, batch: Sequence[Item[Any]], seconds: float, failure: ModelFailure | None) -> None:
        task, project_id, size = self._task, self._task.checkout.project_id, len(batch)
        decided = size - len(task.open)
        if not (task.open and isinstance(failure, Timeout | Silent)):
            if decided:  # a batch at most doubles, since a few quick items say little about the rest
                self._pace = max(seconds / decided, self._floor / (2 * self._size()))
        elif not self._mark(batch[0]).failures:  # items that have failed before say nothing about the model
            self._pace = max(self._floor / max(size // 2, 1), seconds / decided if decided else 0)
        with task.database.write() as connection:
            dreams.update_task(connection, project_id, task.name, pace=self._pace, model=self._model)
            for item in task.open.values() if _may_be_their_fault(failure, decided) else ():
                task.marks[item.key] = Mark(item.stamp, time.time(), self._mark(item).failures + 1, size)
                dreams.save_mark(connection, project_id, task.name, item.key, task.marks[item.key])
                self.failed.add(item.key)


def _may_be_their_fault(failure: ModelFailure | None, decided: int) -> bool:
    if isinstance(failure, OverBudget):
        return not decided
    return isinstance(failure, Timeout | Silent | Malformed | ProviderError)
