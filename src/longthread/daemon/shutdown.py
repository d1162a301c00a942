"""How a server ends: by stopping, or by handing over to a successor."""

import asyncio
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from longthread.config.config import Config
from longthread.config.home import Home
from longthread.core.dialects.dialect import Answer
from longthread.core.dialects.refusals import Refusal
from longthread.core.dialects.request import BadRequest
from longthread.engine.attempt import Attempt
from longthread.engine.engine import Engine, Incoming
from longthread.engine.session_cache import SessionCache
from longthread.store.database import Database


@dataclass
class Shutdown:
    stopping: asyncio.Event = field(default_factory=asyncio.Event)
    upgrade: Callable[[], None] | None = None  # only a supervised server can be replaced
    start_successor: Callable[[], None] | None = None  # called once this server writes no more


class RetiringEngine(Engine):
    """An engine that stops writing when a successor takes over, since the successor may migrate the store.

    A reply that ends after that reaches the agent but not the journal. The agent's next request brings it.
    """

    def __init__(self, database: Database, config: Config, home: Home, held: SessionCache | None = None) -> None:
        super().__init__(database, config, home, held)
        self._change = threading.Condition()
        self._writers = 0
        self._retired = False

    def retire(self) -> None:
        """When this returns, no session is written to again."""
        with self._change:
            self._change.wait_for(lambda: not self._writers)
            self._retired = True

    def prepare(self, incoming: Incoming, now: float) -> Attempt:
        with self._writing() as allowed:
            if not allowed:
                raise BadRequest("The daemon is being replaced. Send the request again.", 503)
            return super().prepare(incoming, now)

    def retry(self, attempt: Attempt, refusal: Refusal, now: float) -> Attempt | None:
        with self._writing() as allowed:
            return super().retry(attempt, refusal, now) if allowed else None

    def record(
        self, attempt: Attempt, answer: Answer, now: float, on_saved: Callable[[], object] = lambda: None
    ) -> None:
        with self._writing() as allowed:
            if allowed:
                super().record(attempt, answer, now, on_saved)

    def catch_up(self) -> None:
        with self._writing() as allowed:
            if allowed:
                super().catch_up()

    @contextmanager
    def _writing(self) -> Iterator[bool]:
        with self._change:
            self._writers += 1
            allowed = not self._retired
        try:
            yield allowed
        finally:
            with self._change:
                self._writers -= 1
                self._change.notify_all()
