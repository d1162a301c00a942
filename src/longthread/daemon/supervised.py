"""The server in the background. It watches its supervisor in turn.

After an upgrade, or when the supervisor has died, it hands the socket to a new supervisor and finishes its answers.
"""

import asyncio
import os
import socket
import subprocess
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from longthread.config.home import Home
from longthread.daemon.server import run_until_stopped, serving
from longthread.daemon.shutdown import Shutdown
from longthread.daemon.supervisor import GOODBYE, supervisor_command
from longthread.errors import UserError

_LINE = 0  # stdin


@asynccontextmanager
async def _supervised(home: Home, listener: socket.socket, lock: int) -> AsyncIterator[asyncio.Event]:
    loop, shutdown = asyncio.get_running_loop(), Shutdown()

    def make_way_for(python: str) -> None:
        def start_successor() -> None:
            with listener:
                heritage = listener.fileno(), lock
                command = supervisor_command(python, *heritage)
                subprocess.Popen(command, stdin=subprocess.DEVNULL, pass_fds=heritage, start_new_session=True)

        if not shutdown.stopping.is_set():
            shutdown.start_successor = start_successor
            shutdown.stopping.set()

    def hear_supervisor() -> None:
        loop.remove_reader(_LINE)
        if os.read(_LINE, 1):
            shutdown.stopping.set()
        else:
            make_way_for(sys.executable)

    shutdown.upgrade = lambda: make_way_for(home.successor.read_text(encoding="utf-8"))
    async with serving(home, listener.dup(), shutdown):
        loop.add_reader(_LINE, hear_supervisor)
        yield shutdown.stopping
        _dismiss_supervisor()
        if not shutdown.start_successor:
            listener.close()  # or connections would wait for nobody


def _dismiss_supervisor() -> None:
    with suppress(OSError):  # it may have gone first
        os.write(_LINE, GOODBYE)


def main(listener: int, lock: int) -> None:
    try:
        run_until_stopped(_supervised(Home.find(), socket.socket(fileno=listener), lock))
    except UserError as fault:  # such as a broken config, which another try would not cure
        _dismiss_supervisor()
        sys.exit(str(fault))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
