"""The dashboard's routes. The daemon has checked the token; this checks that the caller is our own page."""

import asyncio
import logging
import re
import traceback
from pathlib import Path

from aiohttp import web
from sqlalchemy.exc import DBAPIError

from longthread.daemon.dashboard.actions import find_action, perform
from longthread.daemon.dashboard.site import Site
from longthread.errors import UserError
from longthread.jsontext import dumps, loads

log = logging.getLogger(__name__)

_STATIC = Path(__file__).parent / "static"
_FILE = re.compile(r"(?:pages/)?[a-z_]+\.(html|css|js|svg)")
_TYPES = {"html": "text/html", "css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}
_LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d+)?")  # any port, so that an SSH tunnel works
_AT_ONCE = 4  # the threads are shared with the agents' requests
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'; trusted-types 'none'"
    ),
    "Referrer-Policy": "no-referrer",  # the token is in the URL
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}


class Dashboard:
    def __init__(self, site: Site) -> None:
        self._site = site
        self._turns = asyncio.Semaphore(_AT_ONCE)

    def mount(self, router: web.UrlDispatcher) -> None:
        router.add_route("*", "/{token}/_/dashboard{path:(/.*)?}", self._answer, name="dashboard")

    async def _answer(self, request: web.Request) -> web.Response:
        response = _refusal(request) or await self._route(request)
        response.headers.update(_HEADERS)
        return response

    async def _route(self, request: web.Request) -> web.Response:
        match request.match_info["path"].split("/")[1:]:
            case []:
                return web.Response(status=308, headers={"Location": "dashboard/"})
            case ["api", page, name]:
                body = await request.read()
                async with self._turns:
                    return await asyncio.to_thread(self._act, request, page, name, body)
            case parts:
                return await asyncio.to_thread(_file, "/".join(parts) or "index.html")

    def _act(self, request: web.Request, page: str, name: str, body: bytes) -> web.Response:
        try:
            if not (action := find_action(request.method, page, name)):
                return _error(404, "The daemon has no such action. Reload the page.")
            arguments = dict(request.query) if request.method == "GET" else _parse(body)
            return web.Response(body=perform(action, self._site, arguments), content_type="application/json")
        except UserError as fault:
            return _error(422, str(fault))
        except DBAPIError as fault:
            return _error(503, f"longthread is not recording. The store says: {fault.orig}. Run `longthread doctor`.")
        except Exception as fault:
            # Its message could quote the conversation; its type and place cannot.
            log.error(
                "%s in the dashboard\n%s", type(fault).__name__, "".join(traceback.format_tb(fault.__traceback__))
            )
            return _error(500, f"A bug in longthread raised {type(fault).__name__}; see daemon.log.")


def _refusal(request: web.Request) -> web.Response | None:
    host = request.headers.get("Host", "")
    if not _LOOPBACK.fullmatch(host):
        return _error(403, "The dashboard answers only at 127.0.0.1 or localhost. Run `longthread dashboard`.")
    if request.headers.get("Origin", f"http://{host}") != f"http://{host}":
        return _error(403, "The dashboard does not answer other sites' pages.")
    if request.method == "POST" and request.content_type != "application/json":
        return _error(415, "Send the arguments as application/json.")
    return None


def _parse(body: bytes) -> dict[str, object]:
    try:
        if isinstance(arguments := loads(body), dict):
            return arguments
    except (ValueError, RecursionError):
        pass
    raise UserError("The request is not a JSON object. Reload the page.")


def _file(name: str) -> web.Response:
    if not ((found := _FILE.fullmatch(name)) and (_STATIC / name).is_file()):
        return _error(404, "The dashboard has no such file.")
    return web.Response(body=(_STATIC / name).read_bytes(), content_type=_TYPES[found[1]], charset="utf-8")


def _error(status: int, message: str) -> web.Response:
    return web.Response(status=status, body=dumps({"error": message}), content_type="application/json")
