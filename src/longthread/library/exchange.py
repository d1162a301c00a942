"""One HTTP exchange of an SDK with its provider, less the waiting: that is for the two clients in `clients`."""

import time
from dataclasses import replace

import httpx2

from longthread.core.agents.headers import read_caller
from longthread.core.dialects.answers import read_answer, stream_events
from longthread.core.dialects.compression import decompress, decompress_start, readable_encodings
from longthread.core.dialects.dialect import Dialect
from longthread.core.dialects.refusals import read_refusal
from longthread.core.dialects.request import BadRequest
from longthread.engine.engine import Incoming, Turn
from longthread.jsontext import dumps
from longthread.library.runtime import Runtime
from longthread.store.projects import Checkout

_OF_THE_OLD_BODY = ("Content-Length", "Content-Encoding", "Transfer-Encoding")


class Exchange:
    _turn: Turn

    def __init__(
        self, runtime: Runtime, checkout: Checkout, name: str, dialect: Dialect, given: httpx2.Request
    ) -> None:
        self._runtime, self._checkout, self._name, self._dialect, self._given = runtime, checkout, name, dialect, given

    def begin(self) -> httpx2.Response | None:
        """Make the view. If this gives a response, nothing goes to the provider."""
        given = self._given
        caller = replace(read_caller(given.headers), hint=self._name)
        try:
            limit = self._runtime.engine.config.max_body_mib << 20
            body = decompress(given.content, given.headers.get("Content-Encoding", ""), limit)
            host, path = given.url.netloc.decode(), given.url.raw_path.decode()
            self._turn = self._runtime.prepare(Incoming(self._dialect, body, self._checkout, host, caller, path=path))
        except BadRequest as fault:  # raised, it would reach the caller as a connection error, after retries
            error = self._dialect.error(fault.status, f"longthread: {fault}")
            return httpx2.Response(fault.status, json=error, request=given)
        if own := self._turn.own_answer:
            return httpx2.Response(200, headers={"Content-Type": own.content_type}, content=own.body, request=given)
        return None

    def request(self) -> httpx2.Request:
        given, headers = self._given, self._given.headers.copy()
        for name in _OF_THE_OLD_BODY:
            headers.pop(name, None)
        headers["Accept-Encoding"] = readable_encodings(headers.get("Accept-Encoding", ""))
        return httpx2.Request("POST", given.url, headers=headers, content=self._turn.body, extensions=given.extensions)

    def may_yet_be_refused(self, response: httpx2.Response, received: bytes) -> bool:
        """An error has to be read whole, and some streams report an overflow after their opening events."""
        opening = self._dialect.opening_events
        if not response.is_success:
            return True
        if not (opening and self._turn.managed):
            return False
        return all(event.get("type") in opening for event in stream_events(_decoded(response, received)))

    def is_retried(self, response: httpx2.Response, received: bytes) -> bool:
        """If so, `request` now gives another view."""
        body = _decoded(response, received)
        if response.is_success:
            error = self._dialect.read_stream(stream_events(body)).error
            body = dumps(error) if error else b""
        refusal = read_refusal(response.status_code, body)
        again = self._runtime.engine.retry(self._turn, refusal, time.time()) if refusal else None
        self._turn = again or self._turn
        return again is not None

    def finish(self, response: httpx2.Response, received: bytes) -> None:
        """Take in the answer, whole or cut short."""
        engine = self._runtime.engine
        with engine.problems.survived("A reply could not be read."):
            if response.is_success:
                answer = read_answer(self._dialect, _decoded(response, received))
                engine.record(self._turn, answer, time.time())
                if answer.error:  # too late to hide, but the agent's next try will fit
                    self.is_retried(response, received)


def _decoded(response: httpx2.Response, received: bytes) -> bytes:
    return decompress_start(received, response.headers.get("Content-Encoding", ""))
