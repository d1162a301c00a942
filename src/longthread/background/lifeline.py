"""Ending a child process with the daemon that started it, however the daemon ends."""

import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

_last_acts: list[Callable[[], object]] = []


def end_with_the_daemon() -> None:
    """The daemon holds the other end of our standard input, and writes nothing more to it."""
    threading.Thread(target=_wait, daemon=True).start()


@contextmanager
def if_cut_off(act: Callable[[], object]) -> Iterator[None]:
    """Do this first, on another thread, if the process has to end inside the block. The innermost comes first."""
    _last_acts.append(act)
    try:
        yield
    finally:
        _last_acts.remove(act)


def _wait() -> None:
    os.read(sys.stdin.fileno(), 1)
    for act in _last_acts[::-1]:
        with suppress(Exception):  # nothing may keep the process alive
            act()
    os._exit(0)
