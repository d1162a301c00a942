"""A lock for each key, so that slow work on one session holds up no other."""

import threading
from collections.abc import Hashable
from weakref import WeakValueDictionary


class KeyedLock:
    def __init__(self) -> None:
        self._locks: WeakValueDictionary[Hashable, threading.Lock] = WeakValueDictionary()
        self._table = threading.Lock()

    def of(self, key: Hashable) -> threading.Lock:
        """The key's lock. It exists only while somebody holds it or waits for it."""
        with self._table:
            return self._locks.setdefault(key, threading.Lock())
