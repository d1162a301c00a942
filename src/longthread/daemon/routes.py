"""The daemon's HTTP routes. They are listed in docs/reference.md."""

import asyncio
import hmac
import io
import os
import time
from importlib.metadata import version

import aiohttp
from aiohttp import web
from aiohttp.typedefs import Handler
from sqlalchemy.exc import DBAPIError
from yarl import URL

from longthread.care import metrics
from longthread.daemon.life import Life
from longthread.daemon.watched_store import WatchedStore
from longthread.dashboard.server import Dashboard
from longthread.dashboard.site import Site
from longthread.jsontext import dumps
from longthread.proxy.addresses import GLOBAL, unknown_provider, upstreams
from longthread.proxy.caller import read_caller
from longthread.proxy.engine import Engine, Incoming
from longthread.proxy.relay import Relay
from longthread.proxy.workdir import Locator
from longthread.settings.home import Home
from longthread.settings.live import LiveConfig
from longthread.store.problems import Problem
from longthread.store.projects import NOWHERE, Checkout, find_checkout
from longthread.wire import DIALECTS, dialect_for
from longthread.wire.compression import decompress, too_large
from longthread.wire.request import BadRequest

_WITHOUT_AGENT_TOKEN = ("health", "metrics", "dashboard")


class Routes:
    def __init__(self, home: Home, engine: Engine, relay: Relay, life: Life, store: WatchedStore) -> None:
        self._home, self._engine, self._relay, self._life, self._store = home, engine, relay, life, store
        self._token, self._version = home.token().encode(), version("longthread")
        self._dashboard_token = home.dashboard_token().encode()
        self._upstreams: dict[str, str] = {}
        self._config = LiveConfig(home, engine.config)
        self._follow_config()
        self._checkouts: dict[str, Checkout] = {}
        self._locator = Locator(engine.database)
        self._metrics = metrics.Metrics(engine.database)
        self.uploads = 0  # requests whose body is still arriving

    def application(self) -> web.Application:
        application = web.Application(middlewares=[self._guard])
        application.router.add_get("/healthz", self._health, name="health")
        application.router.add_get("/metrics", self._scrape, name="metrics")
        application.router.add_get("/{token}/_/daemon", self._describe)
        application.router.add_post("/{token}/_/stop", self._stop)
        application.router.add_post("/{token}/_/upgrade", self._upgrade)
        Dashboard(Site(self._home, self._engine.database, self._unsaved_problems)).mount(application.router)
        application.router.add_route("*", "/{token}/{provider}/{checkout}{rest:(/.*)?}", self._proxy)
        return application

    @web.middleware
    async def _guard(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        """Check the token before anything is read, and give every error the shape that the client expects."""
        self._follow_config()
        try:
            token = request.path.split("/")[1].encode(errors="replace")
            route = request.match_info.route.name
            if route == "dashboard" and not hmac.compare_digest(token, self._dashboard_token):
                raise BadRequest("The token in the URL is wrong. Run `longthread dashboard`.", 401)
            if route not in _WITHOUT_AGENT_TOKEN and not hmac.compare_digest(token, self._token):
                raise BadRequest("The token in the URL is wrong. `longthread url PROVIDER` prints the base URL.", 401)
            return await handler(request)
        except BadRequest as fault:
            return _error(request, fault.status, str(fault))
        except web.HTTPException as fault:
            return _error(request, fault.status, "No such route. `longthread url PROVIDER` prints the base URL.")

    def _follow_config(self) -> None:
        if self._config.refresh():
            self._engine.config, self._upstreams = self._config.config, {}

    def _unsaved_problems(self) -> list[Problem]:
        return [*self._engine.problems.unsaved.copy(), *self._store.problems()]

    async def _health(self, request: web.Request) -> web.Response:
        return web.Response(text="ok\n")

    async def _scrape(self, request: web.Request) -> web.Response:
        scheme, _, token = request.headers.get("Authorization", "").partition(" ")
        if scheme.lower() != "bearer" or not hmac.compare_digest(token.strip().encode(errors="replace"), self._token):
            advice = "longthread: Send the file `token` of the data folder as a bearer token.\n"
            return web.Response(status=401, text=advice, headers={"WWW-Authenticate": "Bearer"})
        body = await asyncio.to_thread(self._metrics.render)
        return web.Response(body=body, headers={"Content-Type": metrics.CONTENT_TYPE})

    async def _describe(self, request: web.Request) -> web.Response:
        problems = [problem._asdict() for problem in self._unsaved_problems()]
        if self._config.fault:
            for text in self._config.fault, "The daemon goes on with the last good config.":
                problems.append(Problem(None, time.time(), text)._asdict())
        supervisor = os.getppid() if self._life.upgrade else None
        process = {"pid": os.getpid(), "supervisor": supervisor, "version": self._version}
        return web.json_response({**process, "problems": problems, "cache": self._engine.held.usage()})

    async def _upgrade(self, request: web.Request) -> web.Response:
        if not self._life.upgrade:
            raise BadRequest("This daemon runs in the foreground. Restart it yourself.", 409)
        self._life.upgrade()
        return web.json_response({})

    async def _stop(self, request: web.Request) -> web.Response:
        self._life.stopping.set()
        return web.json_response({})

    async def _proxy(self, request: web.Request) -> web.StreamResponse:
        provider = request.match_info["provider"]
        upstream = self._upstreams.get(provider) or await asyncio.to_thread(self._find_upstream, provider)
        place = request.match_info["checkout"]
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
            self.uploads += 1
            try:
                as_sent, body = await self._read_body(request)
                checkout = checkout or await asyncio.to_thread(self._locator.checkout_for, dialect, body, caller.hint)
            finally:
                self.uploads -= 1
            incoming = Incoming(dialect, body, checkout, provider, caller, rest + mark + query)
            return await self._relay.converse(request, url, incoming, as_sent)
        except (aiohttp.ClientError, TimeoutError) as fault:
            # Other kinds of error print the URL or the headers, where a key may be.
            cause = fault if isinstance(fault, aiohttp.ClientConnectorError) else type(fault).__name__
            message = (
                f"No answer from the provider {provider!r} at {url.host}: {cause}. Check its url and your network."
            )
            return _error(request, 502, message)

    async def _read_body(self, request: web.Request) -> tuple[bytes, bytes]:
        """As it was sent, and decompressed."""
        limit = self._engine.config.max_body_mib << 20
        received = io.BytesIO()  # it grows in place and gives up its buffer, where joining chunks would copy them
        if (request.content_length or 0) > limit:
            raise too_large(limit)
        async for chunk in request.content.iter_any():  # iter_chunks can spin for ever on an empty body
            received.write(chunk)
            if received.tell() > limit:
                raise too_large(limit)
        body, encoding = received.getvalue(), request.headers.get("Content-Encoding")
        return body, await asyncio.to_thread(decompress, body, encoding, limit) if encoding else body

    def _find_upstream(self, provider: str) -> str:
        """It may have been named since the daemon started."""
        known = self._upstreams  # taken first, so that a reload meanwhile discards what is added here
        try:
            known.update(upstreams(self._engine.database, self._engine.config))
        except DBAPIError as fault:
            known.update(self._engine.config.upstreams())
            if provider not in known:
                cause = f"The store, which has the address of {provider[:40]!r}, says: {fault.orig}."
                raise BadRequest(f"{cause} Run `longthread doctor`.", 503) from None
        if provider not in known:
            raise BadRequest(self._config.fault or unknown_provider(provider, known), 404)
        return known[provider]

    async def _checkout(self, checkout_id: str) -> Checkout:
        checkout = self._checkouts.get(checkout_id)
        if not checkout and checkout_id.isalnum():
            try:
                checkout = await asyncio.to_thread(find_checkout, self._engine.database, checkout_id)
            except DBAPIError:  # the request goes through all the same
                return NOWHERE
        if not checkout:
            raise BadRequest("The URL names no known project. Run `longthread url PROVIDER` in the project.", 404)
        self._checkouts[checkout_id] = checkout
        return checkout


def _error(request: web.Request, status: int, message: str) -> web.Response:
    guess = DIALECTS["anthropic" if "anthropic-version" in request.headers else "chat"]
    body = dumps((dialect_for(request.path) or guess).error(status, f"longthread: {message}"))
    return web.Response(status=status, body=body, content_type="application/json")
