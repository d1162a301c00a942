"""A project's index: one SQLite file, apart from the store so that it never holds up a request."""

import secrets
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from sqlite3 import Connection
from typing import Literal, TypeVar

from filelock import FileLock

from longthread.config.home import Home
from longthread.errors import UserError

FORMAT = 3

_Result = TypeVar("_Result")

_BUSY_SECONDS = 10
_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)  # the last: a table is missing


def index_path(home: Home, project_id: int) -> Path:
    return home.data / "search" / f"{project_id}.db"


def indexed_projects(home: Home) -> list[int]:
    return [int(path.stem) for path in (home.data / "search").glob("*.db") if path.stem.isdecimal()]


def with_file(path: Path, work: Callable[[Connection], _Result]) -> _Result:
    """Run `work` on the index. If the file is damaged, run it again on an empty one."""
    try:
        try:
            with closing(_open(path)) as file:
                return work(file)
        except sqlite3.DatabaseError as fault:
            if _code(fault) not in _DAMAGE:
                raise
        discard(path)
        with closing(_open(path)) as file:
            return work(file)
    except (sqlite3.DatabaseError, OSError) as fault:
        raise UserError(f"Cannot use the search index {path}: {fault}. Check its disk and try again.") from None


def connect(path: Path, wait: float, mode: Literal["ro", "rw"] = "rw") -> Connection:
    """Open an index, without ever creating the file. A read-only connection never checkpoints the log on closing."""
    return sqlite3.connect(f"{path.absolute().as_uri()}?mode={mode}", uri=True, timeout=wait, isolation_level=None)


def is_current(file: Connection) -> bool:
    return bool(file.execute("PRAGMA user_version").fetchone() == (FORMAT,))


def discard(path: Path) -> None:
    if path.parent.exists():
        with _lock(path):
            _unlink(path)


@contextmanager
def transaction(file: Connection, *, write: bool = True) -> Iterator[None]:
    file.execute("BEGIN IMMEDIATE" if write else "BEGIN")
    with file:
        yield


def get_state(file: Connection, name: str) -> str:
    return str(next(file.execute("SELECT value FROM state WHERE name = ?", (name,)), [""])[0])


def set_state(file: Connection, name: str, value: str) -> None:
    file.execute("REPLACE INTO state VALUES (?, ?)", (name, value))


def renew(file: Connection, name: str) -> None:
    """Tell searchers that what they hold is out of date: all of it (`epoch`), or which places exist (`removal`)."""
    set_state(file, name, secrets.token_hex(8))


def _open(path: Path) -> Connection:
    path.parent.mkdir(mode=0o700, exist_ok=True)
    with _lock(path):
        if not _is_usable(path):
            _create(path)
        file = connect(path, _BUSY_SECONDS)
    file.executescript("PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON")
    return file


def _is_usable(path: Path) -> bool:
    if not path.exists():
        return False
    with closing(connect(path, _BUSY_SECONDS)) as file:
        return is_current(file)


def _create(path: Path) -> None:
    _unlink(path)
    path.touch(mode=0o600)
    with closing(connect(path, _BUSY_SECONDS)) as file:
        file.execute("PRAGMA journal_mode = WAL")
        file.executescript("BEGIN;" + Path(__file__).with_name("schema.sql").read_text())
        renew(file, "epoch")
        file.execute(f"PRAGMA user_version = {FORMAT}")
        file.commit()


def _unlink(path: Path) -> None:
    for suffix in "", "-wal", "-shm":
        Path(f"{path}{suffix}").unlink(missing_ok=True)


def _lock(path: Path) -> FileLock:
    return FileLock(path.with_name("lock"), mode=0o600)


def _code(fault: sqlite3.Error) -> int:
    return getattr(fault, "sqlite_errorcode", 0) & 0xFF
