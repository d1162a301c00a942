"""How long a streamed chunk takes from the provider to the agent, beside a direct connection."""

from collections.abc import Iterator
from statistics import median

from benchmarks.speed.agent import Agent
from benchmarks.speed.figures import Figure, ms, p99
from benchmarks.speed.installation import installed
from benchmarks.speed.provider import Exchange, Provider

_CHUNKS = 1_000
_WORD_GAP = 0.005  # seconds


def measure(provider: Provider) -> Iterator[Figure]:
    agent = Agent(provider, "stream", 2_000)
    direct: list[float] = []
    proxied: list[float] = []
    with installed(provider) as longthread, longthread.daemon():
        agent.step(longthread.url)
        while len(proxied) < _CHUNKS:
            direct += _delays(agent.direct(_WORD_GAP))
            proxied += _delays(agent.step(longthread.url, _WORD_GAP))
    for name, of in ("median", median), ("p99", p99):
        yield Figure(
            f"Added to a streamed chunk, {name}", of(proxied) - of(direct), ms, f"direct: {ms(of(direct))}", 0.001
        )


def _delays(exchange: Exchange) -> list[float]:
    return [read - sent for sent, read in zip(exchange.words_sent, exchange.words_read, strict=True)]
