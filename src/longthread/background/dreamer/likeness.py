"""How alike two short texts are, and whether a new wording keeps to its source. No model is needed."""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from typing import TypeVar

from longthread.knowledge.memory.mentions import identifiers_in

_Thing = TypeVar("_Thing")

# Scripts that have no spaces are compared by character.
_WORD = re.compile(r"[\u3040-\u9fff]|[^\W_\u3040-\u9fff]{3,}|\d+")
_ENDING = re.compile(r"(?<=\w\w)(?:ing|e[sd]?|s)$")
_FILLER = {"the", "and", "for", "that", "this", "with", "are", "user", "should", "must", "always", "never", "not"}
_VALUE = re.compile(r"`([^`]+)`|(\b\w++://[^\s`]{0,2000}[\w/]|(?<![\w-])--\w[\w-]*|(?<![\w.])\d+(?:\.\d+)*)")
_ABBREVIATIONS = {"e.g", "i.e"}


@lru_cache(maxsize=8_192)
def stems(text: str) -> frozenset[str]:
    return frozenset(_ENDING.sub("", word)[:5] for word in _WORD.findall(text.lower()) if word not in _FILLER)


def share_found(text: str, source: str) -> float:
    """The share of the text's words that the source has."""
    return len(stems(text) & stems(source)) / max(len(stems(text)), 1)


def names_missing(text: str, other: str) -> list[str]:
    """The identifiers, flags, addresses and numbers that the text has and the other lacks."""
    names = {*identifiers_in(text), *map("".join, _VALUE.findall(text))} - _ABBREVIATIONS
    other = f"{other} {' '.join(identifiers_in(other))}"
    return sorted(name for name in names if not re.search(_whole(name), other))


def _whole(name: str) -> str:
    edge = r"\d" if name[0].isdigit() else r"\w"  # 30 is in "30s", and not in "300"
    return rf"(?<!{edge}){re.escape(name)}(?!{edge})"


class Likeness:
    """The cosine of two texts' words, where a word that is rare in the collection counts for more."""

    def __init__(self, collection: Iterable[str]) -> None:
        texts = list(collection)
        self._size, self._spread = len(texts), Counter(stem for text in texts for stem in stems(text))
        self._vectors: dict[str, dict[str, float]] = {}

    def between(self, one: str, other: str) -> float:
        ours, theirs = self._vector(one), self._vector(other)
        return sum(ours[stem] * theirs[stem] for stem in ours.keys() & theirs.keys())

    def cluster(self, things: Sequence[_Thing], text: Callable[[_Thing], str], size: int) -> list[_Thing]:
        """The first, and then again and again the one that is most like any that is chosen."""
        chosen, pulls = [things[0]], dict.fromkeys(range(1, len(things)), 0.0)
        while pulls and len(chosen) < size:
            pulls = {at: max(pull, self.between(text(chosen[-1]), text(things[at]))) for at, pull in pulls.items()}
            chosen.append(things[best := max(pulls, key=pulls.__getitem__)])
            del pulls[best]
        return chosen

    def nearest(
        self, texts: Sequence[str], things: Iterable[_Thing], text: Callable[[_Thing], str], most: int
    ) -> list[_Thing]:
        """Those that are most like any of the texts, the best first."""
        return sorted(things, key=lambda thing: -max(self.between(each, text(thing)) for each in texts))[:most]

    def _vector(self, text: str) -> dict[str, float]:
        if text not in self._vectors:
            weights = {stem: math.log(1 + (self._size + 1) / (self._spread[stem] + 1)) for stem in stems(text)}
            length = math.hypot(*weights.values())
            self._vectors[text] = {stem: weight / length for stem, weight in weights.items()}
        return self._vectors[text]
