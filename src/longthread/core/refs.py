"""The lasting names of messages (`m00042`) and blocks (`b7`)."""

import re
from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

from longthread.errors import UserError

_RANGE = re.compile(r"m(\d{1,18})(?:\s*(?:-|\.\.)\s*m?(\d{1,18}))?", re.ASCII | re.IGNORECASE)
_BLOCK = re.compile(r"b(\d{1,18})", re.ASCII | re.IGNORECASE)


class Span(NamedTuple):
    first: int
    last: int

    def covers(self, ref: int) -> bool:
        return self.first <= ref <= self.last

    def __str__(self) -> str:
        return ref_name(self.first) if self.first == self.last else f"{ref_name(self.first)}-{ref_name(self.last)}"


class BlockRef(NamedTuple):
    number: int

    def __str__(self) -> str:
        return f"b{self.number}"


def ref_name(ref: int) -> str:
    return f"m{ref:05d}"


def parse_ref(text: str) -> Span | BlockRef:
    """Read `m42`, `m00042-m00050` or `b3`."""
    if block := _BLOCK.fullmatch(text.strip()):
        return BlockRef(int(block[1]))
    if span := _RANGE.fullmatch(text.strip()):
        return Span(*sorted((int(span[1]), int(span[2] or span[1]))))
    raise UserError(f"{text[:40]!r} is not a ref. Give a message (m42), a range (m42-m50) or a block (b3).")


def list_refs(refs: Sequence[int]) -> str:
    """Ascending refs, with each run as a range."""
    runs = ([ref for _, ref in run] for _, run in groupby(enumerate(refs), key=lambda each: each[1] - each[0]))
    return ", ".join(str(Span(run[0], run[-1])) for run in runs)
