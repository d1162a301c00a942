"""The first request to a new daemon, from a session of 17,000 messages that the store already holds."""

from collections.abc import Iterator
from statistics import median

from benchmarks.speed.agent import Agent
from benchmarks.speed.figures import Figure, ms
from benchmarks.speed.installation import installed
from benchmarks.speed.provider import Provider
from benchmarks.speed.timing import loads_time

_RESTARTS = 3


def measure(provider: Provider) -> Iterator[Figure]:
    agent, firsts = Agent(provider, "restart", 17_000), []
    with installed(provider) as longthread:
        for _ in range(1 + _RESTARTS):
            with longthread.daemon():
                firsts.append(agent.step(longthread.url).round_trip)
                agent.step(longthread.url)
    baseline = f"`json.loads`: {ms(loads_time(agent.body()))}"
    yield Figure("First request after a restart, at 17,000 messages", median(firsts[1:]), ms, baseline, 1.0)
    yield Figure("First request of 17,000 messages that the store has never seen", firsts[0], ms, baseline)
