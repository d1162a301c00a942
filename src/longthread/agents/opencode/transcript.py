"""OpenCode's database, in which each major version has tables of its own. It is only ever opened to read."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from longthread.agents.opencode import transcript_1 as opencode_1
from longthread.agents.opencode import transcript_2 as opencode_2
from longthread.agents.transcripts.transcript import Source, Transcript, folder
from longthread.errors import UserError
from longthread.jsontext import as_text

_SQLITE_HEADER = b"SQLite format 3\0"
_LAYOUTS = {1: opencode_1, 2: opencode_2}


def places() -> list[Path]:
    data = folder("XDG_DATA_HOME", "~/.local/share") / "opencode"
    return [data / name] if (name := os.environ.get("OPENCODE_DB")) else sorted(data.glob("opencode*.db"))


def sources(path: Path) -> list[Source]:
    """Version 2 copies the sessions of version 1, and either can then go on with one. The copy used last counts."""
    if not _is_database(path):
        return []
    with _opened(path) as database:
        # A subagent's session sorts before its parent's, which goes on after it.
        found = sorted(_sessions(database, path), key=lambda each: each[0])
    latest = {source.id: source for _, source in found}
    return [source for _, source in found if latest[source.id] is source]


def read(source: Source) -> Transcript:
    with _opened(source.path) as database:
        database.execute("BEGIN")  # one snapshot, though OpenCode may be writing
        transcript: Transcript = _LAYOUTS[source.layout].read(database, source.id)
    return transcript


def _sessions(database: sqlite3.Connection, path: Path) -> Iterator[tuple[int, Source]]:
    """Each with the time of its last change."""
    tables = {name for (name,) in database.execute("SELECT name FROM sqlite_master")}
    for number, layout in _LAYOUTS.items():
        rows = database.execute(layout.SESSIONS) if tables >= layout.TABLES else ()
        for session, directory, undone, changed, count, part in rows:
            if as_text(session):
                version = f"{changed}:{count}:{part}:{bool(undone)}"
                source = Source("opencode", path, session, as_text(directory), version, shares_file=True, layout=number)
                yield changed if isinstance(changed, int) else 0, source


def _is_database(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            return file.read(len(_SQLITE_HEADER)) == _SQLITE_HEADER
    except OSError:  # the next reader says why
        return False


@contextmanager
def _opened(path: Path) -> Iterator[sqlite3.Connection]:
    try:
        with closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)) as database:
            yield database
    except (sqlite3.Error, UnicodeError) as error:  # SQLite's own message may quote damaged bytes
        raise UserError(f"Cannot read {path}: {error}. Check that OpenCode itself can open it.") from None
