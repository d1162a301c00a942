"""A backup's checksum. SQLite's own check sees broken structure, but not a changed byte inside a message.

It stands in two fields of the header that SQLite leaves to applications, so a backup stays a plain database.
"""

import os
import zlib
from pathlib import Path
from typing import BinaryIO

_USER_VERSION, _APPLICATION_ID, _HEADER_END = 60, 68, 100
_MARK = b"LTbk"


def append(path: Path) -> None:
    with path.open("r+b") as file:
        for offset, value in (_USER_VERSION, _checksum(file)), (_APPLICATION_ID, _MARK):
            file.seek(offset)
            file.write(value)
        file.flush()
        os.fsync(file.fileno())


def is_broken(path: Path) -> bool:
    """Whether the file has a checksum that does not match. A store that `restore` has set aside has none."""
    with path.open("rb") as file:
        header = file.read(_HEADER_END)
        return header[_APPLICATION_ID:][:4] == _MARK and header[_USER_VERSION:][:4] != _checksum(file)


def is_intact(path: Path) -> bool:
    """Whether it has a checksum, and that matches."""
    with path.open("rb") as file:
        header = file.read(_HEADER_END)
        return header[_APPLICATION_ID:][:4] == _MARK and header[_USER_VERSION:][:4] == _checksum(file)


def _checksum(file: BinaryIO) -> bytes:
    file.seek(_HEADER_END)
    checksum = 0
    while chunk := file.read(1 << 20):
        checksum = zlib.crc32(chunk, checksum)
    return checksum.to_bytes(4)
