"""The baseline: an agent that compacts its own history by Pi's rule."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from longthread.simulator import Client, Model, Playback, Refused, Reply, Result, Turn, User

RESERVE = 16_384  # Pi compacts when less than this is left of the window
KEEP = 20_000  # and keeps this many of the newest tokens
RESULT_CHARS = 2_000  # of each tool result go into the summary call
SUMMARY_CHARS = 4_000  # where the transcript holds no real summary to take the length from


class Compactor:
    def __init__(self, client: Client, playback: Playback, model: Model, summaries: Sequence[str] = ()) -> None:
        self._client, self._playback, self._model = client, playback, model
        # Pi's constants assume a large window. In a small one they would compact on every request.
        self._limit = model.window - min(RESERVE, model.window // 5)
        self._keep = min(KEEP, model.window // 4)
        length = sum(map(len, summaries)) // len(summaries) if summaries else SUMMARY_CHARS
        self._summary = "Summary".ljust(min(length, model.window // 4), ".")
        self._sizes: list[int] = []

    def make_room(self) -> bool:
        """Compact the client's history if it has grown too long, and say whether it had."""
        turns = self._client.turns
        self._sizes += map(self._tokens, turns[len(self._sizes) :])
        if sum(self._sizes) <= self._limit or not (cut := self._cut()):
            return False
        self._pay_for_summary(turns[:cut])
        kept = turns[cut:]
        if self._model.binds_reasoning:  # the summary changes the prefix, which voids the signatures
            kept = [replace(turn, reasoning="", signature="") if isinstance(turn, Reply) else turn for turn in kept]
        self._client.turns = [User(self._summary), *kept]
        self._sizes = []
        return True

    def _cut(self) -> int:
        """Where the kept turns start: never between a call and its result."""
        cut = kept = 0
        for index in reversed(range(len(self._sizes))):
            kept += self._sizes[index]
            if not isinstance(self._client.turns[index], Result) and (kept <= self._keep or not cut):
                cut = index
            if cut and kept > self._keep:
                break
        return cut

    def _pay_for_summary(self, turns: Sequence[Turn]) -> None:
        text = "\n\n".join(turn.text[:RESULT_CHARS] if isinstance(turn, Result) else _text(turn) for turn in turns)
        self._playback.reply = Reply(self._summary)
        with suppress(Refused):  # too large even to summarise: the baseline gets its summary for free
            replace(self._client, system="Summarise this conversation.", tools=(), turns=[]).send(User(text))

    def _tokens(self, turn: Turn) -> int:
        images = len(turn.images) if isinstance(turn, User | Result) else 0
        return self._model.text_tokens(_text(turn)) + images * self._model.image_tokens


def _text(turn: Turn) -> str:
    if isinstance(turn, Reply):
        return turn.reasoning + turn.text + "".join(call.json for call in turn.calls)
    return turn.text
