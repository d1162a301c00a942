"""How the rounds reach the client: event by event, or in one body."""

import re
from abc import ABC, abstractmethod

import aiohttp
from aiohttp import web
from multidict import CIMultiDict

from longthread.core.dialects.answers import frame, parsed, stream_events
from longthread.core.dialects.rounds import Rounds
from longthread.daemon.relay import cut_off
from longthread.daemon.upstream import end_to_end
from longthread.engine.exchange import Exchange
from longthread.jsontext import JsonObject, as_object, as_objects, dumps

_EVENT_END = re.compile(rb"\r?\n\r?\n")


class Outlet(ABC):
    def __init__(self, request: web.Request, rounds: Rounds) -> None:
        self._request, self._rounds = request, rounds
        self.begun: web.StreamResponse | None = None  # once the client has a status, it cannot get another

    @abstractmethod
    async def take(self, answer: aiohttp.ClientResponse, exchange: Exchange) -> bool:
        """Read one round into the exchange. False if the answer is incomplete, which ends the loop."""

    @abstractmethod
    async def go_on(self) -> None:
        """Another round follows."""

    @abstractmethod
    def conclude(self) -> bytes:
        """No round follows. Gives the whole answer as the client will have it."""

    @abstractmethod
    async def close(self) -> web.StreamResponse: ...

    async def break_off(self, error: bytes = b"") -> web.StreamResponse:
        """End a stream that has begun. Every dialect's error body is also an event that its SDK raises."""
        assert self.begun
        if event := as_object(parsed(error)):
            await self.begun.write(frame(event))
        cut_off(self._request)
        return self.begun


class Streamed(Outlet):
    def __init__(self, request: web.Request, rounds: Rounds) -> None:
        super().__init__(request, rounds)
        self._written: list[bytes] = []
        self._closing = b""

    async def take(self, answer: aiohttp.ClientResponse, exchange: Exchange) -> bool:
        if not self.begun:
            self.begun = web.StreamResponse(status=answer.status, headers=_headers(answer))
            await self.begun.prepare(self._request)
        unframed = await self._pass_on(exchange.received)
        while chunk := await answer.content.readany():
            exchange.receive(chunk)
            unframed = await self._pass_on(unframed + chunk)
        await self._pass_on(unframed and unframed + b"\n\n")
        return self._rounds.has_ended

    async def go_on(self) -> None:
        await self._write(b"".join(map(frame, self._rounds.end_round(is_last=False))))

    def conclude(self) -> bytes:
        self._closing = b"".join(map(frame, self._rounds.end_round(is_last=True)))
        return b"".join([*self._written, self._closing])

    async def close(self) -> web.StreamResponse:
        assert self.begun
        await self.begun.write_eof(self._closing)
        return self.begun

    async def _pass_on(self, data: bytes) -> bytes:
        """Gives what is left after the last whole event."""
        *blocks, rest = _EVENT_END.split(data)
        await self._write(b"".join(map(self._shown, blocks)))
        return rest

    def _shown(self, block: bytes) -> bytes:
        if events := stream_events(block):
            return b"".join(frame(shown) for event in events for shown in self._rounds.event(event))
        return b"" if block.endswith(b"[DONE]") else block + b"\n\n"  # such as a comment that keeps the line open

    async def _write(self, data: bytes) -> None:
        if data and self.begun:
            self._written.append(data)
            await self.begun.write(data)


class Gathered(Outlet):
    """Sends all rounds in one body. A single round with no hidden call, or an unreadable one, goes as it came."""

    def __init__(self, request: web.Request, rounds: Rounds) -> None:
        super().__init__(request, rounds)
        self._response = web.Response()
        self._body = b""
        self._answers: list[JsonObject] = []
        self._events: list[JsonObject | str] = []  # where the body is a stream in one JSON array

    async def take(self, answer: aiohttp.ClientResponse, exchange: Exchange) -> bool:
        exchange.receive(await answer.content.read())
        self._response = web.Response(status=answer.status, headers=_headers(answer))
        self._body = exchange.received
        if isinstance(whole := parsed(self._body), list):
            self._events += [shown for event in as_objects(whole) for shown in self._rounds.event(event)]
            return self._rounds.has_ended
        self._answers.append(as_object(whole))
        return bool(self._answers[-1]) and not self._answers[-1].get("error")

    async def go_on(self) -> None:
        if not self._answers:
            self._events += self._rounds.end_round(is_last=False)

    def conclude(self) -> bytes:
        rounds = self._rounds
        whole = rounds.whole(self._answers) if self._answers else [*self._events, *rounds.end_round(is_last=True)]
        if rounds.has_hidden:
            self._body = dumps(whole)
        return self._body

    async def close(self) -> web.StreamResponse:
        self._response.body = self._body
        return self._response


def _headers(answer: aiohttp.ClientResponse) -> CIMultiDict[str]:
    headers = end_to_end(answer.headers)
    headers.popall("Content-Length", None)
    return headers
