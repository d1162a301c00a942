"""An SDK's HTTP request, made into an exchange and back. The two clients in `clients` do the waiting."""

from dataclasses import replace

import httpx2

from longthread.core.agents.headers import Caller, read_caller
from longthread.core.dialects.compression import decompress, readable_encodings
from longthread.core.dialects.dialect import Dialect
from longthread.core.dialects.request import BadRequest
from longthread.engine.engine import Incoming
from longthread.engine.exchange import Exchange
from longthread.library.runtime import Runtime
from longthread.store.projects import Checkout

_OF_THE_OLD_BODY = ("Content-Length", "Content-Encoding", "Transfer-Encoding")


class SdkCall:
    exchange: Exchange

    def __init__(
        self, runtime: Runtime, checkout: Checkout, caller: Caller, dialect: Dialect, given: httpx2.Request
    ) -> None:
        self._runtime, self._checkout, self._caller = runtime, checkout, caller
        self._dialect, self._given = dialect, given

    def begin(self) -> httpx2.Response | None:
        """Make the view. If this gives a response, nothing goes to the provider."""
        given = self._given
        caller = replace(read_caller(given.headers), hint=self._caller.hint, role=self._caller.role)
        try:
            limit = self._runtime.engine.config.max_body_mib << 20
            body = decompress(given.content, given.headers.get("Content-Encoding", ""), limit)
            host, path = given.url.netloc.decode(), given.url.raw_path.decode()
            self.exchange = self._runtime.prepare(
                Incoming(self._dialect, body, self._checkout, host, caller, path=path, host=given.url.host)
            )
        except BadRequest as fault:  # raised, it would reach the caller as a connection error, after retries
            error = fault.error or self._dialect.error(fault.status, f"longthread: {fault}")
            return httpx2.Response(fault.status, json=error, request=given)
        if own := self.exchange.own_answer:
            return httpx2.Response(200, headers={"Content-Type": own.content_type}, content=own.body, request=given)
        return None

    def request(self) -> httpx2.Request:
        given, headers = self._given, self._given.headers.copy()
        for name in _OF_THE_OLD_BODY:
            headers.pop(name, None)
        headers["Accept-Encoding"] = readable_encodings(headers.get("Accept-Encoding", ""))
        return httpx2.Request(
            "POST", given.url, headers=headers, content=self.exchange.body, extensions=given.extensions
        )
