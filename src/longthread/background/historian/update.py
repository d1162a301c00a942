"""Bringing one session's summaries up to date."""

import time
from dataclasses import dataclass, field

from sqlalchemy.exc import IntegrityError, NoResultFound

from longthread.background.historian.backlog import TASK, Agenda
from longthread.background.historian.learning import commit, deliver_memories
from longthread.background.historian.writing import is_out_of_means, write
from longthread.background.llm import (
    DailyCap,
    ModelFailure,
    NotConfigured,
    OverBudget,
    ProviderError,
    Run,
    is_configured,
    open_run,
)
from longthread.config.config import load_config
from longthread.config.home import Home
from longthread.config.project import guidance_for
from longthread.core.refs import Span
from longthread.knowledge.history.branch import Branch
from longthread.knowledge.history.status import counted
from longthread.store.database import Database
from longthread.store.sessions import find_session

_AFTER_AN_OUTAGE, _WITHOUT_MEANS = 120.0, 1_800.0  # seconds


@dataclass
class Report:
    summarised: list[Span] = field(default_factory=list)
    failed: dict[Span, str] = field(default_factory=dict)
    left: int = 0  # spans that were due and were not tried
    memories: int = 0
    observations: int = 0
    again_at: float | None = None  # if the run ended early: when another is worth starting
    next_look: float | None = None  # when more may be due, even with no new message


def update_session(home: Home, database: Database, session_id: str, now: float | None = None) -> Report:
    report, config = Report(), load_config(home.config_file)
    if not (session := find_session(database, session_id)):
        return report
    report.memories = deliver_memories(database, session)  # from a run that was killed
    if not is_configured(config, "historian", TASK):
        return report
    agenda = Agenda(Branch.used_last(database, session), now or time.time())
    try:
        if next(agenda.due(), None):
            with open_run(
                home, database, "historian", TASK, project_id=session.project_id, session_id=session.id
            ) as run:
                folder = session.directory if database.sees_code else ""
                _work(run, agenda, guidance_for(config, folder), report)
    except (IntegrityError, NoResultFound):
        if find_session(database, session_id):  # else it was forgotten meanwhile, and nothing of it may be kept
            raise
    report.next_look = agenda.next_look()
    return report


def _work(run: Run, agenda: Agenda, guidance: str, report: Report) -> None:
    outline = agenda.outline
    database, session = outline.branch.database, outline.branch.session
    for task in agenda.due():
        if report.again_at:
            report.left += 1
            continue
        try:
            written = write(run, outline, task, guidance, learn=True)
        except ModelFailure as failure:
            report.failed[task.span] = str(failure)
            if is_out_of_means(run, failure) or not run.can_continue:
                report.again_at = time.time() + _pause(failure, progressed=bool(report.summarised))
            continue
        if committed := commit(database, session, task.span, written, run.id):
            outline.add(committed[0])
            report.summarised.append(task.span)
            report.observations += committed[1]
            report.memories += deliver_memories(database, session)
            run.result = f"{counted(len(report.summarised), 'span')} summarised, {report.memories} remembered"


def _pause(failure: ModelFailure, *, progressed: bool) -> float:
    if isinstance(failure, ProviderError):
        return max(failure.retry_after or 0, _AFTER_AN_OUTAGE)
    if isinstance(failure, DailyCap | NotConfigured) or (isinstance(failure, OverBudget) and not progressed):
        return _WITHOUT_MEANS
    return _AFTER_AN_OUTAGE
