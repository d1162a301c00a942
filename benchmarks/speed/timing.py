"""The measurements that several parts share."""

import json
import time
from statistics import median
from typing import NamedTuple

from benchmarks.speed.agent import Agent

_WARM_UP = 3


class Added(NamedTuple):
    """Medians, in seconds, of what a proxy adds to a direct request."""

    way_there: float
    round_trip: float
    direct: float  # the round trip without it
    forwarded: int  # the bytes of the last request that reached the provider


def added_time(agent: Agent, url: str, requests: int, pause: float = 0.05) -> Added:
    """Each request goes both ways in turn. The pause lets a proxy finish what it does after an answer."""
    pairs = []
    for _ in range(_WARM_UP + requests):
        pairs.append((agent.direct(), agent.step(url)))
        time.sleep(pause)
    del pairs[:_WARM_UP]
    return Added(
        median(proxied.way_there - direct.way_there for direct, proxied in pairs),
        median(proxied.round_trip - direct.round_trip for direct, proxied in pairs),
        median(direct.round_trip for direct, _ in pairs),
        pairs[-1][1].size,
    )


def loads_time(body: bytes) -> float:
    spans = []
    for _ in range(9):
        started = time.perf_counter()
        parsed = json.loads(body)
        spans.append(time.perf_counter() - started)
        del parsed  # freeing it is no part of the baseline
    return median(spans)
