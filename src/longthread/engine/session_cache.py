"""The sessions that are held in memory, within one budget."""

import threading
import time
from collections.abc import Callable
from typing import NamedTuple
from weakref import WeakValueDictionary

from longthread.engine.keyed_lock import KeyedLock
from longthread.engine.session import LiveSession
from longthread.store.database import Database
from longthread.store.sessions import Session

_BUDGET = 192 << 20  # bytes
_IDLE_SECONDS = 600

_Key = tuple[Database, str]


class _Held(NamedTuple):
    live: LiveSession
    used_at: float
    weight: int


class SessionCache:
    """Over the budget, idle sessions go first and then the largest, so a huge one never pushes out those in use."""

    def __init__(self, budget: int = _BUDGET, clock: Callable[[], float] = time.monotonic) -> None:
        self._budget, self._clock = budget, clock
        self._held: dict[_Key, _Held] = {}
        # A session that was let go may still be in a running request. There must never be two of it.
        self._in_use: WeakValueDictionary[_Key, LiveSession] = WeakValueDictionary()
        self._lock = threading.Lock()  # for the two tables; never held over I/O
        self._loading = KeyedLock()
        self._loads = 0

    def of(self, database: Database) -> list[LiveSession]:
        with self._lock:
            return [held.live for held in self._held.values() if held.live.database is database]

    def usage(self) -> dict[str, int]:
        """The cache's size and counters. `loads` counts the times that a session was read from the store."""
        with self._lock:
            held = sum(held.weight for held in self._held.values())
        return {"bytes": held, "budget": self._budget, "loads": self._loads}

    def load(self, database: Database, session: Session) -> LiveSession:
        key = database, session.id
        with self._loading.of(key):
            if not (live := self._in_use.get(key)):
                live = LiveSession(database, session)
                with self._lock:
                    self._in_use[key] = live
                    self._loads += 1
        self.touch(live)
        return live

    def forget(self, live: LiveSession) -> None:
        """Drop a session from memory. Its next request reads it from the store again."""
        key = live.database, live.id
        with self._lock:
            if self._in_use.get(key) is live:
                del self._in_use[key]
                self._held.pop(key, None)

    def touch(self, live: LiveSession) -> None:
        """Mark a session as just used, and let go of others while over the budget."""
        key, now = (live.database, live.id), self._clock()
        with self._lock:
            if self._in_use.get(key) is not live:
                return
            self._held[key] = _Held(live, now, live.weight())
            excess = sum(held.weight for held in self._held.values()) - self._budget
            for held in self._in_order_of_leaving(now) if excess > 0 else ():
                if excess > 0 and not held.live.unsaved:
                    excess -= held.weight
                    del self._held[held.live.database, held.live.id]

    def _in_order_of_leaving(self, now: float) -> list[_Held]:
        return sorted(self._held.values(), key=lambda held: (min(held.used_at, now - _IDLE_SECONDS), -held.weight))
