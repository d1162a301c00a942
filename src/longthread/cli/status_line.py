"""`status --line`. An agent runs it on every prompt, so as a rule it imports nothing heavy."""

from contextlib import suppress
from pathlib import Path

from longthread.config.folders import NOT_RECORDING, may_name_another_store, user_folders
from longthread.errors import UserError
from longthread.store.status_line import CannotTell, LineFigures, line_figures


def status_line(name: str | None) -> str:
    config, data = user_folders()
    if (data / NOT_RECORDING).exists():  # before the store, which may be what has failed
        return "longthread: NOT RECORDING (run longthread doctor)"
    if not may_name_another_store(config):
        with suppress(CannotTell):
            return _worded(line_figures(data / "longthread.db", name, Path.cwd()))
    return _worded(_from_any_store(name))


def _from_any_store(name: str | None) -> LineFigures | None:
    from longthread.cli.workspace import open_workspace
    from longthread.knowledge.history.status import session_status

    with open_workspace() as workspace:
        try:
            session = workspace.session(name)
        except UserError:
            return None
        full = session_status(workspace.database, session)
    return LineFigures(
        full.view_tokens, full.history_tokens, full.window, len(full.folds), full.cache_hit_rate, full.paused
    )


def _worded(figures: LineFigures | None) -> str:
    if not figures:  # a status bar asks before the first request too
        return "longthread: no requests yet"
    parts = []
    if figures.view_tokens and figures.window:
        parts.append(f"view {_short(figures.view_tokens)}/{_short(figures.window)}")
    if figures.folds and figures.history_tokens:
        parts.append(f"history {_short(figures.history_tokens)}")
    parts.append(f"{figures.folds:,} fold{'s' * (figures.folds != 1)}")
    if figures.cache_hit_rate is not None:
        parts.append(f"cache {figures.cache_hit_rate:.0%}")
    if figures.paused:
        parts.append("paused")
    return "longthread: " + " | ".join(parts)


def _short(tokens: int) -> str:
    if tokens >= 999_500:
        return f"{tokens / 1e6:.1f}M"
    return f"{tokens / 1e3:.0f}K" if tokens >= 1_000 else str(tokens)
