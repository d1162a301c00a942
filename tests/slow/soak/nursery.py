"""A process that has imported the daemon and forks one for each line of its input, so that a restart is cheap.

It prints the child's id, and another line when the child has ended. It reaps the child only at the next order, so
until then that id cannot come to mean another process.
"""

import json
import mmap
import os
import resource
import signal
import sys
import time
import traceback
from importlib import import_module
from pathlib import Path

from slow.soak.sabotage import plant
from sqlalchemy import Pool, event

from longthread.config.config import Config
from longthread.config.home import Home
from longthread.config.model_catalog import model_facts
from longthread.daemon import server, worker_keeper

_SHORT_WAIT = "PRAGMA busy_timeout = 250"  # in place of 5 s, once for each lock


class Dials:
    """Numbers that the soak turns while the daemon runs. They are shared through a mapped file."""

    CLOCK, FUSE = range(2)  # seconds added to the time; writing statements until the daemon is killed

    def __init__(self, path):
        with path.open("a+b") as file:
            file.truncate(16)
            self.values = memoryview(mmap.mmap(file.fileno(), 16)).cast("q")


def serve(folder, port, largest_file, sabotage):
    os.dup2(os.open(folder / "daemon.log", os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600), sys.stderr.fileno())
    _wire_up(Dials(folder.parent / "dials").values)
    if sabotage:
        plant(sabotage)
    resource.setrlimit(resource.RLIMIT_FSIZE, (largest_file, resource.RLIM_INFINITY))
    server.serve(Home.at(folder), port)


def _wire_up(dials):
    def before_statement(statement):
        if dials[Dials.FUSE] and statement.startswith(("INSERT", "UPDATE", "DELETE", "COMMIT")):
            dials[Dials.FUSE] -= 1
            if not dials[Dials.FUSE]:
                os.kill(os.getpid(), signal.SIGKILL)

    real_time = time.time
    time.time = lambda: real_time() + dials[Dials.CLOCK]
    event.listen(Pool, "connect", lambda connection, _: connection.set_trace_callback(before_statement))
    event.listen(Pool, "connect", lambda connection, _: connection.execute(_SHORT_WAIT))
    worker_keeper._SETTLE_SECONDS = 10**6  # no worker: it would take most of the time, and is not on the request path


def main():
    model_facts(Config(), "")  # loads the catalog
    for module in "uvloop", "sqlalchemy.dialects.sqlite":  # which every daemon would import at its start
        import_module(module)
    child = None
    for line in sys.stdin:
        if child:
            os.waitpid(child, 0)
        order = json.loads(line)
        if not (child := os.fork()):
            try:
                serve(Path(order.pop("folder")), **order)
            except BaseException:
                traceback.print_exc()
            finally:
                os._exit(0)
        print(child, flush=True)
        os.waitid(os.P_PID, child, os.WEXITED | os.WNOWAIT)
        print("ended", flush=True)


if __name__ == "__main__":
    main()
