"""The baselines: an agent that compacts its own history where the recorded one did, or whenever it passes a size."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from longthread.core.folding.baseline import kept_by_compaction
from longthread.evaluation.replay.player import Player
from longthread.evaluation.replay.recording import Recording, image_tokens, text_of
from longthread.evaluation.simulator import Reply, Result, System, Turn, User

RESULT_CHARS = 2_000  # of each tool result are shown to a model that writes the summary
SUMMARY_CHARS = 4_000  # where the transcript holds no real summary to take the length from

_SPEAKERS = {User: "User", System: "System", Reply: "Agent", Result: "Tool"}


class _Compactor:
    def __init__(self, player: Player) -> None:
        self._player, self._model = player, player.model
        self._sizes: list[int] = []
        self._total = 0

    def _history_tokens(self) -> int:
        added = list(map(self._tokens, self._player.client.turns[len(self._sizes) :]))
        self._sizes += added
        self._total += sum(added)
        return self._total

    def _cut(self, keep: int) -> int:
        """Where the newest `keep` tokens start. The newest turn always stays, and a result stays with its call."""
        cut = kept = 0
        for index in reversed(range(len(self._sizes))):
            kept += self._sizes[index]
            if not isinstance(self._player.client.turns[index], Result) and (kept <= keep or not cut):
                cut = index
            if cut and kept > keep:
                break
        return cut

    def _compact(self, cut: int, summary: str, reason: str) -> None:
        kept = self._player.client.turns[cut:]
        self._player.buy(User("Summarise this conversation."), Reply(summary))
        if self._model.binds_reasoning:  # the summary changes the prefix, which voids the signatures
            kept = [replace(turn, reasoning="", signature="") if isinstance(turn, Reply) else turn for turn in kept]
        self._player.client.restart([User(summary), *kept])
        self._player.run.note_cut(reason)
        self._sizes, self._total = [], 0

    def _tokens(self, turn: Turn) -> int:
        return self._model.text_tokens(text_of(turn)) + image_tokens(turn)


class CompactAsRecorded(_Compactor):
    """It has the real summary, and as much of the recent history as gives the next request its recorded size."""

    def __init__(self, player: Player, recording: Recording) -> None:
        super().__init__(player)
        self._recording = recording

    def __call__(self) -> None:
        step, recording = len(self._player.run.steps), self._recording
        if step not in recording.compactions:
            return
        self._history_tokens()
        summary, bill = recording.compactions[step].strip() or _filler(SUMMARY_CHARS), recording.bills[step]
        keep = kept_by_compaction(self._model.window)
        if bill:
            keep = bill.tokens - recording.prompt_tokens - self._model.text_tokens(summary)
        self._compact(self._cut(min(keep, self._total)), summary, "as recorded")


class CompactAbove(_Compactor):
    """Pi's rule, from a given size of request on."""

    def __init__(
        self, player: Player, tokens: int, summaries: Sequence[str] = (), summarise: Callable[[str], str] | None = None
    ) -> None:
        """Unless `summarise` writes them, its summaries are filler as long as the agent's real `summaries`."""
        super().__init__(player)
        window = self._model.window
        # These bounds keep an agent with a large prompt from compacting at every request.
        self._limit = max(tokens - player.prompt_tokens, window // 16)
        self._keep = min(kept_by_compaction(window), self._limit // 2)
        length = sum(map(len, summaries)) // len(summaries) if summaries else SUMMARY_CHARS
        self._summarise = summarise or (lambda _text: _filler(min(length, window // 4)))

    def __call__(self) -> None:
        if self._history_tokens() > self._limit and (cut := self._cut(self._keep)):
            summary = self._summarise("\n\n".join(map(_quoted, self._player.client.turns[:cut])))
            self._compact(cut, summary, "too large")


def _filler(length: int) -> str:
    return "Summary".ljust(length, ".")


def _quoted(turn: Turn) -> str:
    return f"{_SPEAKERS[type(turn)]}: {turn.text[:RESULT_CHARS] if isinstance(turn, Result) else text_of(turn)}"
