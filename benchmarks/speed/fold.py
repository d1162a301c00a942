"""A request that folds, in a session of 17,000 messages. The folds are the policy's own."""

from collections.abc import Iterator
from statistics import median

from benchmarks.speed.agent import Agent
from benchmarks.speed.figures import Figure, ms
from benchmarks.speed.installation import installed
from benchmarks.speed.provider import Provider

_REQUESTS = 400


def measure(provider: Provider) -> Iterator[Figure]:
    agent = Agent(provider, "fold", 17_000)
    with installed(provider) as longthread, longthread.daemon():
        agent.step(longthread.url)
        exchanges = [agent.step(longthread.url) for _ in range(_REQUESTS)]
    folds = [exchange.way_there for exchange in exchanges if exchange.has_folded]
    usual = median(exchange.way_there for exchange in exchanges if not exchange.has_folded)
    name, baseline = "A request that folds at 17,000 messages", f"one that does not: {ms(usual)}"
    yield Figure(f"{name}, median of {len(folds)}", median(folds), ms, baseline, 0.1)
    yield Figure(f"{name}, slowest", max(folds), ms, baseline, 0.1)
