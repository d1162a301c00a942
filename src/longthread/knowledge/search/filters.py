"""Narrowing a search."""

import re
import time
from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime

from longthread.errors import UserError

_SECONDS = {"m": 60, "h": 3_600, "d": 86_400, "w": 604_800}


@dataclass(frozen=True)
class Filters:
    kinds: Collection[str] = ()
    session: str = ""  # its whole id
    since: float | None = None
    until: float | None = None
    file: str = ""  # a path, or the end of one, or a folder
    caller: str = ""  # the session that asks. It narrows nothing, but its own history wins a close call


def parse_time(text: str, *, end_of_day: bool = False) -> float | None:
    """A date, a date and time, or an age. Without a zone it is local time."""
    if not (text := text.strip()):
        return None
    if age := re.fullmatch(r"(\d{1,9})([mhdw])", text, re.ASCII):
        return time.time() - int(age[1]) * _SECONDS[age[2]]
    try:
        moment = datetime.fromisoformat(text)
        if end_of_day and len(text) <= len("2026-01-31"):
            moment = datetime.combine(moment, datetime.max.time())
        return moment.timestamp()
    except (ValueError, OverflowError, OSError):
        raise UserError(
            f"{text[:40]!r} is not a time. Give a date (2026-01-31) or an age (30m, 12h, 3d, 2w)."
        ) from None
