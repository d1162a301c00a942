"""The commands that must feel instant, beside a Python that does nothing."""

import time
from collections.abc import Iterator
from statistics import median

from benchmarks.speed.agent import Agent
from benchmarks.speed.figures import Figure, ms
from benchmarks.speed.installation import LONGTHREAD, Installation, installed
from benchmarks.speed.provider import Provider

_RUNS = 11
_LINES = ("status --line", "status --line --stdin", "status --line --session=startup")


def measure(provider: Provider) -> Iterator[Figure]:
    with installed(provider) as longthread:
        with longthread.daemon():
            Agent(provider, "startup", 2_000).step(longthread.url)
            yield from (_figure(longthread, line, "longthread: view", " with a daemon") for line in _LINES)
        yield from (_figure(longthread, line, "longthread: view", " without one") for line in _LINES)
        yield _figure(longthread, "--help", "Usage:")


def _figure(longthread: Installation, arguments: str, opening: str, remark: str = "") -> Figure:
    def timed(*command: str) -> tuple[float, str]:
        started = time.perf_counter()
        output = longthread.run(*command, stdin='{"session_id": "startup"}')
        return time.perf_counter() - started, output

    bare, ours = [], []
    for _ in range(_RUNS):
        bare.append(timed(LONGTHREAD[0], "-c", "pass")[0])
        took, output = timed(*LONGTHREAD, *arguments.split())
        if not output.startswith(opening):
            raise RuntimeError(f"`{arguments}` printed {output!r}.")
        ours.append(took)
    return Figure(f"`{arguments}`{remark}", median(ours), ms, f"`python -c pass`: {ms(median(bare))}", 0.15)
