"""Opening the store, and bringing its schema up to date."""

import sqlite3
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Self

from filelock import FileLock
from sqlalchemy import URL, Connection, create_engine, event, inspect, text
from sqlalchemy.exc import DBAPIError

from longthread.errors import UserError

_MIGRATIONS = Path(__file__).parent / "migrations"
_BUSY_SECONDS = 5


class Database:
    def __init__(self, path: Path) -> None:
        self.path = path
        url = URL.create("sqlite", database=str(path))
        # Errors reach logs and `status`, so they must not quote what was being stored.
        self._engine = create_engine(
            url, connect_args={"timeout": _BUSY_SECONDS}, hide_parameters=True, max_overflow=-1
        )
        event.listen(self._engine, "connect", _configure)
        try:
            # Two processes that both switch a new file to WAL would fail at once, with no waiting.
            with FileLock(f"{path}.lock", mode=0o600):
                if not path.exists():
                    path.touch(mode=0o600)
                self._migrate()
        except (DBAPIError, sqlite3.Error, OSError) as fault:
            self.close()
            cause = getattr(fault, "orig", fault)
            raise UserError(f"Cannot open the store {path}: {cause}. Check the file and its disk.") from None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._engine.dispose()

    def read(self) -> AbstractContextManager[Connection]:
        return self._engine.connect()

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """One transaction. It takes the lock at once, because SQLite does not wait to upgrade a reader."""
        with self._engine.begin() as connection:
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection

    def _migrate(self) -> None:
        revisions = known_revisions()
        with self.read() as connection:
            versioned = inspect(connection).has_table("alembic_version")
            current = connection.scalar(text("SELECT version_num FROM alembic_version")) if versioned else None
        if current == revisions[-1]:
            return
        if current and current not in revisions:
            self.close()
            raise UserError(f"The store {self.path} was written by a newer longthread. Upgrade longthread to open it.")
        # Alembic is slow to import and rarely needed.
        from alembic import command
        from alembic.config import Config

        config = Config()
        config.set_main_option("script_location", str(_MIGRATIONS).replace("%", "%%"))
        with self.write() as config.attributes["connection"]:
            command.upgrade(config, "head")


def known_revisions() -> list[str]:
    """Oldest first."""
    return sorted(file.name.split("_")[0] for file in (_MIGRATIONS / "versions").glob("[0-9]*.py"))


def _configure(connection: sqlite3.Connection, _record: object) -> None:
    connection.isolation_level = None  # `write` begins transactions itself
    # With WAL, NORMAL survives a killed process. A power cut can lose the last commits, but not the file.
    for pragma in ("journal_mode = WAL", "synchronous = NORMAL", "foreign_keys = ON"):
        connection.execute(f"PRAGMA {pragma}")
