"""The status line's figures, read straight from SQLite: importing SQLAlchemy alone takes longer than a line may."""

import sqlite3
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

_CHECKOUT = "SELECT project_id FROM checkouts WHERE path = ?"
_LATEST = "SELECT id FROM sessions WHERE project_id = ? ORDER BY recency DESC LIMIT 1"
_BY_HINT = "SELECT id FROM sessions WHERE hint = ? ORDER BY recency DESC LIMIT 1"
_BY_PREFIX = "SELECT id FROM sessions WHERE instr(id, lower(?)) = 1 LIMIT 2"
_FIGURES = """
    SELECT
        last.input,
        last.history_estimate * last.input / max(last.view_estimate, 1),
        last.window,
        (SELECT count(*) FROM folds WHERE session_id = :id),
        (SELECT 1.0 * sum(read) / sum(input) FROM requests WHERE session_id = :id AND measured),
        EXISTS (SELECT * FROM wishes WHERE session_id = :id AND kind = 'pause')
    FROM (SELECT max(id) AS id FROM requests WHERE session_id = :id) LEFT JOIN requests AS last USING (id)
"""


class LineFigures(NamedTuple):
    view_tokens: int | None
    history_tokens: int | None
    window: int | None
    folds: int
    cache_hit_rate: float | None
    paused: bool


class CannotTell(Exception):
    """The fast path has no answer. Opening the store in the usual way will give one, or say what is wrong."""


def line_figures(store: Path, name: str | None, directory: Path) -> LineFigures | None:
    """The figures of the named session, or else of the latest in the directory's project. None if there is none."""
    if not store.exists():
        return None
    try:
        with closing(sqlite3.connect(f"{store.as_uri()}?mode=rw", uri=True, timeout=1)) as connection:
            found = _latest(connection, directory) if name is None else _named(connection, name)
            if len(found) != 1:
                return None
            return LineFigures(*connection.execute(_FIGURES, {"id": found[0][0]}).fetchone())
    except (sqlite3.Error, UnicodeError) as fault:
        raise CannotTell from fault


def _latest(connection: sqlite3.Connection, directory: Path) -> list[tuple[str]]:
    if not (project := connection.execute(_CHECKOUT, [str(directory.resolve())]).fetchone()):
        raise CannotTell  # git knows the project, and then the directory is noted for the next time
    return connection.execute(_LATEST, project).fetchall()


def _named(connection: sqlite3.Connection, name: str) -> list[tuple[str]]:
    if not name:
        return []
    return connection.execute(_BY_HINT, [name]).fetchall() or connection.execute(_BY_PREFIX, [name]).fetchall()
