"""The life of the daemon process."""

import asyncio
import logging
import os
import signal
import socket
import ssl
import traceback
from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import (
    AbstractAsyncContextManager,
    AbstractContextManager,
    AsyncExitStack,
    asynccontextmanager,
    suppress,
)

from aiohttp import web
from filelock import FileLock, Timeout
from sqlalchemy.exc import DBAPIError

from longthread.config.config import load_config
from longthread.config.home import Home
from longthread.config.live import LiveConfig
from longthread.config.model_catalog import model_facts
from longthread.daemon import tuning
from longthread.daemon.control import listen
from longthread.daemon.gateway import Gateway
from longthread.daemon.remote_listener import RemoteListener
from longthread.daemon.routes import Routes
from longthread.daemon.shutdown import RetiringEngine, Shutdown
from longthread.daemon.upstream import Upstream
from longthread.daemon.users import Members, OneUser, Users
from longthread.daemon.watched_store import WatchedStore
from longthread.daemon.worker_keeper import WorkerKeeper
from longthread.errors import UserError
from longthread.store.connect import open_store
from longthread.store.database import Database
from longthread.store.projects import separate_mixed_projects

log = logging.getLogger(__name__)

_DRAIN_SECONDS = 600  # how long running answers may go on after a stop
_UPLOAD_SECONDS = 10
_POLL_SECONDS = 0.02
_READ_BUFFER = 4 << 20
_THREADS = 32


def _without_error_text(record: logging.LogRecord) -> bool:
    """aiohttp quotes the header that it could not parse, and that may be a key. The error's type and place stay."""
    if record.exc_info and (fault := record.exc_info[1]):
        place = "".join(traceback.format_tb(fault.__traceback__))
        record.msg, record.args, record.exc_info = "A request failed with %s.\n%s", (type(fault).__name__, place), None
    return True


log.addFilter(_without_error_text)


def serve(home: Home, port: int | None, remote: RemoteListener | None = None) -> None:
    """Run in the foreground until a signal or `stop` ends it."""
    run_until_stopped(running(home, port, remote))


def run_until_stopped(daemon: AbstractAsyncContextManager[asyncio.Event]) -> None:
    os.umask(0o077)
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(message)s")
    logging.getLogger("alembic").setLevel(logging.WARNING)
    tuning.keep_pauses_short()
    tuning.reuse_memory()
    try:
        from uvloop import run
    except ImportError:
        from asyncio import run  # type: ignore[assignment]
    run(_until_stopped(daemon))


async def _until_stopped(daemon: AbstractAsyncContextManager[asyncio.Event]) -> None:
    loop = asyncio.get_running_loop()
    loop.set_default_executor(ThreadPoolExecutor(_THREADS))
    async with daemon as stopping:
        for number in signal.SIGINT, signal.SIGTERM:
            with suppress(NotImplementedError):
                loop.add_signal_handler(number, stopping.set)
        await stopping.wait()
        for number in signal.SIGINT, signal.SIGTERM:  # a second one need not wait for running answers
            with suppress(NotImplementedError):
                loop.remove_signal_handler(number)
            signal.signal(number, signal.SIG_DFL)


@asynccontextmanager
async def running(home: Home, port: int | None, remote: RemoteListener | None = None) -> AsyncIterator[asyncio.Event]:
    """A daemon on the current event loop. The event is set when it is asked to stop. Port 0 takes a free one."""
    port, shutdown = home.next_port() if port is None else port, Shutdown()
    with _only_daemon(home), listen(home, port) as listener:
        async with serving(home, listener, shutdown, remote):
            yield shutdown.stopping


@asynccontextmanager
async def serving(
    home: Home, listener: socket.socket, shutdown: Shutdown, remote: RemoteListener | None = None
) -> AsyncIterator[None]:
    """Answer on the socket. Leaving the block closes it, and waits for running answers."""
    config = LiveConfig(home, load_config(home.config_file))
    is_shared = bool(config.config.store.url) and not home.team_token()
    if remote and not is_shared:
        raise UserError(
            "--listen lets other machines in, so it needs team tokens. "
            "Set [store] url to the team's store as its owner, with no token of your own; see docs/teams.md."
        )
    config.refresh()
    async with AsyncExitStack() as stack:  # it unwinds from the last line up
        store = stack.enter_context(WatchedStore(lambda: open_store(home), home.not_recording))
        stack.push_async_callback((upstream := Upstream()).close)
        engine = RetiringEngine(store, config.config, home)
        engines, keeper = [engine], WorkerKeeper(home, engine)

        def open_gateway(database: Database) -> Gateway:
            engines.append(members := RetiringEngine(database, config.config, home, engine.held))
            keeper.watch(members)
            return Gateway(members, upstream, config)

        users = Members(store, open_gateway) if is_shared else OneUser(home.token(), Gateway(engine, upstream, config))
        stack.enter_context(store.recovering(users.catch_up))
        with suppress(UserError, DBAPIError):  # a failing store is reported elsewhere, and must not stop us
            await asyncio.to_thread(separate_mixed_projects, store)
        routes = Routes(home, config, engine, users, shutdown, store)
        model_facts(config.config, "")  # loads the catalog now, and not on somebody's first request
        background = asyncio.create_task(keeper.run())
        stack.push_async_callback(asyncio.wait, [background])
        stack.callback(background.cancel)
        sites = [await _site(stack, routes.application(with_controls=True), listener)]
        if remote:
            tls, door = remote.tls(), stack.enter_context(remote.listen())
            sites.append(await _site(stack, routes.application(with_controls=False), door, tls))
            log.info("Members come in at %s", sites[-1].name)
        log.info("longthread is listening on 127.0.0.1:%d", listener.getsockname()[1])
        yield
        background.cancel()  # now, so that a successor's worker need not wait for ours
        for site in sites:
            await site.stop()
        await _finish_uploads(users)
        if shutdown.start_successor:
            for each in engines:
                await asyncio.to_thread(each.retire)
            shutdown.start_successor()


async def _site(
    stack: AsyncExitStack, application: web.Application, listener: socket.socket, tls: ssl.SSLContext | None = None
) -> web.SockSite:
    runner = web.AppRunner(
        application,
        handler_cancellation=True,
        auto_decompress=False,
        access_log=None,  # every URL holds the token
        logger=log,
        read_bufsize=_READ_BUFFER,
        max_field_size=1 << 16,
        shutdown_timeout=_DRAIN_SECONDS,
    )
    await runner.setup()
    stack.push_async_callback(runner.cleanup)
    site = web.SockSite(runner, listener, ssl_context=tls)
    await site.start()
    return site


async def _finish_uploads(users: Users) -> None:
    """Once aiohttp is shutting down it reads nothing more, and half a request would hang."""
    with suppress(TimeoutError):
        async with asyncio.timeout(_UPLOAD_SECONDS):
            while any(gateway.uploads for gateway in users.gateways()):
                await asyncio.sleep(_POLL_SECONDS)


def _only_daemon(home: Home) -> AbstractContextManager[object]:
    try:
        with home.turn_at_lock():
            return FileLock(home.daemon_lock, mode=0o600).acquire(timeout=1)
    except Timeout:
        raise UserError(
            f"longthread is already running on port {home.last_port()}. Use it, or end it with `longthread stop`."
        ) from None
