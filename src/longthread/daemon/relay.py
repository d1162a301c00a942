"""One HTTP exchange: the view goes up, and the provider's answer comes back untouched."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from functools import partial
from typing import NamedTuple

import aiohttp
from aiohttp import web
from multidict import CIMultiDict
from yarl import URL

from longthread.core.dialects.answers import OwnAnswer, read_answer, stream_events
from longthread.core.dialects.compression import decompress_start, readable_encodings
from longthread.core.dialects.refusals import Refusal, read_refusal
from longthread.daemon.upstream import Upstream, end_to_end
from longthread.engine.engine import Engine, Incoming, Turn
from longthread.jsontext import dumps

log = logging.getLogger(__name__)

_LARGEST_ERROR = 1 << 20
_RISKY_TOKENS = 16_000  # no view below this is held back for a late refusal
_LONGEST_HOLD = 10.0  # seconds


class Sent(NamedTuple):
    answer: aiohttp.ClientResponse
    chunks: list[bytes]  # what has been read of it
    turn: Turn | None  # if the provider accepted it


def own_response(answer: OwnAnswer) -> web.Response:
    return web.Response(body=answer.body, content_type=answer.content_type)


def cut_off(request: web.Request) -> None:
    """A cut answer must look cut: ending it in good order would pass it off as whole."""
    if request.transport:
        request.transport.close()


class Relay:
    def __init__(self, engine: Engine, upstream: Upstream) -> None:
        self._engine, self._upstream = engine, upstream
        self._largest_accepted: dict[tuple[str, str], int] = {}

    async def pass_through(self, request: web.Request, url: URL) -> web.StreamResponse:
        body = request.content.iter_any() if request.body_exists else None
        async with await self._upstream.send(request.method, url, end_to_end(request.headers), body) as answer:
            return await self.forward(request, Sent(answer, [], None))

    async def converse(self, request: web.Request, url: URL, incoming: Incoming, as_sent: bytes) -> web.StreamResponse:
        turn = await asyncio.to_thread(self._engine.prepare, incoming, time.time())
        if turn.own_answer:
            return own_response(turn.own_answer)
        async with self.send(end_to_end(request.headers), url, turn, as_sent) as sent:
            return await self.forward(request, sent)

    @asynccontextmanager
    async def send(self, given: CIMultiDict[str], url: URL, turn: Turn, as_sent: bytes) -> AsyncIterator[Sent]:
        """The provider's answer to this view, or to the last of those that were tried after it refused one."""
        while True:
            headers = given.copy()
            headers["Accept-Encoding"] = readable_encodings(headers.get("Accept-Encoding", ""))
            body = as_sent if turn.body is turn.incoming.body else turn.body
            if body is not as_sent:
                headers.popall("Content-Encoding", None)
            headers["Content-Length"] = str(len(body))
            async with await self._upstream.send("POST", url, headers, body) as answer:
                chunks: list[bytes] = []
                refusal = await self._refusal(answer, turn, chunks)
                again = await asyncio.to_thread(self._engine.retry, turn, refusal, time.time()) if refusal else None
                if not again:
                    yield Sent(answer, chunks, turn if answer.ok and not refusal else None)
                    return
            log.warning("The provider refused a view (%s). Sending another.", refusal)
            turn = again

    async def _refusal(self, answer: aiohttp.ClientResponse, turn: Turn, chunks: list[bytes]) -> Refusal | None:
        """Read into `chunks` as much as it takes to know whether another view could do better."""
        if not answer.ok:
            while sum(map(len, chunks)) < _LARGEST_ERROR and (chunk := await answer.content.readany()):
                chunks.append(chunk)
            return read_refusal(answer.status, _decoded(answer, chunks))
        dialect = turn.incoming.dialect
        if not (dialect.opening_events and self._is_a_risk(turn)):
            return None
        with suppress(TimeoutError):
            async with asyncio.timeout(_LONGEST_HOLD):
                while chunk := await answer.content.readany():
                    chunks.append(chunk)
                    events = stream_events(_decoded(answer, chunks))
                    if any(event.get("type") not in dialect.opening_events for event in events):
                        error = dialect.read_stream(events).error
                        return read_refusal(answer.status, dumps(error)) if error else None
        return None

    def _is_a_risk(self, turn: Turn) -> bool:
        """Some streams report an overflow after their opening events. Only a view of untried size waits for that."""
        if not turn.managed:
            return False
        key = turn.incoming.provider, turn.managed.placement.request.model
        return turn.managed.view.tokens > self._largest_accepted.get(key, _RISKY_TOKENS)

    async def forward(self, request: web.Request, sent: Sent) -> web.StreamResponse:
        answer, chunks, turn = sent
        response = web.StreamResponse(status=answer.status, reason=answer.reason, headers=end_to_end(answer.headers))
        unsent = b"".join(chunks)
        try:
            await response.prepare(request)
            while True:
                # The reply is in the journal before the client can know that it is complete.
                if turn and answer.content.at_eof():
                    finished, turn = turn, None
                    await self.record(finished, answer, chunks)
                await response.write(unsent)
                if answer.content.at_eof() and not turn:
                    break
                unsent = await answer.content.readany()
                if turn:
                    chunks.append(unsent)
            await response.write_eof()
        except (aiohttp.ClientError, ConnectionError):
            cut_off(request)
        finally:
            if turn:  # some clients hang up as soon as they have read the last event
                asyncio.get_running_loop().run_in_executor(None, self._record, turn, answer, chunks, lambda: None)
        return response

    async def record(self, turn: Turn, answer: aiohttp.ClientResponse, chunks: list[bytes]) -> None:
        """Returns once the reply is in the journal, or cannot be. The rest goes on, even if the client hangs up."""
        loop, settled = asyncio.get_running_loop(), asyncio.Event()
        on_saved = partial(loop.call_soon_threadsafe, settled.set)
        loop.run_in_executor(None, self._record, turn, answer, chunks, on_saved).add_done_callback(
            lambda _: settled.set()
        )
        await settled.wait()

    def _record(
        self, turn: Turn, response: aiohttp.ClientResponse, chunks: list[bytes], on_saved: Callable[[], object]
    ) -> None:
        if not turn.managed:
            return
        with self._engine.problems.survived("A reply could not be read.", turn.managed.placement.live.id):
            answer = read_answer(turn.incoming.dialect, _decoded(response, chunks))
            if answer.items:
                key = turn.incoming.provider, turn.managed.placement.request.model
                self._largest_accepted[key] = max(
                    self._largest_accepted.get(key, _RISKY_TOKENS), turn.managed.view.tokens
                )
            self._engine.record(turn, answer, time.time(), on_saved)
            if not answer.items and answer.error and (refusal := read_refusal(response.status, dumps(answer.error))):
                self._engine.retry(turn, refusal, time.time())  # too late to hide, but the agent's next try will fit


def _decoded(answer: aiohttp.ClientResponse, chunks: list[bytes]) -> bytes:
    return decompress_start(b"".join(chunks), answer.headers.get("Content-Encoding", ""))
