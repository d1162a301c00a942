"""The daemon's store, which may be full, locked or damaged, even from the start."""

import logging
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

from sqlalchemy import Connection
from sqlalchemy.exc import DataError, DBAPIError, IntegrityError, OperationalError, ProgrammingError

from longthread.errors import UserError
from longthread.store.database import Database
from longthread.store.problems import Problem, save_problem

log = logging.getLogger(__name__)

_SLOW_FAILURE = 0.2  # seconds
_FIRST_PAUSE, _LONGEST_PAUSE = 0.05, 5.0  # between tries to catch up
_EVERYONE = 0  # in place of a member's id


class WatchedStore(Database):
    """It stands in for the store that `open_store` gives, and knows when that is failing.

    Meanwhile the file `marker` exists: being empty, it fits on a full disk. What has failed slowly, such as a write
    that waited for a lock, then fails at once for all but the thread that tries to catch up.
    """

    def __init__(self, open_store: Callable[[], Database], marker: Path) -> None:
        self._open_store, self._marker = open_store, marker
        self._store: Database | None = None
        self._outage: Problem | None = None
        self._failures = 0
        self._stuck: dict[tuple[str, int], BaseException] = {}  # "read" or "write" and for whom, with the cause
        self._catching_up: threading.Thread | None = None
        self._change, self._closing = threading.Condition(), threading.Event()
        marker.unlink(missing_ok=True)
        try:
            self._store = open_store()
        except UserError as refusal:
            # One of a newer version will not mend by itself.
            if not isinstance(cause := refusal.__context__, DBAPIError | sqlite3.Error | OSError):
                raise
            self._failed(getattr(cause, "orig", cause), ("read", _EVERYONE), ("write", _EVERYONE))

    def __getattr__(self, name: str) -> Any:
        return getattr(self._opened(), name)

    def close(self) -> None:
        if self._store:
            self._store.close()

    def read(self) -> AbstractContextManager[Connection]:
        return self._watched("read", lambda: self._opened().read())

    def write(self, *subject: object) -> Any:
        return self._watched("write", lambda: self._opened().write(*subject))

    @property
    def sees_code(self) -> bool:
        return not self._store or self._store.sees_code

    def as_user(self, user_id: int) -> Any:
        return _WatchedMember(self._opened().as_user(user_id), partial(self._watched, user_id=user_id))

    def problems(self) -> list[Problem]:
        if not (outage := self._outage):
            return []
        advice = "Sessions go on from their last view, and nothing is folded. Run `longthread doctor`."
        return [outage._replace(text=f"longthread is not recording. {outage.text} {advice}")]

    @contextmanager
    def recovering(self, catch_up: Callable[[], None]) -> Iterator[None]:
        """After a failure, `catch_up` is called until it has stored what was waiting; and once more at the end."""
        self._catching_up = threading.Thread(target=self._recover, args=(catch_up,), daemon=True)
        self._catching_up.start()
        try:
            yield
        finally:
            with self._change:
                self._closing.set()
                self._change.notify()
            self._catching_up.join()

    def _opened(self) -> Database:
        if not self._store:
            raise OperationalError(None, None, self._stuck["read", _EVERYONE])
        return self._store

    @contextmanager
    def _watched(
        self, use: str, connect: Callable[[], AbstractContextManager[Connection]], user_id: int = _EVERYONE
    ) -> Iterator[Connection]:
        cause = self._stuck.get((use, _EVERYONE)) or self._stuck.get((use, user_id))
        if cause and threading.current_thread() is not self._catching_up:
            raise OperationalError(None, None, cause)
        began = time.monotonic()
        try:
            with connect() as connection:
                yield connection
        except (DataError, IntegrityError, ProgrammingError):  # the statement's fault, not the store's
            raise
        except DBAPIError as fault:
            self._failed(fault.orig or fault, *[(use, user_id)] * (time.monotonic() - began > _SLOW_FAILURE))
            raise

    def _failed(self, cause: BaseException, *stuck: tuple[str, int]) -> None:
        with self._change:
            self._failures += 1
            self._stuck |= dict.fromkeys(stuck, cause)
            if not self._outage:
                self._outage = Problem(None, time.time(), f"The store says: {cause}.")
                log.error("%s", self.problems()[0].text)
                with suppress(OSError):
                    self._marker.touch(mode=0o600)
                self._change.notify()

    def _recover(self, catch_up: Callable[[], None]) -> None:
        pause = _FIRST_PAUSE
        while not self._closing.is_set():
            with self._change:
                self._change.wait_for(lambda: self._outage or self._closing.is_set())
            self._closing.wait(pause)
            with suppress(DBAPIError, UserError):
                self._try(catch_up)
            pause = min(pause * 1.5, _LONGEST_PAUSE) if self._outage else _FIRST_PAUSE

    def _try(self, catch_up: Callable[[], None]) -> None:
        if not (outage := self._outage):
            return
        self.close()  # only its idle connections, which may have damaged pages in their caches
        self._store = self._store or self._open_store()
        with self.write():  # any wait for a lock happens here, while no session is held
            pass
        with self._change:
            self._stuck, failures = {}, self._failures
        catch_up()
        save_problem(self, outage._replace(text=f"Recording stopped, and has since resumed. {outage.text}"))
        with self._change:
            if failures == self._failures:
                log.info("longthread is recording again.")
                self._outage = None
                with suppress(OSError):
                    self._marker.unlink()


class _WatchedMember(Database):
    """What one member sees of a watched store. A lock that holds up one does not make the others fail."""

    def __init__(self, store: Database, watched: Callable[..., AbstractContextManager[Connection]]) -> None:
        self._store, self._watched = store, watched

    def __getattr__(self, name: str) -> Any:
        return getattr(self._store, name)

    def read(self) -> AbstractContextManager[Connection]:
        return self._watched("read", self._store.read)

    def write(self, *subject: object) -> Any:
        return self._watched("write", lambda: self._store.write(*subject))
