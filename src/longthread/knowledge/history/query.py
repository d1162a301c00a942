"""What someone is looking for. It is plain text: no character in it has a meaning of its own."""

import re
from collections.abc import Iterator
from itertools import islice

from longthread.errors import UserError
from longthread.knowledge.search.terms import composed, grams_in, is_unspaced, without_unspaced
from longthread.redaction import REDACTED, redact

_MOST_CHARACTERS, _MOST_TERMS = 1_000, 24
_BEFORE, _SNIPPET = 100, 320  # characters
_PLACES_TRIED = 50  # for each term
_PUNCTUATION = "\"'`.,;:!?()[]{}<>*"


class Query:
    """It ignores case. `is_in` and `terms_in` take text that is composed and in lower case already."""

    def __init__(self, text: str) -> None:
        text = composed(text).strip().lower()
        if not text:
            raise UserError("The query is empty. Give some words, or an exact piece of text.")
        if len(text) > _MOST_CHARACTERS:
            raise UserError(f"The query is over {_MOST_CHARACTERS:,} characters. Give a short, distinctive piece.")
        self._phrase = re.compile(r"\s++".join(map(re.escape, text.split())))
        self._terms = {term: _pattern(term) for term in islice(dict.fromkeys(_terms(text)), _MOST_TERMS)}

    def is_in(self, text: str) -> bool:
        return bool(self._phrase.search(text))

    def terms_in(self, text: str) -> tuple[str, ...]:
        return tuple(term for term, pattern in self._terms.items() if pattern.search(text))

    def snippet(self, text: str) -> str:
        """One line around the best place. Secrets go first, since half of one would not be recognised."""
        text = composed(redact(text))
        start = max(self._best_place(text) - _BEFORE, 0)
        line = " ".join(text[start : start + _SNIPPET].split())
        return "…" * bool(start) + line + "…" * (start + _SNIPPET < len(text))

    def _best_place(self, text: str) -> int:
        lowered = text.replace("\u0130", "i").lower()  # the one letter that grows in lower case
        if found := self._phrase.search(lowered):
            return found.start()
        patterns = self._terms.values()
        places = [found.start() for each in patterns for found in islice(each.finditer(lowered), _PLACES_TRIED)]
        return max(
            sorted(places),
            key=lambda at: len(self.terms_in(lowered[at : at + _SNIPPET - _BEFORE])),
            default=text.find(REDACTED),
        )


def _terms(text: str) -> Iterator[str]:
    """Paths and identifiers stay whole. Scripts that have no spaces are read a few characters at a time."""
    yield from (word.strip(_PUNCTUATION) for word in without_unspaced(text).split() if any(map(str.isalnum, word)))
    yield from (gram.text for gram in grams_in(text))


def _pattern(term: str) -> re.Pattern[str]:
    """A term matches at the start of a word. The check follows the literal, which lets `re` skip ahead to it."""
    literal = re.escape(term)
    return re.compile(literal if is_unspaced(term) else rf"{literal}(?<![a-z0-9]{literal})")
