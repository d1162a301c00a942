"""Projects, their sessions, and what is failing."""

import time
from collections.abc import Iterator, Sequence

from longthread.admin.setup.config_faults import config_faults
from longthread.core.agents.headers import agent_title
from longthread.core.refs import ref_name
from longthread.core.text import one_line
from longthread.daemon.dashboard.actions import Count, reads
from longthread.daemon.dashboard.site import Site
from longthread.knowledge.history.recent_work import recent_work
from longthread.knowledge.history.status import SessionStatus, session_status
from longthread.store.listings import list_projects, page_of_sessions
from longthread.store.problems import Problem, list_problems
from longthread.store.runs import latest_failures
from longthread.store.sessions import list_sessions

_DAY = 86_400
_RECENT_DAYS = 30
_PAGE = 15
_LINE = 300  # characters


@reads
def totals(site: Site) -> object:
    """Of the sessions that were used lately: for all projects, and for each."""
    since = time.time() - _RECENT_DAYS * _DAY
    recent: dict[int, list[SessionStatus]] = {}
    for session in list_sessions(site.database, None):
        if session.updated_at > since:
            recent.setdefault(session.project_id, []).append(session_status(site.database, session))
    return {
        "days": _RECENT_DAYS,
        "all": _sum([status for statuses in recent.values() for status in statuses]),
        "projects": {project: _sum(statuses) for project, statuses in recent.items()},
    }


@reads
def sessions(site: Site, project: Count, offset: Count = 0) -> object:
    rows = []
    for session in page_of_sessions(site.database, project, offset, _PAGE):
        status = session_status(site.database, session)
        rows.append(vars(status) | {"folds": len(status.folds), "agent": session.agent, "used": session.updated_at})
    return {"rows": rows, "offset": offset, "size": _PAGE}


@reads
def recent(site: Site, project: Count) -> object:
    """What a new session is told of the latest ones."""
    return [
        {
            "id": work.session.id,
            "title": work.session.title,
            "agent": agent_title(work.session.agent),
            "used": work.session.updated_at,
            "asked": [{"ref": ref_name(quote.ref or 1), "text": quote.text} for quote in work.recap.asked],
            "answer": work.recap.answer and one_line(work.recap.answer.text, _LINE),
            "changed": work.recap.changed,
        }
        for work in recent_work(site.database, site.checkout(project))
    ]


@reads
def problems(site: Site) -> object:
    """Of the last day, as in `status`. Newest first, and each text once."""
    since = time.time() - _DAY
    found = sorted(_problems(site, since), key=lambda problem: problem.created_at)
    latest = {problem.text: problem._asdict() for problem in found if problem.created_at > since}
    return list(reversed(latest.values()))


def _problems(site: Site, since: float) -> Iterator[Problem]:
    yield from site.unsaved_problems()
    yield from list_problems(site.database, since)
    for project in list_projects(site.database):
        for run in latest_failures(site.database, project.id).values():
            text = f"The {run.role} failed in {project.name} ({run.outcome}): {run.cause}"
            yield Problem(run.session_id, run.started_at, text)
    yield from (Problem(None, time.time(), fault) for fault in config_faults(site.home, site.home.data))


def _sum(statuses: Sequence[SessionStatus]) -> dict[str, float | None]:
    baseline = sum(status.baseline_cost for status in statuses)
    saved = sum((status.net_saving or 0) * status.baseline_cost for status in statuses)
    dollars = [status.net_saving_dollars for status in statuses if status.net_saving_dollars is not None]
    return {
        "sessions": len(statuses),
        "messages": sum(status.messages for status in statuses),
        "requests": sum(status.requests for status in statuses),
        "folds": sum(len(status.folds) for status in statuses),
        "background_tokens": sum(status.background_tokens for status in statuses),
        "net_saving": saved / baseline if baseline else None,
        "net_saving_dollars": sum(dollars) if dollars else None,
    }
