"""What every reader produces."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import count
from typing import NamedTuple

from longthread.simulator.turns import Reply, Result, Turn

NO_RESULT = "The transcript holds no result for this call."


class Event(NamedTuple):
    time: float  # seconds since the epoch; for a reply, when it was asked for
    turn: Turn


class Problem(NamedTuple):
    """A line that was skipped, and why."""

    line: int
    reason: str


@dataclass
class Transcript:
    model: str = ""
    events: list[Event] = field(default_factory=list)  # the whole conversation, as if it had never been compacted
    summaries: list[str] = field(default_factory=list)  # what the agent wrote each time that it compacted
    problems: list[Problem] = field(default_factory=list)


def as_sent(events: list[Event]) -> list[Event]:
    """Mend a history as agents do before they send it.

    Each call gets an id that is unique and that every provider accepts, and one result straight after it. Results
    whose call is gone are dropped.
    """
    taken: set[str] = set()
    mended = []
    for index, (time, turn) in enumerate(events):
        if isinstance(turn, Reply):
            found = dict(_results_after(events, index))
            calls = tuple(replace(call, id=_fresh_id(call.id, taken)) for call in turn.calls)
            mended.append(Event(time, replace(turn, calls=calls)))
            for old, new in zip(turn.calls, calls, strict=True):
                result = found.get(old.id) or Result(old.id, NO_RESULT, is_error=True)
                mended.append(Event(time, replace(result, call_id=new.id)))
        elif not isinstance(turn, Result):
            mended.append(Event(time, turn))
    return mended


def _results_after(events: list[Event], index: int) -> Iterator[tuple[str, Result]]:
    for later in range(index + 1, len(events)):
        turn = events[later].turn
        if isinstance(turn, Reply):
            return
        if isinstance(turn, Result):
            yield turn.call_id, turn


def _fresh_id(call_id: str, taken: set[str]) -> str:
    fresh = base = re.sub(r"[^a-zA-Z0-9_-]", "_", call_id)[:48] or "call"
    suffixes = count(len(taken))
    while fresh in taken:
        fresh = f"{base}_{next(suffixes)}"
    taken.add(fresh)
    return fresh
