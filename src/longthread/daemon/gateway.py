"""Routing one user's requests: from a base URL to its provider and checkout, and on to the relay."""

import asyncio
import io
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import TYPE_CHECKING

import aiohttp
from aiohttp import web
from sqlalchemy.exc import DBAPIError
from yarl import URL

from longthread.agents.base_urls import GLOBAL, UNRECORDED, WITH_TOOLS, unknown_provider, upstreams
from longthread.config.live import LiveConfig
from longthread.core.agents.headers import read_caller
from longthread.core.dialects import dialect_for
from longthread.core.dialects.compression import decompress, too_large
from longthread.core.dialects.request import BadRequest
from longthread.core.journal.handover import split_handover
from longthread.daemon.relay import Relay
from longthread.daemon.upstream import Upstream
from longthread.engine.engine import Engine, Incoming
from longthread.engine.workdir import Locator
from longthread.store.projects import NOWHERE, Checkout, find_checkout

if TYPE_CHECKING:
    from longthread.daemon.tool_loop import HiddenLoop

TRUSTED_SECONDS = 5  # then a checkout is read again: a new clone or a grant gives a folder another project


class Gateway:
    def __init__(self, engine: Engine, upstream: Upstream, config: LiveConfig) -> None:
        self.engine, self._config = engine, config
        self._relay, self._locator = Relay(engine, upstream), Locator(engine.database)
        self._upstreams: dict[str, str] = {}
        self._checkouts: dict[str, tuple[Checkout, float]] = {}  # each with the time until which it is trusted
        self.uploads = 0  # requests whose body is still arriving

    async def handle(self, request: web.Request) -> web.StreamResponse:
        if self.engine.config is not self._config.config:
            self.engine.config, self._upstreams = self._config.config, {}
        named = request.match_info["provider"]
        provider, offers_tools = named.removesuffix(WITH_TOOLS), named.endswith(WITH_TOOLS)
        upstream = self._upstreams.get(provider) or await asyncio.to_thread(self._find_upstream, provider)
        marked, handover = split_handover(request.match_info["checkout"])
        place, recorded = marked.removesuffix(UNRECORDED), not marked.endswith(UNRECORDED)
        checkout = None if place == GLOBAL else await self._checkout(place)
        if request.headers.get("Upgrade", "").lower() == "websocket":
            raise BadRequest("longthread cannot see the history over a WebSocket. Use HTTP.", 426)
        path, mark, query = request.raw_path.partition("?")
        rest = "".join(f"/{segment}" for segment in path.split("/")[4:])
        url = URL(f"{URL(upstream)}".rstrip("/") + rest + mark + query, encoded=True)
        dialect = dialect_for(rest) if request.method == "POST" else None
        try:
            if not dialect:
                return await self._relay.pass_through(request, url)
            caller = read_caller(request.headers)
            with self._uploading():
                as_sent, body = await self._read_body(request)
                checkout = checkout or await asyncio.to_thread(self._locator.checkout_for, dialect, body, caller.hint)
            incoming = Incoming(
                dialect,
                body,
                checkout,
                provider,
                caller,
                rest + mark + query,
                recorded=recorded,
                host=url.host or "",
                handover=handover,
            )
            relay = self._hidden_loop if offers_tools else self._relay
            return await relay.converse(request, url, incoming, as_sent)
        except (aiohttp.ClientError, TimeoutError) as fault:
            # Other kinds of error print the URL or the headers, where a key may be.
            cause = fault if isinstance(fault, aiohttp.ClientConnectorError) else type(fault).__name__
            raise BadRequest(
                f"No answer from the provider {provider!r} at {url.host}: {cause}. Check its url and your network.", 502
            ) from None

    @cached_property
    def _hidden_loop(self) -> "HiddenLoop":
        from longthread.daemon.tool_loop import HiddenLoop  # the tools take much memory, and few users ask for them

        return HiddenLoop(self.engine, self._relay)

    @contextmanager
    def _uploading(self) -> Iterator[None]:
        self.uploads += 1
        try:
            yield
        finally:
            self.uploads -= 1

    async def _read_body(self, request: web.Request) -> tuple[bytes, bytes]:
        """The body as it was sent, and the same decompressed."""
        limit = self.engine.config.max_body_mib << 20
        received = io.BytesIO()  # it grows in place and gives up its buffer, where joining chunks would copy them
        if (request.content_length or 0) > limit:
            raise too_large(limit)
        while not request.content.at_eof():
            chunk, _ = await request.content.readchunk()  # the other ways to read join chunks, which is one more copy
            received.write(chunk)
            if received.tell() > limit:
                raise too_large(limit)
        body, encoding = received.getvalue(), request.headers.get("Content-Encoding")
        return body, await asyncio.to_thread(decompress, body, encoding, limit) if encoding else body

    def _find_upstream(self, provider: str) -> str:
        """Look up a provider, which may have been added since the daemon started."""
        known, config = self._upstreams, self.engine.config  # taken first, so that a reload discards what is added
        try:
            named = upstreams(self.engine.database, config)
        except DBAPIError as fault:
            if provider not in (named := config.upstreams()):
                cause = f"The store, which has the address of {provider[:40]!r}, says: {fault.orig}."
                raise BadRequest(f"{cause} Run `longthread doctor`.", 503) from None
        if not self.engine.database.sees_code:  # a member must not send a shared daemon to an address of their own
            allowed = config.upstreams().values()
            named = {name: url for name, url in named.items() if url in allowed}
        known.update(named)
        if provider not in known:
            raise BadRequest(self._config.fault or unknown_provider(provider, known), 404)
        return known[provider]

    async def _checkout(self, checkout_id: str) -> Checkout:
        checkout, until = self._checkouts.get(checkout_id, (None, 0.0))
        if checkout and time.monotonic() < until:
            return checkout
        if checkout_id.isalnum():
            try:
                checkout = await asyncio.to_thread(find_checkout, self.engine.database, checkout_id)
            except DBAPIError:  # the request goes through all the same
                return checkout or NOWHERE
        if not checkout:
            raise BadRequest("The URL names no known project. Run `longthread url PROVIDER` in the project.", 404)
        self._checkouts[checkout_id] = checkout, time.monotonic() + TRUSTED_SECONDS
        return checkout
