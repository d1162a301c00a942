"""The story of one request, from the agent's history to the reply in the journal.

1. Prepare. The engine finds the session, stores the new messages, folds if a fold is due, and makes the view.
   If the agent is asking for its own compaction, we answer that ourselves and nothing is sent.
2. Send. The driver posts `body`, and passes what comes back to `start_answer` and `receive`.
3. Judge. While `is_undecided`, the driver holds the answer back from the agent: it may be a refusal that another
   view would cure. If `retry` finds such a view, go back to step 2. The agent never sees that refusal.
4. Record. The driver streams the answer to the agent untouched, and calls `finish` before the last byte.

An exchange opens no socket. The daemon's relay, the library, replay and the tests each drive it with their own I/O;
`run` is the shortest such driver. Making one, `retry` and `finish` use the store, so keep them off an event loop.
"""

import time
from collections.abc import Callable

from longthread.core.dialects.answers import OwnAnswer, read_answer, stream_events
from longthread.core.dialects.compression import decompress_start
from longthread.core.dialects.dialect import Answer
from longthread.core.dialects.refusals import Refusal, read_refusal
from longthread.engine.arrival import Incoming
from longthread.engine.attempt import Attempt
from longthread.engine.engine import Engine
from longthread.jsontext import dumps

_LARGEST_ERROR = 1 << 20  # bytes

Clock = Callable[[], float]


class Exchange:
    def __init__(self, engine: Engine, attempt: Attempt, clock: Clock = time.time) -> None:
        self.attempt = attempt
        self._engine, self._clock, self._dialect = engine, clock, attempt.incoming.dialect
        self._status, self._encoding, self._received = 0, "", bytearray()

    @classmethod
    def prepare(cls, engine: Engine, incoming: Incoming, clock: Clock = time.time) -> "Exchange":
        return cls(engine, engine.prepare(incoming, clock()), clock)

    def run(self, send: Callable[[bytes], tuple[int, bytes]]) -> tuple[int, bytes]:
        """Drive the exchange with a function that posts a body and waits for the status and the whole answer."""
        if self.own_answer:
            return 200, self.own_answer.body
        while True:
            status, answer = send(self.body)
            self.start_answer(status)
            self.receive(answer)
            if not self.retry():
                self.finish()
                return status, answer

    @property
    def own_answer(self) -> OwnAnswer | None:
        return self.attempt.own_answer

    @property
    def body(self) -> bytes:
        return self.attempt.body

    def start_answer(self, status: int, content_encoding: str = "") -> None:
        self._status, self._encoding, self._received = status, content_encoding, bytearray()

    def receive(self, chunk: bytes) -> None:
        self._received += chunk

    @property
    def received(self) -> bytes:
        """The answer so far, as it came."""
        return bytes(self._received)

    @property
    def is_undecided(self) -> bool:
        """True while more of the answer is needed to tell whether it is a refusal.

        An error is read whole, and some streams report an overflow after their opening events.
        """
        if not self._is_success:
            return len(self._received) < _LARGEST_ERROR
        if not ((opening := self._dialect.opening_events) and self.attempt.managed):
            return False
        return all(event.get("type") in opening for event in stream_events(self._decoded()))

    @property
    def is_at_risk(self) -> bool:
        """False if a refusal is too unlikely to delay a stream for: the model has accepted a view as large."""
        return not self._is_success or self._engine.lessons.is_untried(self.attempt)

    @property
    def is_refused(self) -> bool:
        """True if the answer so far is an error. It is cheap while little has been received."""
        return not self._is_success or (bool(self._received) and self._refusal() is not None)

    def retry(self) -> bool:
        """True if the answer is a refusal and `body` now holds another view that is worth sending."""
        refusal = self._refusal()
        again = self._engine.retry(self.attempt, refusal, self._clock()) if refusal else None
        self.attempt = again or self.attempt
        return again is not None

    def finish(self, on_saved: Callable[[], object] = lambda: None) -> None:
        """Record the answer, whole or cut short. `on_saved` is called as soon as the reply is in the store."""
        if self._is_success and self.attempt.managed:
            with self._engine.problems.survived("A reply could not be read.", self.attempt.session_id):
                self.record(read_answer(self._dialect, self._decoded()), on_saved)

    def record(self, answer: Answer, on_saved: Callable[[], object] = lambda: None) -> None:
        """`finish`, for a driver whose SDK has already parsed the answer."""
        self._engine.record(self.attempt, answer, self._clock(), on_saved)
        if not answer.items and answer.error and (refusal := read_refusal(200, dumps(answer.error))):
            self._engine.retry(self.attempt, refusal, self._clock())  # too late to hide, but the next try will fit

    @property
    def _is_success(self) -> bool:
        return 0 < self._status < 400

    def _decoded(self) -> bytes:
        return decompress_start(self.received, self._encoding)

    def _refusal(self) -> Refusal | None:
        if not self._is_success:
            return read_refusal(self._status, self._decoded())
        error = read_answer(self._dialect, self._decoded()).error if self._received else None
        return read_refusal(self._status, dumps(error)) if error else None
