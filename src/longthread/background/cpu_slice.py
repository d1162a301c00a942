"""Telling Linux which of our processes is in a hurry. Since 6.12, one with shorter turns interrupts the others."""

import ctypes
import os
import platform
import struct
import sys

SHORTEST_TURN, LONGEST_TURN = 100_000, 100_000_000  # nanoseconds

_SCHED_SETATTR = {"x86_64": 314, "aarch64": 274}  # Python has no wrapper for this system call
_ATTRIBUTES = struct.Struct("IIQiIQQQ")  # size, policy, flags, nice, priority, runtime, deadline, period


def ask_for_turns(nanoseconds: int) -> None:
    """For this thread and those that it starts. Its share of the CPU stays the same, and a refusal does no harm."""
    number = _SCHED_SETATTR.get(platform.machine())
    if sys.platform == "linux" and number and sys.maxsize > 2**32 and os.sched_getscheduler(0) == os.SCHED_OTHER:
        attributes = _ATTRIBUTES.pack(_ATTRIBUTES.size, os.SCHED_OTHER, 0, os.nice(0), 0, nanoseconds, 0, 0)
        ctypes.CDLL(None).syscall(ctypes.c_long(number), ctypes.c_long(0), attributes, ctypes.c_long(0))
