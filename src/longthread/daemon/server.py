"""The life of the daemon process."""

import asyncio
import errno
import logging
import os
import signal
import socket
import traceback
from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, asynccontextmanager, suppress

from aiohttp import web
from filelock import FileLock, Timeout

from longthread.daemon.routes import Routes
from longthread.errors import UserError
from longthread.proxy.catalog import model_facts
from longthread.proxy.engine import Engine
from longthread.proxy.relay import Relay
from longthread.proxy.upstream import Upstream
from longthread.settings.config import load_config
from longthread.settings.home import Home
from longthread.store.database import Database

log = logging.getLogger(__name__)

_DRAIN_SECONDS = 600  # how long running answers may go on after a stop
_READ_BUFFER = 4 << 20
_THREADS = 32


def _without_error_text(record: logging.LogRecord) -> bool:
    """aiohttp quotes the header that it could not parse, and that may be a key. The error's type and place stay."""
    if record.exc_info and (fault := record.exc_info[1]):
        place = "".join(traceback.format_tb(fault.__traceback__))
        record.msg, record.args, record.exc_info = "A request failed with %s.\n%s", (type(fault).__name__, place), None
    return True


log.addFilter(_without_error_text)


def serve(home: Home, port: int | None) -> None:
    """Run until a signal or `stop` ends it."""
    os.umask(0o077)
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(message)s")
    logging.getLogger("alembic").setLevel(logging.WARNING)
    try:
        from uvloop import run
    except ImportError:
        from asyncio import run  # type: ignore[assignment]
    run(_serve(home, port))


async def _serve(home: Home, port: int | None) -> None:
    loop = asyncio.get_running_loop()
    loop.set_default_executor(ThreadPoolExecutor(_THREADS))
    async with running(home, port) as stopping:
        for number in signal.SIGINT, signal.SIGTERM:
            with suppress(NotImplementedError):
                loop.add_signal_handler(number, stopping.set)
        await stopping.wait()
        for number in signal.SIGINT, signal.SIGTERM:  # a second one need not wait for running answers
            with suppress(NotImplementedError):
                loop.remove_signal_handler(number)
            signal.signal(number, signal.SIG_DFL)


@asynccontextmanager
async def running(home: Home, port: int | None) -> AsyncIterator[asyncio.Event]:
    """A daemon on the current event loop. The event is set when it is asked to stop. Port 0 takes a free one."""
    config = load_config(home.config_file)
    port = home.next_port() if port is None else port
    with _only_daemon(home), _listen(port) as listener, Database(home.database) as database:
        stopping, upstream, engine = asyncio.Event(), Upstream(), Engine(database, config)
        model_facts(config, "")  # loads the catalog now, and not on somebody's first request
        runner = web.AppRunner(
            Routes(home, engine, Relay(engine, upstream), stopping).application(),
            handler_cancellation=True,
            auto_decompress=False,
            access_log=None,  # every URL holds the token
            logger=log,
            read_bufsize=_READ_BUFFER,
            max_field_size=1 << 16,
            shutdown_timeout=_DRAIN_SECONDS,
        )
        try:
            await runner.setup()
            home.remember_port(listener.getsockname()[1])
            await web.SockSite(runner, listener).start()
            log.info("longthread is listening on 127.0.0.1:%d", listener.getsockname()[1])
            yield stopping
        finally:
            await runner.cleanup()
            await upstream.close()


def _only_daemon(home: Home) -> AbstractContextManager[object]:
    try:
        return FileLock(home.daemon_lock, mode=0o600).acquire(timeout=1)
    except Timeout:
        raise UserError(
            f"longthread is already running on port {home.last_port()}. Use it, or end it with `longthread stop`."
        ) from None


def _listen(port: int) -> socket.socket:
    try:
        return socket.create_server(("127.0.0.1", port))
    except OSError as fault:
        cause = (
            "is in use by another program" if fault.errno == errno.EADDRINUSE else f"is closed to us ({fault.strerror})"
        )
        raise UserError(f"Port {port} {cause}. Choose another with --port, or with `port` in config.toml.") from None
