"""The store as a file, which is the default."""

import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import cast

from filelock import FileLock
from sqlalchemy import URL, Connection, create_engine, event
from sqlalchemy.exc import DBAPIError, OperationalError

from longthread.errors import UserError
from longthread.store import migrations

_BETWEEN_TRIES = 1  # milliseconds


class SQLite:
    advice = "Check the file and its disk."

    def __init__(self, path: Path, patience: float) -> None:
        self.name = str(path)
        self._trying = threading.Lock()  # one thread tries for the store's lock, and the others queue here
        url = URL.create("sqlite", database=str(path))
        # Errors reach logs and `status`, so they must not quote what was being stored.
        self.engine = create_engine(url, connect_args={"timeout": patience}, hide_parameters=True, max_overflow=-1)
        event.listen(self.engine, "connect", _configure)
        try:
            # Two processes that both switch a new file to WAL would fail at once, with no waiting.
            with FileLock(f"{path}.lock", mode=0o600):
                if not path.exists():
                    path.touch(mode=0o600)
                self._migrate()
        except (DBAPIError, sqlite3.Error, OSError) as fault:
            self.engine.dispose()
            raise UserError(f"Cannot open the store {path}: {getattr(fault, 'orig', fault)}. {self.advice}") from None
        except UserError:
            self.engine.dispose()
            raise

    def connect(self) -> Connection:
        return self.engine.connect()

    @contextmanager
    def transaction(self) -> Iterator[Connection]:
        """It takes the lock at once, because SQLite does not wait to upgrade a reader."""
        with self.engine.begin() as connection:
            self._begin(connection)
            yield connection

    def exclusively(self, work: str) -> AbstractContextManager[object]:
        return FileLock(f"{self.name}.{work}.lock", mode=0o600)

    def _begin(self, connection: Connection) -> None:
        """SQLite itself would pause longer after each try, and so lose the lock to every newcomer, for seconds."""
        driver = cast(sqlite3.Connection, connection.connection.driver_connection)
        (patience,) = driver.execute("PRAGMA busy_timeout").fetchone()
        deadline = time.monotonic() + patience / 1_000
        driver.execute(f"PRAGMA busy_timeout = {_BETWEEN_TRIES}")
        try:
            with self._trying:
                _try_until(deadline, connection)
        finally:
            driver.execute(f"PRAGMA busy_timeout = {patience}")

    def _migrate(self) -> None:
        with self.connect() as connection:
            is_behind = migrations.is_behind(connection, self.name)
        if is_behind:
            with self.transaction() as connection:
                migrations.upgrade(connection)


def _try_until(deadline: float, connection: Connection) -> None:
    while True:
        try:
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            return
        except OperationalError as fault:
            is_locked = cast(sqlite3.Error, fault.orig).sqlite_errorcode & 0xFF == sqlite3.SQLITE_BUSY
            if not is_locked or time.monotonic() >= deadline:
                raise


def _configure(connection: sqlite3.Connection, _record: object) -> None:
    connection.isolation_level = None  # `transaction` begins them itself
    # With WAL, NORMAL survives a killed process. A power cut can lose the last commits, but not the file.
    for pragma in ("journal_mode = WAL", "synchronous = NORMAL", "foreign_keys = ON"):
        connection.execute(f"PRAGMA {pragma}")
