"""A daemon with nothing to do, beside a Python that sleeps."""

import subprocess
import sys
import time
from collections.abc import Iterator

from benchmarks.speed.agent import Agent
from benchmarks.speed.figures import MIB, Figure, mib, ms
from benchmarks.speed.installation import installed
from benchmarks.speed.processes import cpu_seconds, memory
from benchmarks.speed.provider import Provider

_SETTLE_SECONDS = 7  # the last requests are handed to the worker
_SECONDS = 65  # long enough for one look at the queue
_NO_CPU = 0.01  # one tick of the kernel's accounting


def measure(provider: Provider) -> Iterator[Figure]:
    agent = Agent(provider, "idle", 2_000)
    with (
        installed(provider) as longthread,
        longthread.daemon() as pid,
        subprocess.Popen([sys.executable, "-c", "import sys; sys.stdin.read()"], stdin=subprocess.PIPE) as bare,
    ):
        fresh = memory(pid)
        for _ in range(30):
            agent.step(longthread.url)
        time.sleep(_SETTLE_SECONDS)
        before = [cpu_seconds(each) for each in (pid, bare.pid)]
        time.sleep(_SECONDS)
        used, baseline = cpu_seconds(pid) - before[0], cpu_seconds(bare.pid) - before[1]
        yield Figure(
            f"CPU time in {_SECONDS} idle seconds", round(used, 3), ms, f"bare Python: {ms(baseline)}", _NO_CPU
        )
        least = f"bare Python: {mib(memory(bare.pid))}"
        yield Figure("Idle memory, just started", fresh, mib, least, 100 * MIB)
        yield Figure("Idle memory, after a session of 2,000 messages", memory(pid), mib, least, 100 * MIB)
