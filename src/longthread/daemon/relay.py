"""Drives an exchange over HTTP: the view goes up, and the provider's answer comes back untouched."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from functools import partial

import aiohttp
from aiohttp import web
from multidict import CIMultiDict
from yarl import URL

from longthread.core.dialects.answers import OwnAnswer
from longthread.core.dialects.compression import readable_encodings
from longthread.daemon.upstream import Upstream, end_to_end
from longthread.engine.engine import Engine, Incoming
from longthread.engine.exchange import Exchange

log = logging.getLogger(__name__)

_LONGEST_HOLD = 10.0  # seconds


def own_response(answer: OwnAnswer) -> web.Response:
    return web.Response(body=answer.body, content_type=answer.content_type)


def cut_off(request: web.Request) -> None:
    """Abort the connection. Ending it normally would make a cut answer look complete."""
    if request.transport:
        request.transport.close()


class Relay:
    def __init__(self, engine: Engine, upstream: Upstream) -> None:
        self._engine, self._upstream = engine, upstream

    async def pass_through(self, request: web.Request, url: URL) -> web.StreamResponse:
        body = request.content.iter_any() if request.body_exists else None
        async with await self._upstream.send(request.method, url, end_to_end(request.headers), body) as answer:
            return await forward(request, answer)

    async def converse(self, request: web.Request, url: URL, incoming: Incoming, as_sent: bytes) -> web.StreamResponse:
        exchange = await asyncio.to_thread(Exchange.prepare, self._engine, incoming)
        if exchange.own_answer:
            return own_response(exchange.own_answer)
        async with self.send(end_to_end(request.headers), url, exchange, as_sent) as answer:
            return await forward(request, answer, exchange)

    @asynccontextmanager
    async def send(
        self, given: CIMultiDict[str], url: URL, exchange: Exchange, as_sent: bytes
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        """The provider's answer to the last view that was tried. The exchange holds what has been read of it."""
        while True:
            headers = given.copy()
            headers["Accept-Encoding"] = readable_encodings(headers.get("Accept-Encoding", ""))
            body = as_sent if exchange.body is exchange.attempt.incoming.body else exchange.body
            if body is not as_sent:
                headers.popall("Content-Encoding", None)
            headers["Content-Length"] = str(len(body))
            async with await self._upstream.send("POST", url, headers, body) as answer:
                await _read_until_decided(answer, exchange)
                if not (exchange.is_refused and await asyncio.to_thread(exchange.retry)):
                    yield answer
                    return
            log.warning("The provider refused a view (status %s). Sending another.", answer.status)


async def _read_until_decided(answer: aiohttp.ClientResponse, exchange: Exchange) -> None:
    exchange.start_answer(answer.status, answer.headers.get("Content-Encoding", ""))
    if exchange.is_at_risk:
        with suppress(TimeoutError):
            async with asyncio.timeout(_LONGEST_HOLD):
                while exchange.is_undecided and (chunk := await answer.content.readany()):
                    exchange.receive(chunk)


async def forward(
    request: web.Request, answer: aiohttp.ClientResponse, exchange: Exchange | None = None
) -> web.StreamResponse:
    response = web.StreamResponse(status=answer.status, reason=answer.reason, headers=end_to_end(answer.headers))
    unsent = exchange.received if exchange else b""
    unrecorded = exchange if exchange and not exchange.is_refused else None
    try:
        await response.prepare(request)
        while True:
            # The reply is in the journal before the client can know that it is complete.
            if unrecorded and answer.content.at_eof():
                finished, unrecorded = unrecorded, None
                await finish(finished)
            await response.write(unsent)
            if answer.content.at_eof() and not unrecorded:
                break
            unsent = await answer.content.readany()
            if unrecorded:
                unrecorded.receive(unsent)
        await response.write_eof()
    except (aiohttp.ClientError, ConnectionError):
        cut_off(request)
    finally:
        if unrecorded:  # some clients hang up as soon as they have read the last event
            asyncio.get_running_loop().run_in_executor(None, unrecorded.finish)
    return response


async def finish(exchange: Exchange) -> None:
    """Returns once the reply is in the journal, or cannot be. The rest goes on, even if the client hangs up."""
    loop, settled = asyncio.get_running_loop(), asyncio.Event()
    on_saved = partial(loop.call_soon_threadsafe, settled.set)
    loop.run_in_executor(None, exchange.finish, on_saved).add_done_callback(lambda _: settled.set())
    await settled.wait()
