"""The store and the engine, which a user's sessions in one process share."""

import os
import threading
import time
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from sqlalchemy.exc import DBAPIError

from longthread.config.config import load_config
from longthread.config.home import Home
from longthread.config.live import LiveConfig
from longthread.engine.engine import Engine, Incoming
from longthread.engine.exchange import Exchange
from longthread.errors import UserError
from longthread.store import jobs
from longthread.store.connect import open_own_store, store_url
from longthread.store.database import Database


class Runtime:
    """It holds nothing unsaved, and closes the store when the last session lets go of it."""

    def __init__(self, home: Home) -> None:
        self.home = home
        self._config = LiveConfig(home, load_config(home.config_file))
        self.database = open_own_store(home)
        weakref.finalize(self, self.database.close)
        self.engine = Engine(self.database, self._config.config, home)
        self.engine.on_reply = partial(_queue_work, self.database)

    def prepare(self, incoming: Incoming) -> Exchange:
        if self._config.refresh():
            self.engine.config = self._config.config
        return Exchange.prepare(self.engine, incoming)

    @contextmanager
    def faults_explained(self) -> Iterator[None]:
        try:
            yield
        except DBAPIError as fault:
            raise UserError(self.database.explain(fault)) from None


# By home, store, team token and process. A connection must not be used on both sides of a fork.
_open: weakref.WeakValueDictionary[tuple[Home, str, str, int], Runtime] = weakref.WeakValueDictionary()
_opening = threading.Lock()


def shared_runtime() -> Runtime:
    home = Home.find()
    url = store_url(home)
    key = home, url, url and home.team_token(), os.getpid()
    with _opening:
        return _open.get(key) or _open.setdefault(key, Runtime(home))


def _queue_work(database: Database, session_id: str) -> None:
    jobs.enqueue(database, "session", session_id, time.time(), sync=False)
