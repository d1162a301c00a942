"""The store as a file, which is the default."""

import os
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import cast

from filelock import FileLock
from sqlalchemy import URL, Connection, create_engine, event
from sqlalchemy.exc import DBAPIError, OperationalError
from sqlalchemy.pool import ConnectionPoolEntry

from longthread.errors import UserError
from longthread.store import migrations
from longthread.store.database import Database, cause_of
from longthread.store.durability import flush
from longthread.store.integrity import size_of

_OLDEST_VERSION = (3, 35)  # for RETURNING; the trigram tokenizer came in 3.34
_BETWEEN_TRIES = 1  # milliseconds
_ADVICE = "Check the file and its disk, and run `longthread doctor`."
_NO_MEMBERS = "Only a team's store has members. Set [store] url in config.toml."


class SQLite(Database):
    def __init__(self, path: Path, patience: float, before_changing_schema: Callable[[], None] = lambda: None) -> None:
        if sqlite3.sqlite_version_info < _OLDEST_VERSION:
            raise UserError(
                f"This Python has SQLite {sqlite3.sqlite_version}, and longthread needs 3.35 or newer. "
                "Install it with a Python that brings its own: `uv tool install --managed-python .`"
            )
        self._path = path
        self._trying = threading.Lock()  # one thread tries for the store's lock, and the others queue here
        # With mode=rw, a connection never puts an empty file in place of one that has been deleted.
        url = URL.create("sqlite", database=path.absolute().as_uri(), query={"mode": "rw", "uri": "true"})
        # Errors reach logs and `status`, so they must not quote what was being stored.
        self.engine = create_engine(url, connect_args={"timeout": patience}, hide_parameters=True, max_overflow=-1)
        event.listen(self.engine, "connect", self._configure)
        try:
            # Two processes that both switch a new file to WAL would fail at once, with no waiting.
            with FileLock(f"{path}.lock", mode=0o600):
                self._migrate(before_changing_schema)
        except (DBAPIError, sqlite3.Error, OSError) as fault:
            self.close()
            raise UserError(f"Cannot open the store {path}: {getattr(fault, 'orig', fault)}. {_ADVICE}") from None
        except UserError:
            self.close()
            raise

    def close(self) -> None:
        self.engine.dispose()

    @property
    def name(self) -> str:
        return str(self._path)

    @property
    def path(self) -> Path:
        return self._path

    @property
    def is_admin(self) -> bool:
        return False

    @property
    def sees_code(self) -> bool:
        return True

    def read(self) -> Connection:
        return self.engine.connect()

    @contextmanager
    def write(self, *subject: object, sync: bool = True) -> Iterator[Connection]:
        """One transaction. It takes the write lock at once, because SQLite does not wait to upgrade a reader."""
        with self.engine.connect() as connection:
            with connection.begin():
                self._begin(connection)
                yield connection
            if sync:
                self._sync(connection)

    def sync(self) -> None:
        with self.read() as connection:
            self._sync(connection)

    def exclusively(self, work: str) -> AbstractContextManager[object]:
        return FileLock(f"{self.name}.{work}.lock", mode=0o600)

    def as_member(self, token: str) -> Database:
        raise UserError(_NO_MEMBERS)

    def as_user(self, user_id: int) -> Database:
        raise UserError(_NO_MEMBERS)

    def explain(self, fault: DBAPIError) -> str:
        return f"The store {self.name} says: {cause_of(fault)}. {_ADVICE}"

    def _sync(self, connection: Connection) -> None:
        """Sync the write-ahead log. `synchronous = FULL` would make other writers wait for the disk too."""
        try:
            # SQLite goes on writing to a file that has been deleted, and reports nothing.
            if not os.path.samestat(connection.info["file"], self._path.stat()):
                raise OSError("its file was replaced while it was open")
            flush(Path(f"{self._path.resolve()}-wal"))
        except OSError as fault:
            raise OperationalError(None, None, fault) from None

    def _begin(self, connection: Connection) -> None:
        """Poll for the write lock. SQLite's own wait backs off, and so can lose to newer writers for seconds."""
        driver = cast(sqlite3.Connection, connection.connection.driver_connection)
        (patience,) = driver.execute("PRAGMA busy_timeout").fetchone()
        deadline = time.monotonic() + patience / 1_000
        driver.execute(f"PRAGMA busy_timeout = {_BETWEEN_TRIES}")
        try:
            with self._trying:
                _try_until(deadline, connection)
        finally:
            driver.execute(f"PRAGMA busy_timeout = {patience}")

    def _migrate(self, before_changing_schema: Callable[[], None]) -> None:
        if size_of(self._path):
            with self.read() as connection:
                if not migrations.is_behind(connection, self.name):
                    return
        before_changing_schema()
        if not self._path.exists():
            self._path.touch(mode=0o600)
        with self.write() as connection:
            migrations.upgrade(connection)

    def _configure(self, connection: sqlite3.Connection, record: ConnectionPoolEntry) -> None:
        connection.isolation_level = None  # `write` begins transactions itself
        # With WAL, NORMAL survives a killed process. A power cut can lose the commits since the last sync.
        for pragma in ("journal_mode = WAL", "synchronous = NORMAL", "foreign_keys = ON"):
            connection.execute(f"PRAGMA {pragma}")
        record.info["file"] = self._path.stat()


def _try_until(deadline: float, connection: Connection) -> None:
    while True:
        try:
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            return
        except OperationalError as fault:
            is_locked = cast(sqlite3.Error, fault.orig).sqlite_errorcode & 0xFF == sqlite3.SQLITE_BUSY
            if not is_locked or time.monotonic() >= deadline:
                raise
