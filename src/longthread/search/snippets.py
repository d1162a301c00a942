"""The part of a passage that best shows why it was found."""

import re
import unicodedata

from longthread.search.terms import Terms

_ACCENTED = re.compile(r"[\u00c0-\u024f\u1e00-\u1eff]")
_LEAD = 60  # characters before the first match
_STEM = 5  # the index matched by stem, so a word is looked for by its start


def snippet(text: str, terms: Terms, length: int) -> str:
    """One line. The index holds only redacted text, so a cut cannot expose half a secret."""
    line = " ".join(text.split())
    if len(line) <= length:
        return line
    needles = [(literal, 3) for literal in (terms.whole, *terms.literals) if literal]
    needles += [(word.replace(" ", "")[:_STEM], 1) for word in terms.words]
    plain = _without_accents(line)
    found = [
        (match.start(), needle, weight)
        for needle, weight in needles
        for match in list(re.finditer(re.escape(_without_accents(needle)), plain, re.IGNORECASE))[:5]
    ]

    def worth(first: int) -> int:
        return sum({needle: weight for at, needle, weight in found if first <= at < first + length - _LEAD}.values())

    best = max(sorted(at for at, _, _ in found), key=worth, default=0)
    start = max(0, min(best - _LEAD, len(line) - length))
    if start and (space := line.find(" ", start, best)) >= 0:
        start = space + 1
    return "…" * bool(start) + line[start : start + length].strip() + "…" * (start + length < len(line))


def _without_accents(text: str) -> str:
    """Of the same length, so that a position in it holds for the text."""
    return _ACCENTED.sub(lambda letter: unicodedata.normalize("NFD", letter[0])[0], text)
