"""The logs page."""

import os
import re
from pathlib import Path

from longthread.daemon.dashboard.actions import reads
from longthread.daemon.dashboard.site import Site
from longthread.errors import UserError
from longthread.redaction import REDACTED, redact
from longthread.store.problems import Problem, list_problems
from longthread.store.runs import OK, RUNNING, list_runs

_TAIL_BYTES, _LINES, _PROBLEMS, _RUNS = 1 << 17, 500, 50, 200


@reads
def tail(site: Site, q: str = "") -> object:
    """The filter sees only what may be shown."""
    tokens = re.compile(f"{site.home.token()}|{site.home.dashboard_token()}")

    def safe(text: str) -> str:
        return redact(tokens.sub(REDACTED, text))

    def wanted(text: str) -> bool:
        return q.casefold() in text.casefold()

    stored = [*list_problems(site.database, 0), *site.unsaved_problems(), *_failed_runs(site)]
    stored.sort(key=lambda problem: problem.created_at)
    problems = [problem._replace(text=safe(problem.text)) for problem in reversed(stored)]
    return {
        "path": str(site.home.log),
        "lines": list(filter(wanted, safe(_end_of(site.home.log)).splitlines()))[-_LINES:],
        "problems": [problem._asdict() for problem in problems if wanted(problem.text)][:_PROBLEMS],
    }


def _failed_runs(site: Site) -> list[Problem]:
    return [
        Problem(
            run.session_id,
            run.started_at + run.seconds,
            f"Run {run.id}, {run.role} {run.task} ({run.outcome}): {run.cause}",
        )
        for run in list_runs(site.database, limit=_RUNS)
        if run.outcome not in (OK, RUNNING)
    ]


def _end_of(path: Path) -> str:
    try:
        with path.open("rb") as log:
            start = log.seek(max(log.seek(0, os.SEEK_END) - _TAIL_BYTES, 0))
            data = log.read(_TAIL_BYTES)
    except FileNotFoundError:
        return ""
    except OSError as fault:
        raise UserError(f"Cannot read {path}: {fault.strerror}. Check its permissions.") from None
    # What is left of a line that was cut could be half a secret, which no longer looks like one.
    return (data.partition(b"\n")[2] if start else data).decode(errors="replace")
