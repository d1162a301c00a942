"""python -m benchmarks.speed [PART]...: print a Markdown table, and exit 1 if a target is missed."""

import gc
import os
import platform
import signal
import sys
from importlib import import_module

from benchmarks.speed.figures import HEADING
from benchmarks.speed.provider import Provider

PARTS = ("added", "rivals", "stream", "fold", "restart", "crowd", "growth", "startup", "idle", "store")


def main(parts: list[str]) -> None:
    if unknown := [part for part in parts if part not in PARTS]:
        sys.exit(f"There is no part {unknown[0]!r}. Choose from {', '.join(PARTS)}.")
    if sys.platform != "linux":
        sys.exit("The benchmark reads memory and CPU time from /proc, so it needs Linux.")
    machine = f"{os.cpu_count()} {platform.machine()} cores, Python {platform.python_version()}"
    print(f"{machine}, load {os.getloadavg()[0]:.1f} at the start.\n\n{HEADING}", flush=True)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that no server outlives the run
    gc.disable()  # its pauses would be charged to the proxy, and to `json.loads`
    missed = 0
    with Provider() as provider:
        for part in parts or PARTS:
            for figure in import_module(f"benchmarks.speed.{part}").measure(provider):
                print(figure.row(), flush=True)
                missed += figure.is_missed
    if missed:
        sys.exit(f"\nTargets missed: {missed}.")


main(sys.argv[1:])
