"""The daemon's HTTP routes. They are listed in docs/reference.md."""

import asyncio
import os
import time
from importlib.metadata import version

from aiohttp import web
from aiohttp.typedefs import Handler

from longthread.config.home import Home
from longthread.config.live import LiveConfig
from longthread.core.dialects import DIALECTS, dialect_for
from longthread.core.dialects.request import BadRequest
from longthread.daemon import metrics
from longthread.daemon.dashboard.server import Dashboard
from longthread.daemon.dashboard.site import Site
from longthread.daemon.shutdown import Shutdown
from longthread.daemon.users import WRONG_TOKEN, OneUser, Users, is_same
from longthread.daemon.watched_store import WatchedStore
from longthread.engine.engine import Engine
from longthread.jsontext import JsonObject, dumps
from longthread.store.problems import Problem

_WITHOUT_AGENT_TOKEN = ("health", "metrics", "dashboard", "proxy")  # each has a check of its own, or needs none


class Routes:
    def __init__(
        self, home: Home, config: LiveConfig, engine: Engine, users: Users, shutdown: Shutdown, store: WatchedStore
    ) -> None:
        self._home, self._config, self._engine = home, config, engine
        self._users, self._shutdown, self._store = users, shutdown, store
        self._token, self._dashboard_token = home.token(), home.dashboard_token()
        self._version = version("longthread")
        self._metrics = metrics.Metrics(store)

    def application(self, *, with_controls: bool) -> web.Application:
        """The aiohttp application. The control routes are served only to this machine."""
        application = web.Application(middlewares=[self._guard])
        application.router.add_get("/healthz", self._health, name="health")
        if with_controls:
            application.router.add_get("/metrics", self._scrape, name="metrics")
            application.router.add_get("/{token}/_/daemon", self._describe)
            application.router.add_post("/{token}/_/stop", self._stop)
            application.router.add_post("/{token}/_/upgrade", self._upgrade)
        if isinstance(self._users, OneUser):  # a shared daemon's would show every member's sessions
            Dashboard(Site(self._home, self._store, self._unsaved_problems)).mount(application.router)
        application.router.add_route("*", "/{token}/{provider}/{checkout}{rest:(/.*)?}", self._proxy, name="proxy")
        return application

    @web.middleware
    async def _guard(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        """Check the token before anything is read, and give every error the shape that the client expects."""
        self._config.refresh()
        try:
            token, route = request.path.split("/")[1], request.match_info.route.name
            if route == "dashboard" and not is_same(token, self._dashboard_token):
                raise BadRequest("The token in the URL is wrong. Run `longthread dashboard`.", 401)
            if route not in _WITHOUT_AGENT_TOKEN and not is_same(token, self._token):
                raise BadRequest(WRONG_TOKEN, 401)
            return await handler(request)
        except BadRequest as fault:
            return _error(request, fault.status, str(fault), fault.error)
        except web.HTTPException as fault:
            return _error(request, fault.status, "No such route. `longthread url PROVIDER` prints the base URL.")

    def _unsaved_problems(self) -> list[Problem]:
        return [*self._engine.problems.unsaved.copy(), *self._store.problems()]

    async def _health(self, request: web.Request) -> web.Response:
        return web.Response(text="ok\n")

    async def _scrape(self, request: web.Request) -> web.Response:
        scheme, _, token = request.headers.get("Authorization", "").partition(" ")
        if scheme.lower() != "bearer" or not is_same(token.strip(), self._token):
            advice = "longthread: Send the file `token` of the data folder as a bearer token.\n"
            return web.Response(status=401, text=advice, headers={"WWW-Authenticate": "Bearer"})
        body = await asyncio.to_thread(self._metrics.render)
        return web.Response(body=body, headers={"Content-Type": metrics.CONTENT_TYPE})

    async def _describe(self, request: web.Request) -> web.Response:
        problems = [problem._asdict() for problem in self._unsaved_problems()]
        if self._config.fault:
            for text in self._config.fault, "The daemon goes on with the last good config.":
                problems.append(Problem(None, time.time(), text)._asdict())
        supervisor = os.getppid() if self._shutdown.upgrade else None
        process = {"pid": os.getpid(), "supervisor": supervisor, "version": self._version}
        return web.json_response({**process, "problems": problems, "cache": self._engine.held.usage()})

    async def _upgrade(self, request: web.Request) -> web.Response:
        if not self._shutdown.upgrade:
            raise BadRequest("This daemon runs in the foreground. Restart it yourself.", 409)
        self._shutdown.upgrade()
        return web.json_response({})

    async def _stop(self, request: web.Request) -> web.Response:
        self._shutdown.stopping.set()
        return web.json_response({})

    async def _proxy(self, request: web.Request) -> web.StreamResponse:
        gateway = await self._users.admit(request.match_info["token"])
        return await gateway.handle(request)


def _error(request: web.Request, status: int, message: str, error: JsonObject | None = None) -> web.Response:
    guess = DIALECTS["anthropic" if "anthropic-version" in request.headers else "chat"]
    body = dumps(error or (dialect_for(request.path) or guess).error(status, f"longthread: {message}"))
    return web.Response(status=status, body=body, content_type="application/json")
