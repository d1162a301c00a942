"""What ten times the messages cost. Each size has a daemon of its own."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from benchmarks.speed.agent import Agent
from benchmarks.speed.figures import Figure, mib, ms, times
from benchmarks.speed.installation import installed
from benchmarks.speed.processes import memory, peak_memory
from benchmarks.speed.provider import Provider
from benchmarks.speed.timing import added_time

_SIZES = (1_400, 14_000, 140_000)
_NOISE = 1.2  # without it, work that is exactly linear would miss the target every other run


class _Costs(NamedTuple):
    messages: int
    body: int
    first: float
    later: float
    memory: int


def measure(provider: Provider) -> Iterator[Figure]:
    for small, large in pairwise(_costs(provider, messages) for messages in _SIZES):
        span, grown = f"from {small.messages:,} to {large.messages:,} messages", large.body / small.body
        for name, before, after, unit in [
            ("the first request", small.first, large.first, ms),
            ("a later request", small.later, large.later, ms),
            ("peak memory", small.memory, large.memory, mib),
        ]:
            baseline = f"{unit(before)} to {unit(after)}; the body: {times(grown)}"
            yield Figure(f"Growth of {name}, {span}", after / before, times, baseline, grown * _NOISE)


def _costs(provider: Provider, messages: int) -> _Costs:
    agent = Agent(provider, "growth", messages)
    with installed(provider) as longthread, longthread.daemon() as pid:
        at_start, first = memory(pid), agent.step(longthread.url).round_trip
        later = added_time(agent, longthread.url, 9).round_trip
        return _Costs(messages, len(agent.body()), first, later, peak_memory(pid) - at_start)
