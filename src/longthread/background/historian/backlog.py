"""What the historian takes on by itself, and how far behind it is."""

import time
from collections.abc import Iterator
from dataclasses import dataclass

from longthread.background.historian.outline import Outline, Task
from longthread.background.llm import is_configured
from longthread.config.config import load_config
from longthread.config.home import Home
from longthread.core.refs import Span
from longthread.knowledge.history.branch import Branch
from longthread.knowledge.history.status import counted
from longthread.store import historian as progress
from longthread.store.requests import recent_requests

TASK = "summarise"
QUIET_SECONDS = 1_800  # after this long with no message, the last task counts as finished
_REACH = 16  # spans; older ones are left to `rebuild`, so that a long history brings no surprise bill
_LIKELY_TO_FOLD = 24_000  # tokens


@dataclass(frozen=True)
class Backlog:
    waiting: int
    given_up: int
    out_of_reach: int
    cause: str | None  # of the newest span that has failed and still has no summary

    def describe(self) -> str:
        parts = [f"{counted(self.waiting, 'span')} waiting" if self.waiting else "nothing waiting"]
        if self.given_up:
            parts.append(f"{self.given_up:,} given up")
        if self.out_of_reach:
            parts.append(f"{self.out_of_reach:,} older ones left to `longthread rebuild`")
        return ", ".join(parts) + (f". Latest failure: {self.cause}" if self.cause else "")


def backlog_of(home: Home, branch: Branch) -> Backlog | None:
    """The historian's backlog for a branch, or None if no model is picked."""
    is_on = is_configured(load_config(home.config_file), "historian", TASK)
    return Agenda(branch, time.time()).backlog() if is_on else None


class Agenda:
    def __init__(self, branch: Branch, now: float) -> None:
        self.outline, self._now = Outline(branch), now
        self._failures = progress.list_failures(branch.database, branch.session.id)
        ended = now - branch.session.updated_at >= QUIET_SECONDS
        self._bare = self.outline.bare_spans(self._failures, ended=ended) if self._is_worth_it() else []
        self._in_reach = self.outline.among_the_newest(self._bare, _REACH)

    def due(self) -> Iterator[Task]:
        """The spans to summarise, newest first, then the tiers above.

        Add each summary to the outline, so that tiers see it.
        """
        for task in self._tasks():
            failure = self._failures.get(task.span)
            if not failure or (failure.retry_at is not None and failure.retry_at <= self._now):
                yield task

    def next_look(self) -> float | None:
        """When something may come due with no new message: the last task, or a failed span."""
        branch = self.outline.branch
        retries = (failure.retry_at for failure in progress.list_failures(branch.database, branch.session.id).values())
        times = [branch.session.updated_at + QUIET_SECONDS, *filter(None, retries)]
        return min((at for at in times if at > self._now), default=None)

    def backlog(self) -> Backlog:
        spans = sorted((task.span for task in self._tasks()), key=lambda span: span.last)
        failures = [self._failures[span] for span in spans if span in self._failures]
        given_up = sum(failure.retry_at is None for failure in failures)
        cause = failures[-1].cause if failures else None
        return Backlog(len(spans) - given_up, given_up, len(self._bare) - len(self._in_reach), cause)

    def _tasks(self) -> Iterator[Task]:
        yield from map(Task, self._in_reach)
        yield from self.outline.merged_blocks()

    def _is_worth_it(self) -> bool:
        """Whether to summarise this session: not if it was only imported, or may well end before it folds."""
        branch = self.outline.branch
        if branch.fold.through:
            return True
        is_live = bool(recent_requests(branch.database, branch.session.id, 1))
        return is_live and self.outline.weighs(Span(1, branch.head), min(self.outline.window // 4, _LIKELY_TO_FOLD))
