"""The baseline: an agent that compacts its own history by Pi's rule."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace

from longthread.core.folding.baseline import compacts_above, kept_by_compaction
from longthread.evaluation.simulator import Client, Model, Playback, Refused, Reply, Result, System, Turn, User

RESULT_CHARS = 2_000  # of each tool result go into the summary call
SUMMARY_CHARS = 4_000  # where the transcript holds no real summary to take the length from

_SPEAKERS = {User: "User", System: "System", Reply: "Agent", Result: "Tool"}


class Compactor:
    def __init__(
        self,
        client: Client,
        playback: Playback,
        model: Model,
        summaries: Sequence[str] = (),
        summarise: Callable[[str], str] | None = None,
    ) -> None:
        """Unless `summarise` writes them, its summaries are filler as long as the agent's real `summaries`."""
        self._client, self._playback, self._model = client, playback, model
        self._limit, self._keep = compacts_above(model.window), kept_by_compaction(model.window)
        length = sum(map(len, summaries)) // len(summaries) if summaries else SUMMARY_CHARS
        self._summarise = summarise or (lambda _text: "Summary".ljust(min(length, model.window // 4), "."))
        self._sizes: list[int] = []

    def make_room(self) -> bool:
        """Compact the client's history if it has grown too long, and say whether it had."""
        turns = self._client.turns
        self._sizes += map(self._tokens, turns[len(self._sizes) :])
        if sum(self._sizes) <= self._limit or not (cut := self._cut()):
            return False
        summary = self._buy_summary(turns[:cut])
        kept = turns[cut:]
        if self._model.binds_reasoning:  # the summary changes the prefix, which voids the signatures
            kept = [replace(turn, reasoning="", signature="") if isinstance(turn, Reply) else turn for turn in kept]
        self._client.turns = [User(summary), *kept]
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

    def _buy_summary(self, turns: Sequence[Turn]) -> str:
        text = "\n\n".join(map(_quoted, turns))
        summary = self._summarise(text)
        self._playback.reply = Reply(summary)
        with suppress(Refused):  # too large even to summarise: the baseline gets its summary for free
            replace(self._client, system="Summarise this conversation.", tools=(), turns=[]).send(User(text))
        return summary

    def _tokens(self, turn: Turn) -> int:
        images = len(turn.images) if isinstance(turn, User | Result) else 0
        return self._model.text_tokens(_text(turn)) + images * self._model.image_tokens


def _quoted(turn: Turn) -> str:
    return f"{_SPEAKERS[type(turn)]}: {turn.text[:RESULT_CHARS] if isinstance(turn, Result) else _text(turn)}"


def _text(turn: Turn) -> str:
    if isinstance(turn, Reply):
        return turn.reasoning + turn.text + "".join(call.json for call in turn.calls)
    return turn.text
