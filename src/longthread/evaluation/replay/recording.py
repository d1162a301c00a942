"""What a transcript records about its own requests, so that a replay can have the same sizes and prices."""

from bisect import bisect_left
from dataclasses import dataclass
from itertools import accumulate

from longthread.agents.readers import Event, Transcript
from longthread.agents.transcripts.transcript import with_safe_ids
from longthread.core.turns import Billed, Reply, Result, Turn, User
from longthread.evaluation.simulator import Model

_PLAUSIBLE = 1.5, 6.0  # bytes in a token
_ENOUGH_TO_FIT = 5_000  # tokens of growth


@dataclass(frozen=True)
class Recording:
    events: list[Event]
    bills: list[Billed | None]  # one for each reply
    compactions: dict[int, str]  # each summary, by the number of replies before it
    prompt_tokens: int  # the agent's prompt and tools, which no transcript holds
    bytes_per_token: float

    @property
    def has_sizes(self) -> bool:
        return any(self.bills)

    @property
    def peak_tokens(self) -> int:
        return max((bill.tokens for bill in self.bills if bill), default=0)

    @property
    def cached_for_an_hour(self) -> bool:
        return sum(2 * bill.written_for_an_hour - bill.written for bill in self.bills if bill) > 0


def recording_of(transcript: Transcript) -> Recording:
    events = with_safe_ids(transcript.events)
    times = list(accumulate((time for time, turn in events if isinstance(turn, Reply)), max))
    compactions = {bisect_left(times, time): summary for time, summary in transcript.compactions}
    if opening := compactions.pop(0, ""):  # it goes on from a session that is in another file
        events = [*(Event(time, User(opening)) for time, _ in events[:1]), *events]
    bills = [turn.billed for _, turn in events if isinstance(turn, Reply)]
    return Recording(events, bills, compactions, *_fit(events, compactions))


def text_of(turn: Turn) -> str:
    if isinstance(turn, Reply):
        return turn.reasoning + turn.text + "".join(call.json for call in turn.calls)
    return turn.text


def image_tokens(turn: Turn) -> int:
    return len(turn.images) * Model.image_tokens if isinstance(turn, User | Result) else 0


def _fit(events: list[Event], compactions: dict[int, str]) -> tuple[int, float]:
    """The size of the prompt, and the bytes in a token, with which the requests add up to their recorded sizes.

    Each request is compared with the first one after the last compaction. So what a transcript leaves out, such as
    encrypted reasoning, is spread over the text that it holds.
    """
    size = images = replies = grown_bytes = grown_tokens = 0
    first = start = None
    for _, turn in events:
        if isinstance(turn, Reply):
            start = None if replies in compactions else start
            replies += 1
            if turn.billed:
                start = start or (size, turn.billed.tokens - images)
                first = first or start
                grown_bytes += size - start[0]
                grown_tokens += turn.billed.tokens - images - start[1]
        size += len(text_of(turn).encode(errors="replace"))
        images += image_tokens(turn)
    fitted = grown_bytes / grown_tokens if grown_tokens >= _ENOUGH_TO_FIT else Model.bytes_per_token
    ratio = min(max(fitted, _PLAUSIBLE[0]), _PLAUSIBLE[1])
    if not first:
        return 0, ratio
    # A transcript that starts in the middle of a session has history in its first request, which a compaction reveals.
    smallest = min(turn.billed.tokens for _, turn in events if isinstance(turn, Reply) and turn.billed)
    return max(min(first[1] - int(first[0] / ratio), smallest), 0), ratio
