"""Work on a huge history gives way to fresh requests.

Threads share the interpreter evenly, so without this every other request would take twice as long meanwhile.
"""

import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

_FRESH = 0.1  # seconds; a request has left for the provider by then, unless it is a huge one itself
_WORK, _PAUSE = 0.001, 0.005  # seconds in turn, so that no crowd can stop the huge one
_Item = TypeVar("_Item")

_arrivals: dict[object, float] = {}  # one table for the process, as there is one interpreter


@contextmanager
def prioritised() -> Iterator[None]:
    """For a request, from when it arrives."""
    _arrivals[request := object()] = time.monotonic()
    try:
        yield
    finally:
        del _arrivals[request]


def throttled(items: Iterable[_Item]) -> Iterator[_Item]:
    """A loop that has been running for a while pauses between its items while any request is fresh."""
    next_look = time.monotonic() + _FRESH
    for item in items:
        if (now := time.monotonic()) >= next_look:
            if now - max(_arrivals.copy().values(), default=-_FRESH) < _FRESH:
                time.sleep(_PAUSE)
            next_look = time.monotonic() + _WORK
        yield item
