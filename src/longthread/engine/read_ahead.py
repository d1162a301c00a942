"""Reading what the next fold will need while no request waits. That is a quarter of a fold's work."""

from collections.abc import Callable, Iterable, Sequence

from longthread.core.folding.fold import TAIL_CANDIDATES
from longthread.core.folding.steps import Step, steps_of
from longthread.core.messages import Entry

_BATCH = 16  # messages
_MOST_TOKENS = 100_000
_BYTES_PER_TOKEN = 12  # a result is held as its text and as its lines


class ReadAhead:
    """The first steps after a fold's cut, on the branch that was answered last."""

    def __init__(self) -> None:
        self._steps: list[Step] = []
        self._next = 0  # the ref that follows them. It opens a reply, so reading can go on from there.
        self._tokens = 0

    def weight(self) -> int:
        return self._tokens * _BYTES_PER_TOKEN

    def start_of(self, unfolded: Sequence[int]) -> list[Step]:
        """What has been read ahead of these steps. Empty if it was read for another branch."""
        length = len(self._steps)
        return self._steps if length < len(unfolded) <= TAIL_CANDIDATES and unfolded[length] == self._next else []

    def extend(self, unfolded: Sequence[int], load: Callable[[Sequence[int]], Iterable[Entry]]) -> None:
        if not self.start_of(unfolded):
            self._steps, self._tokens = [], 0
        unread = unfolded[len(self._steps) :]
        if len(unread) < _BATCH or len(unfolded) > TAIL_CANDIDATES or self._tokens > _MOST_TOKENS:
            return
        steps = list(steps_of(load(unread)))
        stop = max((at for at, step in enumerate(steps) if step.opens_reply), default=0)
        self._steps, self._next = [*self._steps, *steps[:stop]], steps[stop].ref
        self._tokens += sum(step.message.tokens() for step in steps[:stop])
