"""Keeps the background server alive. It mostly sleeps, and imports almost nothing.

It holds the listening socket, so connections wait while a server starts and are not refused. Each server's stdin is
connected to its supervisor. A process that exits on purpose first says so there, so a silent close means a crash.
"""

import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress

GOODBYE = b"."

_FIRST_PAUSE, _LONGEST_PAUSE = 0.05, 5.0
_HEALTHY_SECONDS = 30
_MOST_EARLY_DEATHS = 12


def supervisor_command(python: str, listener: int, lock: int) -> list[str]:
    """The command that starts a supervisor. Older versions start newer ones with it, so it must never change."""
    return [python, "-m", "longthread.daemon.supervisor", str(listener), str(lock)]


def supervise(listener: int, lock: int) -> None:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    command = [sys.executable, "-m", "longthread.daemon.supervised", str(listener), str(lock)]
    early_deaths = 0
    while early_deaths < _MOST_EARLY_DEATHS:
        started, (line, far_end) = time.monotonic(), socket.socketpair()
        with line:
            try:
                with far_end:
                    server = subprocess.Popen(command, stdin=far_end.fileno(), pass_fds=(listener, lock))
                if line.recv(1):
                    return
            finally:
                with suppress(OSError):
                    line.send(GOODBYE)
        print(f"{time.strftime('%F %T')} ERROR The server ended with status {server.wait()}.", flush=True)
        early_deaths = early_deaths + 1 if time.monotonic() - started < _HEALTHY_SECONDS else 0
        time.sleep(min(_FIRST_PAUSE * 2**early_deaths, _LONGEST_PAUSE))
    sys.exit("The server keeps dying, so it is not started again.")


if __name__ == "__main__":
    supervise(*map(int, sys.argv[1:]))
