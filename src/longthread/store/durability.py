"""Making a file survive a power cut."""

import os
import sys
from pathlib import Path


def flush(path: Path) -> None:
    """Sync a file to disk. Never use it on an open database's main file: closing that would drop SQLite's locks."""
    if sys.platform == "win32" and path.is_dir():
        return
    descriptor = os.open(path, os.O_RDONLY if path.is_dir() else os.O_RDWR)
    try:
        if sys.platform == "darwin":  # there, fsync stops at the drive's cache
            import fcntl

            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
        else:
            os.fsync(descriptor)
    finally:
        os.close(descriptor)


def put_in_place(draft: Path, target: Path) -> None:
    flush(draft)
    draft.replace(target)
    flush(target.parent)
