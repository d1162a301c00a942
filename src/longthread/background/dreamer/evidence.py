"""Checking that what a model quotes is really in the code."""

from collections.abc import Sequence
from dataclasses import dataclass

from longthread.background.dreamer.reading import required_text
from longthread.background.llm import Refusal
from longthread.core.text import one_line
from longthread.knowledge.code.working_tree import WorkingTree

_SHORTEST = 6  # characters other than spaces; a shorter quote must be a whole line


@dataclass(frozen=True)
class Evidence:
    """A file's path, and a line or a few copied from it, without line numbers or diff marks."""

    path: str
    quote: str

    def is_in(self, text: str) -> bool:
        quote = _squeezed(self.quote)
        if len(quote) >= _SHORTEST:
            return quote in _squeezed(text)
        return any(map(str.isalnum, quote)) and quote in map(_squeezed, text.split("\n"))

    def __str__(self) -> str:
        return f"{self.path}: `{one_line(self.quote, 160)}`"


def checked(tree: WorkingTree, evidence: Sequence[Evidence]) -> str:
    """The evidence in words, for a reason. It is refused unless there is some, and all of it is in the tree."""
    if not evidence:
        raise Refusal("Give evidence: a path, and a line copied from that file.")
    for each in evidence:
        if not each.is_in(required_text(tree, each.path)):
            raise Refusal(f"That quote is not in {each.path}, or is too short. Copy a whole line exactly.")
    return "; ".join(map(str, evidence))


def _squeezed(text: str) -> str:
    return "".join(text.split())
