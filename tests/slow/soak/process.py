"""A real daemon that can be killed, starved of disk and started again on its port."""

import json
import os
import resource
import select
import signal
import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from support.daemon import PATIENCE, fetch

import longthread

UNLIMITED = resource.RLIM_INFINITY


def nursery():
    roots = str(Path(__file__).parents[2]), str(Path(longthread.__file__).parents[1])  # the code that we ourselves run
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(roots), "no_proxy": "*"}
    command = [sys.executable, "-m", "slow.soak.nursery"]
    return subprocess.Popen(command, bufsize=0, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment)


class Process:
    def __init__(self, nursery, home, sabotage=None):
        self._nursery, self._home, self._sabotage = nursery, home, sabotage
        self._pid, self._largest_file = None, UNLIMITED
        # Bound but not listening: the daemon can have the port, and no outgoing connection takes it between daemons.
        self._reservation = socket.socket()
        self._reservation.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        self._reservation.bind(("127.0.0.1", 0))
        self.port = self._reservation.getsockname()[1]

    def close(self):
        self.stop(signal.SIGKILL)
        self._reservation.close()

    def start(self):
        order = {"folder": str(self._home.data), "port": self.port}
        order |= {"largest_file": self._largest_file, "sabotage": self._sabotage}
        self._nursery.stdin.write(json.dumps(order).encode() + b"\n")
        self._pid = int(self._nursery.stdout.readline())
        while not self.has_ended(within=0.002):
            with suppress(ConnectionError):
                return fetch(f"http://127.0.0.1:{self.port}/healthz", method="GET")
        raise AssertionError("The daemon must start.")

    def send(self, number):
        if self._pid:
            os.kill(self._pid, number)

    def stop(self, number):
        self.send(number)
        assert self.has_ended(within=PATIENCE), "The daemon must stop."

    def has_ended(self, within):
        if self._pid and select.select([self._nursery.stdout], [], [], within)[0]:
            self._nursery.stdout.readline()
            self._pid = None
        return not self._pid

    def limit_files(self, size):
        """The kernel refuses every write past this offset, of this daemon and the next ones."""
        self._largest_file = size
        if self._pid:
            resource.prlimit(self._pid, resource.RLIMIT_FSIZE, (size, UNLIMITED))
