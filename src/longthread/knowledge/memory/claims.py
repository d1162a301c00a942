"""What a memory's sentence claims, read from its wording alone.

A clause is a rule ("never edit it"), a place ("it lives in"), an absence ("there is no") or a description. The words
that tell them apart are English, so a clause in another language is a description, which any change of meaning doubts.
"""

import re
from functools import lru_cache
from typing import NamedTuple

from longthread.knowledge.memory.mentions import identifiers_in, paths_in, quoted_in

_VERBS = """
    never always avoid do don't please remember make keep put add use call run prefer edit update write record document
    bump register see read check follow format preview start get import export place define declare create regenerate
    generate leave list copy wrap ask look go build test install deploy lint log raise throw extend pass commit rebuild
    change touch modify delete remove refer consult mirror sync store save
"""
_FILLER = """
    a all also an and any anything are as at be been before both but by can do does each every for from has have here if
    in into is it its itself new no not of on only or our so than that the their them then there these they this those
    through to under up us use used uses we when where which while with without yet you your file files default set sets
"""
_VAGUE = """
    support supported option flag config configuration logic code check built builtin package library module dependency
    feature implementation layer step folder directory function method class kind such real longer more anymore setup
    framework suite
"""
_NUMBERS = ("two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
_FILLERS, _VAGUE_WORDS = frozenset(_FILLER.split()), frozenset(_VAGUE.split())

_CODE = re.compile(r"`[^`]*`")
_REFERENCE = re.compile(r"`[^`]*`|(?<!\S)\S*\w[./_]\w\S*|\b(?:see|defined|configured)\b")
_BREAK = re.compile(
    r"[;:.!]\s+|\s[-\u2013\u2014]+\s|,?\s(?=(?:which|because|but|since|so)\s)|,\s(?=and it)"
    r"|,?\s(?=and\s(?:(?:has|have|uses?)\sno|(?:do|does)(?:\snot|n't))\s)",
    re.I,
)
_CONSEQUENCE = re.compile(r"so\s", re.I)
_RULE = re.compile(
    rf"(?:(?:when|before|after|if|to|for)\s[^,]*,\s*)?(?:{'|'.join(_VERBS.split())})\s(?!(?:is|are)\s)", re.I
)
_DUTY = re.compile(r"\b(?:must|should|shall|may not|needs? to|has to|have to)\b", re.I)
_PLACE = re.compile(
    r"\b(?:(?:lives?|belongs?|go(?:es)?|sits?|resides?|is|are|defined|declared|located|kept|listed|documented|found"
    r"|stored|described|implemented|configured|set)\s(?:only\s|all\s)?(?:in|under|into|at|to)\s(?:the\s|files like\s)?"
    r"|(?:is|are)\s(?=\S+$))[`\w.-]*[`/.]\w"
    r"|\b(?:entry ?point|source of truth)\b",
    re.I,
)
_GENERATED = re.compile(r"(?:\bis|\bare|'s)\s(?:auto-?)?(?:re)?(?:generated|vendored|overwritten)\b", re.I)
_BY_HAND = re.compile(r"generated\b|\bby hand\b|\bmanually\b|\bread-only\b", re.I)
_THING = r"(?P<thing>[^,;()]{1,80}?)(?=\s(?:in|for|on|at|here|yet|so|to|and|any\s?more|under|inside)\b|[,;(]|\.?$)"
_ABSENCES = [
    re.compile(pattern, re.I)
    for pattern in (
        rf"\b(?:there(?:\sis|\sare|'s)|has|have|uses?|ships?|contains?)\s(?:currently\s|still\s)?no\s{_THING}",
        r"(?<=\w\s|`\s)(?:(?:do|does)(?:\snot|n't)|no\slonger)\s(?:yet\s|currently\s)?"
        rf"(?:uses?|have|has|supports?|depends?\son|ships?)\s{_THING}",
        r"^no\s(?P<thing>[^,;()]{1,80}?)\s(?:exists?|yet|support|is\s(?:used|defined|configured))\b",
        r"^(?P<thing>[^,;()]{1,80}?)\s(?:(?:is|are)(?:\snot|n't|\sno\slonger)\s(?:yet\s)?(?:supported|implemented)"
        r"|(?:do|does)(?:\snot|n't)\sexist|no\slonger\sexists)\b",
    )
]
_NUMBER = re.compile(r"(?<![\w.,/-])v?(\d{1,3}(?:,\d{3})+|\d+(?:\.\d+)*)(?:[a-zA-Z]{1,3}\b|(?![\w/]))")
_LITERAL = re.compile(r'"([^"]{1,60})"|(?<!\w)\'([^\']{1,60})\'(?!\w)|\b(?:is|to)\s`?([Tt]rue|[Ff]alse)\b')
_ATOM = re.compile(r"\d+(?:[._]\d+)*|[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[^\W\d_]+")
_SHOUTED = re.compile(r"\b[A-Z]{2,}(?:-\d+)?\b")


class Absence(NamedTuple):
    thing: str  # as it is written
    clause: str


class Claim(NamedTuple):
    text: str
    rules: str  # the clauses of each kind, joined
    places: str
    descriptions: str
    absences: tuple[Absence, ...]
    values: tuple[str, ...]  # the numbers, strings and booleans that it states, as atoms
    only_values: bool  # it describes nothing else

    @property
    def present(self) -> str:
        """All that it says of things that exist."""
        return " ".join(filter(None, (self.rules, self.places, self.descriptions)))

    @property
    def is_duty(self) -> bool:
        return bool(self.rules or _DUTY.search(self.descriptions))

    @property
    def is_about_generated(self) -> bool:
        return bool(_GENERATED.search(self.text) or (self.is_duty and _BY_HAND.search(self.text))) and not self.values


@lru_cache(maxsize=256)
def claim_of(text: str) -> Claim:
    rules: list[str] = []
    places: list[str] = []
    descriptions, absences = [], []
    for clause in _clauses(text.replace("\u2019", "'")):
        is_rule = _RULE.match(clause)
        if not is_rule and (found := [each for pattern in _ABSENCES for each in pattern.finditer(clause)]):
            things = (thing for each in found for thing in re.split(r"\s(?:or|nor)\s", each["thing"]))
            absences += [Absence(thing, clause) for thing in things]
        elif values_in(clause):
            descriptions.append(clause)
        elif is_rule or _CONSEQUENCE.match(clause):
            rules.append(clause)
        else:
            (places if _PLACE.search(clause) else descriptions).append(clause)
    values = tuple(dict.fromkeys(value for clause in descriptions for value in values_in(clause)))
    parts = [part for clause in descriptions for part in re.split(r",\s|\sand\s", clause)]
    only_values = bool(values) and all(values_in(part) or not words_in(_REFERENCE.sub("", part)) for part in parts)
    return Claim(text, " ".join(rules), " ".join(places), " ".join(descriptions), tuple(absences), values, only_values)


def values_in(text: str) -> list[str]:
    numbers = [_atom(number.replace(",", "")) for number in _NUMBER.findall(text)]
    numbers += [str(number) for number, word in enumerate(_NUMBERS, 2) if re.search(rf"\b{word}\b", text, re.I)]
    return numbers + ["".join(groups).lower() for groups in _LITERAL.findall(text)]


def names_in(text: str) -> list[str]:
    """What it quotes or writes as code, less paths."""
    paths = [path for path in paths_in(text) if "/" in path and path not in quoted_in(text)]
    names = [*quoted_in(text), *identifiers_in(text), *_SHOUTED.findall(_CODE.sub("", text))]
    return [name for name in dict.fromkeys(names) if not any(name in path for path in paths) and not values_in(name)]


def words_in(text: str) -> list[str]:
    """The stems of the words that carry its sense."""
    words = (word for word in _ATOM.findall(text) if word.lower() not in _FILLERS and len(word) > 1)
    return [word for word in dict.fromkeys(map(_atom, words)) if not word[0].isdigit()]


def telling_words(thing: str) -> list[str]:
    """The words by which an absent thing would be known, as they are written."""
    words = re.findall(r"[^\W_]+", thing)
    return [word for word in words if word.lower() not in _FILLERS and word.lower() not in _VAGUE_WORDS]


def atoms_of(text: str) -> list[str]:
    """Words and numbers in one form for prose and code: `maxRetries = 3.0` has max, retry and 3."""
    return list(map(_atom, _ATOM.findall(text)))


def _atom(word: str) -> str:
    if word[0].isdigit():
        return re.sub(r"^(\d+)\.0$", r"\1", word.replace("_", ""))
    word = word.lower()
    if len(word) > 4 and word.endswith("ies"):
        return word[:-3] + "y"
    return word[:-1] if len(word) > 3 and word.endswith("s") and not word.endswith("ss") else word


def _clauses(text: str) -> list[str]:
    masked = _CODE.sub(lambda code: "x" * len(code[0]), text)
    edges = [0, *(edge for found in _BREAK.finditer(masked) for edge in found.span()), len(text)]
    return [clause for start, end in zip(edges[::2], edges[1::2], strict=True) if (clause := text[start:end].strip())]
