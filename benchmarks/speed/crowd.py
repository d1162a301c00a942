"""64 live sessions, while a huge one arrives and the worker indexes."""

import json
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from pathlib import Path
from random import Random
from statistics import median

from benchmarks.speed.agent import Agent
from benchmarks.speed.conversation import coding
from benchmarks.speed.figures import Figure, mib, ms, p99
from benchmarks.speed.installation import LONGTHREAD, Installation, installed
from benchmarks.speed.processes import children_cpu_seconds, memory, peak_memory
from benchmarks.speed.provider import Provider
from longthread.daemon.control import describe
from longthread.jsontext import JsonObject, as_object, dumps

_SESSIONS, _MESSAGES, _HUGE = 64, 2_000, 140_000
_THINKING = 2, 6  # seconds from a session's answer to its next request: 16 requests a second in all
_BETWEEN_FOLDS = 40  # requests, roughly
_LEAST_SECONDS = 20
_STARVED = 1.0  # seconds


def measure(provider: Provider) -> Iterator[Figure]:
    agents = [Agent(provider, f"crowd-{number}", _MESSAGES) for number in range(_SESSIONS)]
    huge = Agent(provider, "huge", _HUGE)
    direct = median(agent.direct().round_trip for agent in agents)
    with installed(provider) as longthread, longthread.daemon() as pid:
        transcript = _write_transcript(longthread.project)

        def bring_in() -> None:
            (outcome,) = json.loads(longthread.run(*LONGTHREAD, "import", "--json", str(transcript)))
            if outcome["added"] != _HUGE:
                raise RuntimeError(f"The import was not whole: {outcome}")

        for number, agent in enumerate(agents):  # out of step, or all would fold in the same few seconds
            for _ in range(2 + number * _BETWEEN_FOLDS // _SESSIONS):
                agent.step(longthread.url)
        at_first, worked = memory(pid), children_cpu_seconds(pid)
        for name, disturbance in [
            (f"`import` reads {_HUGE:,} messages", bring_in),
            (f"{_HUGE:,} messages come in one request", lambda: huge.step(longthread.url)),
        ]:
            trips, took = _round_trips_during(disturbance, agents, longthread.url)
            name = f"{_SESSIONS} sessions while {name} ({took:.0f} s)"
            baseline = f"median added: {ms(median(trips) - direct)}; direct: {ms(direct)}"
            yield Figure(f"{name}, p99 added", p99(trips) - direct, ms, baseline, 0.05)
            yield Figure(f"{name}, slowest of {len(trips)} requests", max(trips), ms, f"direct: {ms(direct)}", _STARVED)
        if not (worked := children_cpu_seconds(pid) - worked):
            raise RuntimeError("The worker did not run.")
        yield Figure("The worker's CPU time meanwhile", worked, "{:.0f} s".format)
        yield Figure("Peak memory with the huge request", peak_memory(pid), mib, f"before it: {mib(at_first)}")
        yield from _cache_figures(longthread)


def _round_trips_during(disturbance: Callable[[], object], agents: list[Agent], url: str) -> tuple[list[float], float]:
    """And how long the disturbance took. Every session asks once more after it, so that an eviction shows."""
    started = time.monotonic()

    def disturb() -> float:
        disturbance()
        return time.monotonic() - started

    def work(agent: Agent) -> list[float]:
        random, trips = Random(agent.name), []
        time.sleep(random.uniform(0, _THINKING[1]))
        while True:
            is_last = took.done() and time.monotonic() - started > _LEAST_SECONDS
            trips.append(agent.step(url).round_trip)
            if is_last:
                return trips
            time.sleep(random.uniform(*_THINKING))

    with ThreadPoolExecutor(len(agents) + 1) as pool:
        took = pool.submit(disturb)
        return [trip for trips in pool.map(work, agents) for trip in trips], took.result()


def _cache_figures(longthread: Installation) -> Iterator[Figure]:
    cache: JsonObject = as_object(describe(longthread.home))["cache"]
    yield Figure("Sessions held in memory, by the daemon's count", cache["bytes"], mib, "", cache["budget"])
    yield Figure("Sessions evicted and read again", cache["loads"] - _SESSIONS - 1, "{:.0f}".format, "", 0)


def _write_transcript(project: Path) -> Path:
    """As Claude Code keeps it."""
    common = {"sessionId": "imported", "cwd": str(project), "timestamp": "2026-01-01T00:00:00Z"}
    with (path := project / "transcript.jsonl").open("wb") as file:
        for number, message in enumerate(islice(coding("imported"), _HUGE)):
            links = {"uuid": str(number), "parentUuid": str(number - 1) if number else None}
            file.write(dumps(common | links | {"type": message["role"], "message": message}) + b"\n")
    return path
