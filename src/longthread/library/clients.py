"""HTTP clients that put the view in place of the history.

They override `send` and leave the transport alone, so proxies, certificates, mounts and auth work as usual.
"""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterator
from datetime import timedelta
from functools import cached_property
from typing import Any

import httpx2

from longthread.core.dialects import dialect_for
from longthread.core.dialects.dialect import Dialect
from longthread.engine.exchange import Exchange
from longthread.library.sdk_call import SdkCall

NewCall = Callable[[Dialect, httpx2.Request], SdkCall]

# As the SDKs set up their own clients. The five seconds of httpx2 would cut off most answers.
_DEFAULTS: dict[str, Any] = {"timeout": httpx2.Timeout(600, connect=5), "follow_redirects": True}


class Client(httpx2.Client):
    def __init__(self, new_call: NewCall, options: dict[str, Any]) -> None:
        super().__init__(**_DEFAULTS | options)
        self._new_call = new_call

    def send(self, request: httpx2.Request, *, stream: bool = False, **options: Any) -> httpx2.Response:
        if not (dialect := _dialect_of(request)):
            return super().send(request, stream=stream, **options)
        request.read()
        call = self._new_call(dialect, request)
        if own := call.begin():
            return own
        while True:
            response = super().send(call.request(), stream=True, **options)
            if response.is_closed:  # a transport or a hook has read it already
                response = _unread(response)
            response.stream = body = _Body(response, call.exchange)
            try:
                if body.is_accepted():
                    if not stream:
                        response.read()
                    return response
            except BaseException:
                response.close()
                raise
            response.close()


class AsyncClient(httpx2.AsyncClient):
    def __init__(self, new_call: NewCall, options: dict[str, Any]) -> None:
        super().__init__(**_DEFAULTS | options)
        self._new_call = new_call

    async def send(self, request: httpx2.Request, *, stream: bool = False, **options: Any) -> httpx2.Response:
        if not (dialect := _dialect_of(request)):
            return await super().send(request, stream=stream, **options)
        await request.aread()
        call = self._new_call(dialect, request)
        if own := await asyncio.to_thread(call.begin):
            return own
        while True:
            response = await super().send(call.request(), stream=True, **options)
            if response.is_closed:
                response = _unread(response)
            response.stream = body = _AsyncBody(response, call.exchange)
            try:
                if await body.is_accepted():
                    if not stream:
                        await response.aread()
                    return response
            except BaseException:
                await response.aclose()
                raise
            await response.aclose()


class _Tap:
    """Passes the provider's bytes on, and keeps a copy. A response closes it once, at its end or before."""

    def __init__(self, response: httpx2.Response, exchange: Exchange) -> None:
        self._exchange = exchange
        self._source: Any = response.stream  # of the client's kind, sync or async
        self._is_accepted = False
        exchange.start_answer(response.status_code, response.headers.get("Content-Encoding", ""))

    @property
    def elapsed(self) -> timedelta | None:
        """`Response.elapsed` asks its stream."""
        return getattr(self._source, "elapsed", None)


class _Body(_Tap, httpx2.SyncByteStream):
    @cached_property
    def _chunks(self) -> Iterator[bytes]:
        chunks: Iterator[bytes] = iter(self._source)
        return chunks

    def is_accepted(self) -> bool:
        """Read as much as it takes to know. False if the exchange has another view to send."""
        while self._exchange.is_undecided:
            if (chunk := next(self._chunks, None)) is None:
                break
            self._exchange.receive(chunk)
        self._is_accepted = not self._exchange.retry()
        return self._is_accepted

    def __iter__(self) -> Iterator[bytes]:
        yield self._exchange.received
        for chunk in self._chunks:
            self._exchange.receive(chunk)
            yield chunk

    def close(self) -> None:
        if self._is_accepted:
            self._exchange.finish()
        self._source.close()


class _AsyncBody(_Tap, httpx2.AsyncByteStream):
    @cached_property
    def _chunks(self) -> AsyncIterator[bytes]:
        chunks: AsyncIterator[bytes] = aiter(self._source)
        return chunks

    async def is_accepted(self) -> bool:
        while self._exchange.is_undecided:
            if (chunk := await anext(self._chunks, None)) is None:
                break
            self._exchange.receive(chunk)
        is_retried = self._exchange.is_refused and await asyncio.to_thread(self._exchange.retry)
        self._is_accepted = not is_retried
        return self._is_accepted

    async def __aiter__(self) -> AsyncIterator[bytes]:
        yield self._exchange.received
        async for chunk in self._chunks:
            self._exchange.receive(chunk)
            yield chunk

    async def aclose(self) -> None:
        try:
            if self._is_accepted:  # shielded, so that a cancelled task still records what it was billed for
                await asyncio.shield(asyncio.to_thread(self._exchange.finish))
        finally:
            await self._source.aclose()


def _dialect_of(request: httpx2.Request) -> Dialect | None:
    is_signed = request.headers.get("Authorization", "").startswith("AWS4-")  # a view would void the signature
    return dialect_for(request.url.path) if request.method == "POST" and not is_signed else None


def _unread(response: httpx2.Response) -> httpx2.Response:
    """The same answer, with its decoded body as a stream again."""
    headers = response.headers.copy()
    if headers.pop("Content-Encoding", None):
        headers.pop("Content-Length", None)
    body = httpx2.ByteStream(response.content)
    again = httpx2.Response(
        response.status_code, headers=headers, stream=body, request=response.request, extensions=response.extensions
    )
    again.elapsed = response.elapsed
    return again
