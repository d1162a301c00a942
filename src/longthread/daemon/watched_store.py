"""The daemon's store, which may be full, locked or damaged, even from the start."""

import logging
import sqlite3
import threading
import time
from abc import abstractmethod
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import partial
from pathlib import Path

from sqlalchemy import Connection
from sqlalchemy.exc import DataError, DBAPIError, IntegrityError, OperationalError, ProgrammingError

from longthread.errors import UserError
from longthread.store.database import Database
from longthread.store.errors import StoreLost
from longthread.store.problems import Problem, save_problem

log = logging.getLogger(__name__)

_SLOW_FAILURE = 0.2  # seconds
_FIRST_PAUSE, _LONGEST_PAUSE = 0.05, 5.0  # between tries to catch up
_EVERYONE = 0  # in place of a member's id


class _Wrapper(Database):
    """A store whose reads and writes each run inside `_watching`."""

    @abstractmethod
    def _opened(self) -> Database: ...

    @abstractmethod
    def _watching(self, use: str) -> AbstractContextManager[None]: ...

    @property
    def name(self) -> str:
        return self._opened().name

    @property
    def path(self) -> Path | None:
        return self._opened().path

    @property
    def is_admin(self) -> bool:
        return self._opened().is_admin

    @property
    def sees_code(self) -> bool:
        return self._opened().sees_code

    @contextmanager
    def read(self) -> Iterator[Connection]:
        with self._watching("read"), self._opened().read() as connection:
            yield connection

    @contextmanager
    def write(self, *subject: object, sync: bool = True) -> Iterator[Connection]:
        with self._watching("write"), self._opened().write(*subject, sync=sync) as connection:
            yield connection

    def sync(self) -> None:
        with self._watching("write"):
            self._opened().sync()

    def exclusively(self, work: str) -> AbstractContextManager[object]:
        return self._opened().exclusively(work)

    def as_member(self, token: str) -> Database:
        return self._opened().as_member(token)

    def as_user(self, user_id: int) -> Database:
        return self._opened().as_user(user_id)

    def explain(self, fault: DBAPIError) -> str:
        return self._opened().explain(fault)


class WatchedStore(_Wrapper):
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
            cause = refusal if isinstance(refusal, StoreLost) else refusal.__context__
            # One of a newer version will not mend by itself.
            if not isinstance(cause, DBAPIError | sqlite3.Error | OSError | StoreLost):
                raise
            self._failed(getattr(cause, "orig", cause), ("read", _EVERYONE), ("write", _EVERYONE))

    def close(self) -> None:
        if self._store:
            self._store.close()

    @property
    def sees_code(self) -> bool:
        return not self._store or self._store.sees_code

    def as_user(self, user_id: int) -> Database:
        return _WatchedMember(self._opened().as_user(user_id), partial(self._watching, user_id=user_id))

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
    def _watching(self, use: str, user_id: int = _EVERYONE) -> Iterator[None]:
        cause = self._stuck.get((use, _EVERYONE)) or self._stuck.get((use, user_id))
        if cause and threading.current_thread() is not self._catching_up:
            raise OperationalError(None, None, cause)
        began = time.monotonic()
        try:
            yield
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
                self._outage = Problem(None, time.time(), f"The store says: {str(cause).rstrip('.')}.")
                log.error("%s", self.problems()[0].text)
                with suppress(OSError):
                    self._marker.touch(mode=0o600)
                self._change.notify()

    def _recover(self, catch_up: Callable[[], None]) -> None:
        pause, complaint = _FIRST_PAUSE, ""
        while not self._closing.is_set():
            with self._change:
                self._change.wait_for(lambda: self._outage or self._closing.is_set())
            self._closing.wait(pause)
            try:
                self._try(catch_up)
            except (DBAPIError, UserError):
                pass  # the store is still failing
            except Exception as fault:  # nothing else would end the outage, so this thread must live
                if complaint != (complaint := type(fault).__name__):
                    log.error("Catching up with the store failed with %s, and will be tried again.", complaint)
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


class _WatchedMember(_Wrapper):
    """What one member sees of a watched store. A lock that holds up one does not make the others fail."""

    def __init__(self, store: Database, watch: Callable[[str], AbstractContextManager[None]]) -> None:
        self._store, self._watch = store, watch

    def close(self) -> None:
        self._store.close()

    def _opened(self) -> Database:
        return self._store

    def _watching(self, use: str) -> AbstractContextManager[None]:
        return self._watch(use)
