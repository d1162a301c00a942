"""What every reader produces."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from enum import StrEnum
from itertools import count
from pathlib import Path
from typing import NamedTuple

from longthread.core.turns import Billed, Image, Reply, Result, Turn
from longthread.jsontext import as_count

NO_RESULT = "The transcript holds no result for this call."
LATEST_TIME = 2.0**34  # some time in the year 2514

_DATA_URL = re.compile(r"data:(image/[\w.+-]+);base64,(.+)", re.DOTALL)


@dataclass(frozen=True)
class Source:
    """A session in an agent's own files."""

    agent: str
    path: Path
    id: str  # as the agent sends it in its requests' headers
    directory: str  # empty if the line that named it is damaged
    version: str  # changes when the session does
    shares_file: bool = False
    layout: int = 1  # where one file can hold sessions of several versions of the agent
    role: str = "unknown"  # or main or subagent, if the reader can tell

    @property
    def address(self) -> str:
        return f"{self.path}#{self.id}" if self.shares_file else str(self.path)


class Event(NamedTuple):
    time: float  # seconds since the epoch; for a reply, as near as is known to when it was asked for
    turn: Turn


class Compaction(NamedTuple):
    time: float
    summary: str  # empty if the provider encrypted it


class LeftOut(StrEnum):
    """What a transcript may hold that is not imported."""

    REASONING = "reasoning"
    SUMMARY = "compaction summaries"
    AGENT_TEXT = "the agent's instructions and notices"
    FAILED_REPLY = "failed replies"
    UNPAIRED_RESULT = "results without a call"
    OPEN_ROUND = "results of an unfinished round"
    TOOL_IMAGE = "images in Chat Completions results"
    OTHER_CONTENT = "content other than text, images and tool calls"


class Problem(NamedTuple):
    """A line that was skipped, and why. In a database, the line is the row's id."""

    line: int
    reason: str


@dataclass
class Transcript:
    model: str = ""
    dialect: str = "anthropic"  # in which the agent sent it
    joins_user_turns: bool = False  # whether it sent results and user turns that follow each other as one message
    events: list[Event] = field(default_factory=list)  # the whole conversation, as if it had never been compacted
    compactions: list[Compaction] = field(default_factory=list)
    window: int = 0  # in tokens, if the agent noted it
    problems: list[Problem] = field(default_factory=list)
    # What was rewound or left behind. Each opens with the last reply that it shares with `events` or an earlier branch.
    branches: list[list[Event]] = field(default_factory=list)
    # Each has a key, such as its line, so that what two branches share counts once.
    left_out: set[tuple[LeftOut, object]] = field(default_factory=set, compare=False)
    is_hosted: bool | None = None  # true only if every reply is known to come from a hosted model

    def note_provider(self, *, is_hosted: bool) -> None:
        self.is_hosted = is_hosted and self.is_hosted is not False

    def rewind(self, length: int) -> None:
        """Move the events past this many to a branch."""
        if self.events[length:]:
            replies = (at for at in reversed(range(length)) if isinstance(self.events[at].turn, Reply))
            self.branches.insert(0, self.events[next(replies, 0) :])  # an older branch may hang off this one
            del self.events[length:]

    def add_branch(self, branch: "Transcript") -> None:
        self.branches.append(branch.events)
        self.problems += branch.problems
        self.left_out |= branch.left_out
        if branch.is_hosted is False:
            self.is_hosted = False

    @property
    def summaries(self) -> list[str]:
        return [summary for _, summary in self.compactions if summary]


def billed_apart(uncached: object, read: object, written: object, for_an_hour: object = 0) -> Billed | None:
    """From a record whose count of input leaves out what was read from the cache or written to it."""
    tokens = as_count(uncached) + as_count(read) + as_count(written)
    return Billed(tokens, as_count(read), as_count(written), as_count(for_an_hour)) if tokens else None


def billed_in_all(tokens: object, read: object) -> Billed | None:
    return Billed(as_count(tokens), as_count(read)) if as_count(tokens) else None


def folder(variable: str, default: str | Path) -> Path:
    return Path(os.environ.get(variable) or default).expanduser()


def images_at(urls: list[str]) -> tuple[Image, ...]:
    return tuple(Image(found[2], found[1]) for url in urls if (found := _DATA_URL.match(url)))


def with_real_times(events: list[Event]) -> list[Event]:
    """A time that no calendar or database would take gives way to the one before it."""
    last = next((time for time, _ in events if 0 <= time <= LATEST_TIME), 0.0)
    return [Event(last := time if 0 <= time <= LATEST_TIME else last, turn) for time, turn in events]


def paired(events: list[Event]) -> list[Event]:
    """Mend a history as agents do before they send it.

    Each call gets one result straight after its reply. Results whose call is gone are dropped.
    """
    mended = []
    for index, event in enumerate(events):
        if not isinstance(event.turn, Result):
            mended.append(event)
        if isinstance(event.turn, Reply):
            waiting = [call.id for call in event.turn.calls]
            for time, result in _results_after(events, index):
                if result.call_id in waiting:
                    waiting.remove(result.call_id)
                    mended.append(Event(time, result))
            mended += [Event(mended[-1].time, Result(call_id, NO_RESULT, is_error=True)) for call_id in waiting]
    return mended


def with_safe_ids(events: list[Event]) -> list[Event]:
    """A paired history in which each call has an id that is unique and that every provider accepts."""
    taken: set[str] = set()
    renamed: dict[str, list[str]] = {}
    safe = []
    for time, turn in events:
        if isinstance(turn, Reply):
            calls = tuple(replace(call, id=_fresh_id(call.id, taken)) for call in turn.calls)
            for old, new in zip(turn.calls, calls, strict=True):
                renamed.setdefault(old.id, []).append(new.id)
            turn = replace(turn, calls=calls)
        elif isinstance(turn, Result):
            turn = replace(turn, call_id=renamed[turn.call_id].pop(0))
        safe.append(Event(time, turn))
    return safe


def _results_after(events: list[Event], index: int) -> Iterator[tuple[float, Result]]:
    for later in range(index + 1, len(events)):
        time, turn = events[later]
        if isinstance(turn, Reply):
            return
        if isinstance(turn, Result):
            yield time, turn


def _fresh_id(call_id: str, taken: set[str]) -> str:
    fresh = base = re.sub(r"[^a-zA-Z0-9_-]", "_", call_id)[:48] or "call"
    suffixes = count(len(taken))
    while fresh in taken:
        fresh = f"{base}_{next(suffixes)}"
    taken.add(fresh)
    return fresh
