"""Writing all of a session's summaries anew. They are kept aside as drafts until the last one is done."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from longthread.background.historian.backlog import QUIET_SECONDS
from longthread.background.historian.outline import Outline, Task
from longthread.background.historian.writing import is_out_of_means, write
from longthread.background.llm import DailyCap, ModelFailure, Run, is_configured, open_run
from longthread.config.config import load_config
from longthread.config.home import Home
from longthread.config.project import guidance_for
from longthread.core.folding.controls import Summary
from longthread.core.refs import Span
from longthread.errors import UserError
from longthread.knowledge.history.branch import Branch
from longthread.knowledge.history.status import counted
from longthread.store import historian as progress
from longthread.store.controls import list_summaries

_TASK = "rebuild"


@dataclass(frozen=True)
class Rebuilt:
    summaries: int
    given_up: int  # these spans keep what they had


def rebuild(home: Home, branch: Branch, announce: Callable[[str], None]) -> Rebuilt:
    """Write a branch's summaries again, going on from any earlier try's drafts. It adds no memories."""
    config, database, session = load_config(home.config_file), branch.database, branch.session
    if not is_configured(config, "historian", _TASK):
        raise UserError("No background model is picked. Set model under [background] in config.toml.")
    work = _Rebuild(branch, guidance_for(config, session.directory), announce)
    while next(work.tasks(), None):
        with open_run(
            home, database, "historian", _TASK, project_id=session.project_id, session_id=session.id, announce=announce
        ) as run:
            work.go_on(run)
    return work.finish()


class _Rebuild:
    def __init__(self, branch: Branch, guidance: str, announce: Callable[[str], None]) -> None:
        self._branch, self._guidance, self._announce = branch, guidance, announce
        self._database, self._session = branch.database, branch.session
        self._outline = Outline(branch, afresh=True)
        self._drafted: list[Span] = []
        for span, text in progress.list_drafts(self._database, self._session.id):
            self._note(span, text)
        if not self._drafted:
            with self._database.write() as connection:
                progress.clear_failures(connection, self._session.id)
        self._bare = self._outline.bare_spans((), ended=time.time() - self._session.updated_at >= QUIET_SECONDS)
        done = f", after {len(self._drafted):,} that an earlier try wrote" if self._drafted else ""
        announce(f"{counted(len(self._bare), 'span')} to summarise{done}; then the tiers above them.")

    def tasks(self) -> Iterator[Task]:
        settled = {*self._given_up(), *self._drafted}
        yield from (Task(span) for span in self._bare if span not in settled)
        yield from (task for task in self._outline.merged_blocks() if task.span not in self._given_up())

    def go_on(self, run: Run) -> None:
        """Returns when all is done, or when the run's own limits are reached and another can take over."""
        before, failed = len(self._drafted), None
        for task in self.tasks():
            if failed and task.children:  # it might be written without one of its children
                break
            try:
                text = write(run, self._outline, task, self._guidance, learn=False).summary
            except ModelFailure as failure:
                out_of_means = is_out_of_means(run, failure)
                if out_of_means and len(self._drafted) > before and not isinstance(failure, DailyCap):
                    run.failure = failed
                    break
                self._announce(f"{task.span} failed: {failure}")
                failed = failure
                if out_of_means or not run.can_continue:
                    break
            else:
                progress.add_draft(self._database, self._session.id, task.span, text)
                self._note(task.span, text)
                self._announce(f"{task.span} summarised")
                run.result = f"{counted(len(self._drafted) - before, 'span')} summarised"
        if failed:
            raise ModelFailure(
                f"{failed} The rebuild is not complete, so the old summaries stand. Run it again to go on from here."
            )

    def finish(self) -> Rebuilt:
        stored, through = list_summaries(self._database, self._session.id), self._branch.fold.through
        ours = [summary for summary in stored if summary.author == "historian" and summary.at in self._branch]
        replaced = [
            old.number
            for old in ours
            if old.span in self._drafted
            or (old.last > through and any(new.first <= old.last and old.first <= new.last for new in self._drafted))
        ]
        return Rebuilt(progress.adopt_drafts(self._database, self._session.id, replaced), len(self._given_up()))

    def _note(self, span: Span, text: str) -> None:
        self._drafted.append(span)
        number = self._session.revision + len(self._drafted)
        self._outline.add(Summary(number, "historian", span.last, span.first, span.last, text))

    def _given_up(self) -> set[Span]:
        failures = progress.list_failures(self._database, self._session.id)
        return {span for span, failure in failures.items() if failure.retry_at is None}
