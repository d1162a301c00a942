"""Serving one client request with as many provider exchanges as the model's hidden tool calls need."""

import asyncio

import aiohttp
from aiohttp import web
from yarl import URL

from longthread.core.dialects.request import BadRequest
from longthread.daemon.relay import Relay, finish, forward, own_response
from longthread.daemon.tool_loop_output import Gathered, Outlet, Streamed
from longthread.daemon.upstream import end_to_end
from longthread.engine.engine import Engine, Incoming
from longthread.engine.tool_loop.history import HIDDEN_TOOLS, Histories
from longthread.engine.tool_loop.loop import ToolLoop
from longthread.jsontext import dumps


class HiddenLoop:
    def __init__(self, engine: Engine, relay: Relay) -> None:
        self._engine, self._relay = engine, relay
        self._histories = Histories(engine.database, engine.problems)

    async def converse(self, request: web.Request, url: URL, incoming: Incoming, as_sent: bytes) -> web.StreamResponse:
        history = await asyncio.to_thread(self._histories.restore, incoming)
        if not history:
            return await self._relay.converse(request, url, incoming, as_sent)
        kind = Streamed if history.request.field("stream") is True else Gathered
        outlet = kind(request, incoming.dialect.rounds(HIDDEN_TOOLS))
        try:
            return await self._go_round(request, url, ToolLoop(self._engine, history), outlet)
        except BadRequest as fault:  # as from a daemon that is being replaced
            if not outlet.begun:
                raise
            return await outlet.break_off(dumps(incoming.dialect.error(fault.status, f"longthread: {fault}")))
        except (aiohttp.ClientError, ConnectionError, TimeoutError):
            if not outlet.begun:
                raise
            return await outlet.break_off()

    async def _go_round(self, request: web.Request, url: URL, loop: ToolLoop, outlet: Outlet) -> web.StreamResponse:
        headers = end_to_end(request.headers)
        headers.popall("Content-Encoding", None)
        headers["Accept-Encoding"] = "identity"
        while True:
            exchange = await asyncio.to_thread(loop.next_exchange)
            if exchange.own_answer:
                return own_response(exchange.own_answer)
            async with self._relay.send(headers, url, exchange, exchange.attempt.incoming.body) as answer:
                if exchange.is_refused or answer.headers.get("Content-Encoding", "identity") != "identity":
                    error = exchange.received
                    return await (outlet.break_off(error) if outlet.begun else forward(request, answer, exchange))
                try:
                    is_whole = await outlet.take(answer, exchange)
                finally:  # a round that is cut short is billed too
                    await finish(exchange)
            if not is_whole:
                return await outlet.close()
            if not await asyncio.to_thread(loop.take_answer, exchange):
                await asyncio.to_thread(loop.remember, outlet.conclude())
                return await outlet.close()
            await outlet.go_on()
