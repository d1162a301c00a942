"""Ranking passages of evidence by how likely the agent is to need them again.

A passage is worth its tokens for two reasons. The agent may edit or quote it, which its source's `heat` estimates. Or
it may be the only text in view with a name that the agent will use. A name counts once, for the best passage with it.
"""

import heapq
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence, Set
from functools import lru_cache
from math import fsum
from typing import NamedTuple

from longthread.core.folding.known_file import Excerpt
from longthread.core.text import count_tokens, encode

_SHORT_PASSAGE, _LONG_PASSAGE = 400, 1_200  # characters
# In tokens of a source with heat 1: a name that a tool has just given, and one that the agent has just written.
_NAME_SEEN, _NAME_USED = 15, 40
_REPEATS = 0.7  # the power by which more mentions raise a name's worth
_MOST_FOCUS, _NEIGHBOURS_FOCUS = 8, 0.5
_IMPORTS_FOCUS = 2
_LABEL_TOKENS = 10
_WORD_BYTES = bytes(byte if chr(byte).isalnum() or byte in b"_.-" else 32 for byte in range(128)) + b" " * 128
_FILE_NAME = re.compile(r"[\w.-]+\.(?:[a-z]{1,2}|[jt]sx|mdx|json|ya?ml|toml|html|css|sql|cpp|java|php|txt)")
_COMPOUND = re.compile(r"[a-z][A-Z]|[A-Za-z]_[A-Za-z0-9]|[a-z]\d+[a-z]")
_SHORTEST_NAME, _LONGEST_WORD = 6, 100


class Source(NamedTuple):
    """A file, or the output of one call."""

    excerpts: Sequence[Excerpt]
    heat: float
    freshness: Sequence[float]  # of each excerpt, from 1 down to 0


class Passage(NamedTuple):
    """A paragraph of prose or code: the lines of an excerpt from `first` to before `stop`."""

    source: int
    excerpt: int
    first: int
    stop: int
    tokens: int
    names: frozenset[str]


def rank(sources: Sequence[Source], in_use: Mapping[str, float], in_view: Set[str]) -> Iterator[tuple[float, Passage]]:
    """Every passage with its worth per token, best first. `in_use` says how much each name is in use; 1 is just now."""
    passages = [
        Passage(number, index, *paragraph)
        for number, source in enumerate(sources)
        for index, excerpt in enumerate(source.excerpts)
        for paragraph in _paragraphs(excerpt.text)
    ]
    unshown = _worth_of_names(sources, passages, in_use, in_view)
    own = _worth_of_text(sources, passages, in_use)

    def worth(at: int) -> float:
        passage = passages[at]
        named = fsum(map(unshown.__getitem__, unshown.keys() & passage.names))  # exact, so in any order
        return (own[at] + named) / (passage.tokens + _LABEL_TOKENS)

    # A passage only loses worth as others are taken, so it is enough to value the best one again.
    queue = sorted((-worth(at), at) for at in range(len(passages)))
    while queue:
        before, at = heapq.heappop(queue)
        if (now := worth(at)) < -before:
            heapq.heappush(queue, (-now, at))
            continue
        yield now, passages[at]
        for name in passages[at].names:
            unshown.pop(name, None)


def joined(excerpts: Sequence[Excerpt], passages: Sequence[Passage]) -> list[Excerpt]:
    """These passages of one source as excerpts, in their order. Adjacent ones become one excerpt."""
    runs: list[tuple[int, int, int]] = []
    for _, index, first, stop, _, _ in sorted(passages):
        follows = runs and (runs[-1][0], runs[-1][2]) == (index, first)
        runs.append((index, runs.pop()[1] if follows else first, stop))
    split = {index: excerpts[index].text.split("\n") for index in {run[0] for run in runs}}
    return [excerpts[index].of_lines(split[index], first, stop) for index, first, stop in runs]


def names_in(text: str) -> frozenset[str]:
    """File names, and identifiers of several words. A model cannot guess these."""
    words = set(encode(text).translate(_WORD_BYTES).split())
    return frozenset().union(
        *map(_names_in_word, [word for word in words if _SHORTEST_NAME <= len(word) <= _LONGEST_WORD])
    )


@lru_cache(maxsize=30_000)
def _names_in_word(letters: bytes) -> tuple[str, ...]:
    word = letters.decode().strip(".-")
    parts = [word] if _FILE_NAME.fullmatch(word) else filter(_COMPOUND.search, re.split(r"[.-]", word))
    return tuple(part for part in parts if len(part) >= _SHORTEST_NAME)


def _paragraphs(text: str) -> Iterator[tuple[int, int, int, frozenset[str]]]:
    """Cut text into passages. Each ends at a blank line if one is near, and otherwise at any line."""
    at = line = 0
    while at <= len(text):
        end = text.find("\n\n", at + _SHORT_PASSAGE, at + _LONG_PASSAGE) + 1 or text.find(
            "\n", at + (_SHORT_PASSAGE + _LONG_PASSAGE) // 2
        )
        if end < 0 or len(text) - end < _SHORT_PASSAGE // 2:
            end = len(text)
        paragraph = text[at:end]
        stop = line + paragraph.count("\n") + 1
        yield line, stop, count_tokens(paragraph), names_in(paragraph)
        at, line = end + 1, stop


def _worth_of_names(
    sources: Sequence[Source], passages: Sequence[Passage], in_use: Mapping[str, float], in_view: Set[str]
) -> dict[str, float]:
    """A name is likely to be used if it has come up often and lately, above all in the agent's own calls."""
    mentions: dict[str, float] = defaultdict(float)
    for passage in passages:
        freshness = sources[passage.source].freshness[passage.excerpt]
        for name in passage.names - in_view:
            mentions[name] += freshness
    return {name: _NAME_SEEN * count**_REPEATS + _NAME_USED * in_use.get(name, 0) for name, count in mentions.items()}


def _worth_of_text(sources: Sequence[Source], passages: Sequence[Passage], in_use: Mapping[str, float]) -> list[float]:
    """Edits fall where the names in use stand, in the paragraphs beside those, and among the imports at the top."""
    focus = [min(fsum(map(in_use.__getitem__, in_use.keys() & each.names)), _MOST_FOCUS) for each in passages]
    worth = []
    for at, passage in enumerate(passages):
        beside = [
            focus[near] for near in (at - 1, at + 1) if 0 <= near < len(passages) and passages[near][:2] == passage[:2]
        ]
        near = max(focus[at], _NEIGHBOURS_FOCUS * max(beside, default=0))
        if passage.first == 0 and sources[passage.source].excerpts[passage.excerpt].start == 1:
            near += _IMPORTS_FOCUS
        worth.append(sources[passage.source].heat * (1 + near) * (passage.tokens + _LABEL_TOKENS))
    return worth
