"""The time added to a request, beside one `json.loads` of its body."""

from collections.abc import Iterator

from benchmarks.speed.agent import Agent
from benchmarks.speed.figures import MIB, Figure, mib, ms
from benchmarks.speed.installation import installed
from benchmarks.speed.processes import memory, peak_memory
from benchmarks.speed.provider import Provider
from benchmarks.speed.timing import added_time, loads_time

_LOADS_ALLOWED = {200: None, 2_000: 1.0, 17_000: 0.5}  # by the number of messages
_REQUESTS = 40


def measure(provider: Provider) -> Iterator[Figure]:
    with installed(provider) as longthread, longthread.daemon() as pid:
        at_start = memory(pid)
        for messages, allowed in _LOADS_ALLOWED.items():
            agent = Agent(provider, f"added-{messages}", messages)
            body = agent.body()
            loads, added = loads_time(body), added_time(agent, longthread.url, _REQUESTS)
            name, most = f"Added at {messages:,} messages", allowed and allowed * loads
            baseline = f"`json.loads` of {mib(len(body))}: {ms(loads)}"
            yield Figure(f"{name}, until the provider has the request", added.way_there, ms, baseline, most)
            yield Figure(f"{name}, round trip", added.round_trip, ms, f"direct: {ms(added.direct)}", most)
        yield Figure("Peak memory over those sessions", peak_memory(pid), mib, f"at start: {mib(at_start)}", 400 * MIB)
