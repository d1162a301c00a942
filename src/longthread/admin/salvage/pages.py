"""Reading rows straight from a SQLite file's pages (sqlite.org/fileformat.html).

SQLite gives up at a bad header, and cannot reach the pages below a bad one. Its own `.recover` is not in Python.
"""

import struct
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple

Value = int | float | str | bytes | None

_MAGIC, _HEADER, _USUAL_PAGE = b"SQLite format 3\0", 100, 4_096
_LOG_HEADER, _FRAME_HEADER = 32, 24
_INTERIOR, _LEAF = 5, 13
_WIDTHS = (0, 1, 2, 3, 4, 6, 8, 8, 0, 0)  # of the serial types 0 to 9
_MAY_BE_ZEROS = 16  # bytes at the end of a row
_UNREADABLE = (ValueError, IndexError, struct.error)


class Row(NamedTuple):
    id: int
    values: list[Value]
    is_whole: bool  # if not, `values` has those ahead of the damage


class Pages:
    """A database with the commits in its write-ahead log. Nothing is written to either."""

    def __init__(self, path: Path, files: ExitStack) -> None:
        self._file = files.enter_context(path.open("rb")) if path.exists() else None
        header = self._file.read(_HEADER) if self._file else b""
        size = int.from_bytes(header[16:18]) if header.startswith(_MAGIC) else 0
        self._size = size if size >= 512 and size.bit_count() == 1 else _USUAL_PAGE
        self._log = files.enter_context(log.open("rb")) if (log := Path(f"{path}-wal")).exists() else None
        self._frames = self._committed_frames(self._log) if self._log else {}
        self.count = max([-(-path.stat().st_size // self._size) if self._file else 0, *self._frames])
        self._reached: set[int] = set()

    def leaves(self, root: int) -> tuple[list[int], bool]:
        """The leaf pages of a table, and whether that is all of them."""
        found, waiting, is_whole = [], [root], True
        while waiting:
            number = waiting.pop()
            try:
                kind, page, cells = self._open(number)
                if number in self._reached or kind not in (_INTERIOR, _LEAF):
                    raise ValueError
            except _UNREADABLE:
                is_whole = False
                continue
            self._reached.add(number)
            if kind == _LEAF:
                found.append(number)
            else:
                rightmost = 8 + (_HEADER if number == 1 else 0)
                waiting += (int.from_bytes(page[at : at + 4]) for at in [rightmost, *reversed(cells)])
        return found, is_whole

    def strays(self) -> list[int]:
        """Leaf pages that `leaves` has not reached. Those on the free list hold deleted rows, and are left out."""
        free, trunk = set[int](), int.from_bytes(self._page(1)[32:36])
        with suppress(*_UNREADABLE):
            while trunk and trunk not in free:
                following, count = struct.unpack_from(">II", page := self._page(trunk))
                free |= {trunk, *struct.unpack_from(f">{count}I", page, 8)}
                trunk = following
        others = set(range(2, self.count + 1)) - free - self._reached
        return sorted(number for number in others if self._page(number)[:1] == bytes([_LEAF]))

    def rows(self, leaf: int) -> Iterator[Row]:
        try:
            _, page, cells = self._open(leaf)
        except _UNREADABLE:
            page, cells = b"", (0,)
        for at in cells:
            try:
                size, at = _varint(page, at)
                row_id, at = _varint(page, at)
                row = Row(row_id, *_record(self._payload(page, at, size)))
            except _UNREADABLE:
                row = Row(0, [], is_whole=False)
            yield row

    def _committed_frames(self, log: BinaryIO) -> dict[int, int]:
        salt = log.read(_LOG_HEADER)[16:24]
        committed, pending = dict[int, int](), dict[int, int]()
        while len(frame := log.read(_FRAME_HEADER + self._size)) == _FRAME_HEADER + self._size and frame[8:16] == salt:
            pending[int.from_bytes(frame[:4])] = log.tell() - self._size
            if any(frame[4:8]):
                committed |= pending
                pending.clear()
        return committed

    def _page(self, number: int) -> bytes:
        file, at = (
            (self._log, self._frames[number]) if number in self._frames else (self._file, (number - 1) * self._size)
        )
        with suppress(OSError):  # a bad sector
            if file and 1 <= number <= self.count:
                file.seek(at)
                return file.read(self._size)
        return b""

    def _open(self, number: int) -> tuple[int, bytes, tuple[int, ...]]:
        page, start = self._page(number), _HEADER if number == 1 else 0
        kind, count = struct.unpack_from(">B2xH", page, start)
        return kind, page, struct.unpack_from(f">{count}H", page, start + (12 if kind == _INTERIOR else 8))

    def _payload(self, page: bytes, at: int, size: int) -> bytes:
        """A cell's payload, cut short where an overflow page is missing or zeroed."""
        most, least = self._size - 35, (self._size - 12) * 32 // 255 - 23
        if size <= most:
            return page[at : at + size]
        local = least + (size - least) % (self._size - 4)
        local = local if local <= most else least
        payload, link, seen = bytearray(page[at : at + local]), page[at + local : at + local + 4], set()
        while len(payload) < size and link not in seen:
            seen.add(link)
            page = self._page(int.from_bytes(link))
            link, piece = page[:4], page[4:][: size - len(payload)]
            if len(piece) > _MAY_BE_ZEROS and not any(piece):
                break
            payload += piece
        return bytes(payload)


def _varint(data: bytes, at: int) -> tuple[int, int]:
    number = 0
    for index in range(at, at + 8):
        number = number << 7 | data[index] & 0x7F
        if data[index] < 0x80:
            return number, index + 1
    return int.from_bytes((number << 8 | data[at + 8]).to_bytes(8), signed=True), at + 9


def _record(payload: bytes) -> tuple[list[Value], bool]:
    end, at = _varint(payload, 0)
    values, start = list[Value](), end
    while at < end:
        kind, at = _varint(payload, at)
        width = (kind - 12) // 2 if kind >= 12 else _WIDTHS[kind]
        if len(raw := payload[start : start + width]) < width:
            return values, False
        start += width
        values.append(_value(kind, raw))
    return values, bool(values)


def _value(kind: int, raw: bytes) -> Value:
    if kind >= 12:
        return raw.decode() if kind % 2 else raw
    if kind == 7:
        return float(struct.unpack(">d", raw)[0])
    return None if kind == 0 else kind - 8 if kind >= 8 else int.from_bytes(raw, signed=True)
