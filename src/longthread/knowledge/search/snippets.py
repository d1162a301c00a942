"""The part of a passage that best shows why it was found."""

import re
import unicodedata
from collections.abc import Iterator

from longthread.knowledge.search.terms import Terms

_ACCENTED = re.compile(r"[\u00c0-\u024f\u1e00-\u1eff]")
_LEAD = 60  # characters before the first match
_PLACES_TRIED = 5  # for each term
_STEM = 5  # the index matched by stem, so a word is looked for by its start


def snippet(text: str, terms: Terms, length: int) -> str:
    """One line. The index holds only redacted text, so a cut cannot expose half a secret."""
    line = " ".join(text.split())
    if len(line) <= length:
        return line
    needles = [(literal, 3) for literal in (terms.whole, *terms.literals) if literal]
    needles += [(word.replace(" ", "")[:_STEM], 1) for word in terms.words]
    plain = _folded(line)
    found = [(at, needle, weight) for needle, weight in needles for at in _positions(plain, _folded(needle))]

    def worth(first: int) -> int:
        return sum({needle: weight for at, needle, weight in found if first <= at < first + length - _LEAD}.values())

    best = max(sorted(at for at, _, _ in found), key=worth, default=0)
    start = max(0, min(best - _LEAD, len(line) - length))
    if start and (space := line.find(" ", start, best)) >= 0:
        start = space + 1
    return "…" * bool(start) + line[start : start + length].strip() + "…" * (start + length < len(line))


def _positions(text: str, needle: str) -> Iterator[int]:
    at = -1
    for _ in range(_PLACES_TRIED):
        if (at := text.find(needle, at + 1)) < 0:
            return
        yield at


def _folded(text: str) -> str:
    """The text without case and accents, but of the same length, so that positions carry over."""
    return _ACCENTED.sub(lambda letter: unicodedata.normalize("NFD", letter[0])[0], text).lower()
