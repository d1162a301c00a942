"""Settings of the interpreter and the allocator that keep requests quick. `make bench` shows what each is worth."""

import ctypes
import gc
import platform
import sys

_SWITCH_SECONDS = 0.0002
_GC_THRESHOLDS = 2_000, 10, 1_000
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # from malloc.h
_KEPT_FREE, _LARGEST_REUSED = 128 << 20, 32 << 20  # bytes; the second is the most that glibc allows
_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None


def keep_pauses_short() -> None:
    """While one thread reads a huge history, all other requests wait for the interpreter, each time they do I/O.

    Python's defaults let it keep them waiting 5 ms at a time, and stop everything to scan all of its messages.
    """
    sys.setswitchinterval(_SWITCH_SECONDS)
    gc.freeze()
    gc.set_threshold(*_GC_THRESHOLDS)


def reuse_memory() -> None:
    """Make the allocator keep freed memory. Fresh pages for each request's history would double its time."""
    if _GLIBC:
        _GLIBC.mallopt(_M_MMAP_THRESHOLD, _LARGEST_REUSED)
        _GLIBC.mallopt(_M_TRIM_THRESHOLD, _KEPT_FREE)


def give_memory_back() -> None:
    """Return freed memory to the system. Call it when no request has come for a while."""
    if _GLIBC:
        _GLIBC.malloc_trim(0)
