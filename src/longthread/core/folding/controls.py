"""What the user or the agent has asked of a session's view. A fold takes it into account."""

from typing import Literal

from msgspec import Struct

from longthread.core.refs import Span

ControlKind = Literal["fold", "pause", "pin", "reduce", "focus"]
Author = Literal["agent", "historian", "user"]


class Control(Struct, frozen=True):
    """It holds on the branches that pass through `at`. A pause holds on all."""

    number: int
    kind: ControlKind
    at: int
    first: int = 0  # the messages whose tool output is no longer needed, or the one that was pinned
    last: int = 0
    text: str = ""  # what is pinned, or the focus that was asked of a compaction


class Summary(Struct, frozen=True):
    """It takes the place of the digests inside its span, once all of the span has been folded."""

    number: int
    author: Author
    at: int
    first: int
    last: int
    text: str

    @property
    def span(self) -> Span:
        return Span(self.first, self.last)

    @property
    def rank(self) -> tuple[bool, int]:
        """Of two summaries for one span, the newer wins, but the historian's never displaces another author's."""
        return self.author != "historian", self.number
