"""Our own failures must not stop a session. They are logged, and shown by `status`."""

import logging
import threading
import time
import traceback
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from sqlalchemy.exc import DBAPIError, SQLAlchemyError

from longthread.core.dialects.request import BadRequest
from longthread.store.database import Database
from longthread.store.problems import Problem, save_problem

log = logging.getLogger(__name__)


class Outdated(Exception):
    """Another writer was first. That is no failure: the engine reads the session again and starts over."""


class Problems:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._saving = threading.Lock()
        self.unsaved: deque[Problem] = deque(maxlen=20)  # the store itself may be what failed

    @contextmanager
    def survived(self, consequence: str, session_id: str | None = None) -> Iterator[None]:
        try:
            yield
        except BadRequest:
            raise
        except Outdated:
            pass
        except DBAPIError as fault:
            self.note(session_id, f"{consequence} The store says: {fault.orig}.")
        except Exception as fault:
            # Its message could quote the conversation; its type and place cannot.
            self.note(session_id, f"{consequence} A bug in longthread raised {type(fault).__name__}; see daemon.log.")
            log.error("%s", "".join(traceback.format_tb(fault.__traceback__)))
            self.save()

    def save(self) -> None:
        with self._saving, suppress(SQLAlchemyError):
            while self.unsaved:
                save_problem(self._database, self.unsaved[0])
                self.unsaved.popleft()

    def note(self, session_id: str | None, text: str) -> None:
        log.error("%s", text)
        self.unsaved.append(Problem(session_id, time.time(), text))
