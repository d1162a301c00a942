"""What the daemon and the worker ask of Linux's scheduler."""

import os
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from longthread.background.cpu_slice import LONGEST_TURN, SHORTEST_TURN, ask_for_turns

SCHEDULING = Path("/proc/thread-self/sched")


@pytest.mark.skipif(not (SCHEDULING.exists() and "se.slice" in SCHEDULING.read_text()), reason="needs Linux 6.12")
@pytest.mark.parametrize("turn", [SHORTEST_TURN, LONGEST_TURN])
def test_the_turn_changes_and_the_priority_stays(turn):
    def ask():
        niceness = os.nice(3)
        ask_for_turns(turn)
        return int(re.findall(r"se\.slice\s*:\s*(\d+)", SCHEDULING.read_text())[0]), os.nice(0) - niceness

    with ThreadPoolExecutor(1) as pool:  # both belong to the thread
        assert pool.submit(ask).result() == (turn, 0)
