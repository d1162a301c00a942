"""Which part of a file or definition a memory rests on, and whether that part still holds.

exists: a rule, or where something is. It holds while the place exists and uses the names that the memory gives.
lines: a stated value, or what a script or setting does. It holds while the lines that bear it out are there.
name: a package, flag or the like. It holds while code uses the name, with the version or value that is stated.
code: any other description. It holds while the code means the same.
"""

import re
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache

from msgspec.structs import replace

from longthread.git import digest
from longthread.knowledge.code.symbols import has_grammar
from longthread.knowledge.code.tokens import (
    Token,
    ends_phrase,
    is_prose,
    list_goes_on,
    meaning_of,
    phrases_of,
    tokens_of,
)
from longthread.knowledge.memory.claims import Claim, atoms_of, names_in, words_in
from longthread.knowledge.memory.mentions import versions_in
from longthread.store.memories import Anchor

_MOST_LINES = 5  # a value or name on more lines than this does not tell which of them is meant
_TYPE = re.compile(r"\b(?:class|struct|interface|enum|trait|module)\b")
_SPEAKS_OF_A_FILE = re.compile(
    r"\b(?:this|that|the) (?:file|script|module)\b|\b(?:edit|touch|modify|change) it\b", re.I
)

_Span = tuple[int, int]


def with_basis(anchor: Anchor, text: str, claim: Claim) -> Anchor:
    """Narrow an anchor on `text` to what the claim needs of it."""
    whole = replace(anchor, basis="code", meaning=meaning_of(anchor.path, text), names=(), lines=())
    if not claim.text:
        return whole
    own = _name_of(anchor)
    is_named = own in claim.text or (not anchor.symbol and bool(_SPEAKS_OF_A_FILE.search(claim.text)))
    if not anchor.symbol and claim.is_about_generated:
        return replace(whole, basis="exists")
    place = _Reading(anchor.path, text, claim)
    names = [name for name in names_in(claim.present) if own not in name and has_name(anchor.path, text, name)]
    values = [place.best(value) for value in claim.values]
    named = [place.naming(name) for name in names if name in claim.descriptions]
    exists = replace(whole, basis="exists", names=tuple(names))
    lines = replace(exists, basis="lines", lines=place.digests([*values, *named]))
    if anchor.symbol:
        if is_named and not claim.descriptions:
            return exists
        if claim.only_values and all(values):
            return lines
        # A type has many members, and a claim that names some is about those.
        if _TYPE.search(_heading(anchor.path, text)) and not claim.values:
            return lines if names else exists if _is_only_referred_to(own, claim) else whole
        return whole
    if is_named and (not claim.descriptions or (is_prose(anchor.path) and not claim.values)):
        return exists
    if has_grammar(anchor.path) or is_prose(anchor.path):
        if (claim.only_values and all(values)) or (names and not claim.values):
            return lines
        return exists if is_named and claim.is_duty and not claim.values else whole
    if claim.values and not any(values):
        return whole
    words = [word for word in words_in(claim.descriptions or claim.text) if word not in atoms_of(anchor.path)]
    worded = [] if claim.only_values else [place.best(word) for word in words]
    if found := place.digests([*values, *named, *worded]):
        return replace(lines, lines=found)
    return exists if is_named and (names or claim.is_duty or claim.places) else whole


def on_name(anchor: Anchor, text: str, name: str, claim: Claim) -> Anchor:
    """Rest an anchor on a name that the project uses but does not define, such as a package, a flag or a parameter."""
    versions = [each for tool, each in versions_in(claim.text) if tool == name.lower()]
    if versions and _has_version(anchor.path, text, name, versions[0]):
        return replace(anchor, basis="name", meaning="", names=(name, versions[0]), lines=())
    place = _Reading(anchor.path, text, claim)
    spans = set(place.naming(name))
    stated = [[span for span in place.best(value) if span in spans] for value in claim.values]
    return replace(anchor, basis="name", meaning="", names=(name,), lines=place.digests(stated))


def holds(anchor: Anchor, path: str, text: str) -> bool:
    """Whether the place, whose text this is now, still bears the memory out."""
    if digest(text) == anchor.digest or (anchor.basis == "exists" and not anchor.names):
        return True
    if meaning_of(path, text) in (anchor.meaning, *anchor.confirmed):
        return True
    if anchor.basis == "name" and len(anchor.names) == 2:
        return _has_version(path, text, *anchor.names)
    if anchor.basis == "code" or not all(has_name(path, text, name) for name in anchor.names):
        return False
    tokens, wanted = tokens_of(path, text), Counter(anchor.lines)
    ends = [end for end in range(1, len(tokens) + 1) if ends_phrase(tokens, end)] if wanted else []
    lengths = {length for length, _ in wanted}
    spans = ((end - size, end) for size in lengths for end in ends if size <= end)
    return wanted <= Counter(_line(tokens, span) for span in spans if not list_goes_on(tokens, *span))


def has_name(path: str, text: str, name: str) -> bool:
    """Whether the code uses it, outside comments."""
    words = re.findall(r"\w+", name)
    return bool(words) and all(word in text for word in words) and _spaced(name) in _words_of(path, text)


def states(path: str, text: str, value: str) -> bool:
    return any(value in _terms(token.text) for token in tokens_of(path, text))


class _Reading:
    """A place's lines, as they bear on a claim."""

    def __init__(self, path: str, text: str, claim: Claim) -> None:
        self._tokens = tokens_of(path, text)
        self._spans = phrases_of(self._tokens) if claim.descriptions or not has_grammar(path) else []
        self._said = {*words_in(claim.present), *claim.values}
        self._terms = [{term for word in self._words(span) for term in _terms(word)} for span in self._spans]

    def best(self, term: str) -> list[_Span]:
        """Of the lines that have the term, those that share most with the claim."""
        scores = {
            span: len(terms & self._said) for span, terms in zip(self._spans, self._terms, strict=True) if term in terms
        }
        top = max(scores.values(), default=0)
        return _few([span for span, score in scores.items() if score == top])

    def naming(self, name: str) -> list[_Span]:
        return _few([span for span in self._spans if _spaced(name) in _spaced(" ".join(self._words(span)))])

    def digests(self, groups: Iterable[Iterable[_Span]]) -> tuple[tuple[int, str], ...]:
        return tuple(_line(self._tokens, span) for span in sorted({span for spans in groups for span in spans}))

    def _words(self, span: _Span) -> list[str]:
        return [token.text for token in self._tokens[span[0] : span[1]]]


def _has_version(path: str, text: str, name: str, version: str) -> bool:
    """Version 4 is also 4.8.3."""
    tokens = tokens_of(path, text)
    lines = (" ".join(token.text for token in tokens[start:end]) for start, end in phrases_of(tokens))
    number = re.compile(rf"(?<![\d.]){re.escape(version)}(?!\d)")
    return any(_spaced(name) in _spaced(line) and number.search(line) for line in lines)


def _few(spans: list[_Span]) -> list[_Span]:
    return spans if len(spans) <= _MOST_LINES else []


def _line(tokens: tuple[Token, ...], span: _Span) -> tuple[int, str]:
    return span[1] - span[0], digest("\0".join(token.text for token in tokens[span[0] : span[1]]))


@lru_cache(maxsize=4096)
def _terms(token: str) -> frozenset[str]:
    return frozenset([*atoms_of(token), token.strip("\"'").lower()])


@lru_cache(maxsize=8)
def _words_of(path: str, text: str) -> str:
    return _spaced(" ".join(token.text for token in tokens_of(path, text)))


def _spaced(text: str) -> str:
    return " ".join(["", *re.findall(r"\w+", text), ""])


def _heading(path: str, text: str) -> str:
    """A definition up to its body."""
    words = " ".join(token.text for token in tokens_of(path, text)[:40])
    return re.split(r"\{|\n>|\b(?:def|func|fn|function)\b", words)[0]


def _is_only_referred_to(name: str, claim: Claim) -> bool:
    """Whether a name is only mentioned, like B in "A derives from B". The first name is the subject."""
    named = [each.rpartition(".")[2] for each in names_in(claim.descriptions)]
    return name in claim.text and name not in named[:1] and " which " not in claim.text


def _name_of(anchor: Anchor) -> str:
    return anchor.symbol.rpartition(".")[2] or anchor.path.rpartition("/")[2]
