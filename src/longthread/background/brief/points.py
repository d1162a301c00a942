"""Checking a model's briefing against the sources that it was given."""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from longthread.core.text import one_line

MOST_POINTS = 8
_LONGEST_POINT = 600  # characters
_BULLET = re.compile(r"^(?:[-*•]|\d+[.)])\s+")
_CITATION = re.compile(r"(?<!\s)\s*+\[S\d{1,9}(?:\s*[,;]\s*S?\d{1,9})*\]")
_NAME = re.compile(r"`([^`]+)`|\b(m\d{5,}|b\d+|(?:memory|note) \d+|(?=[a-f]*\d)[\da-f]{7,40})\b")


class Claim(NamedTuple):
    text: str
    sources: list[int]


class Checker:
    """Keeps the sound points of the best answer so far, since a repair may come out worse or too late."""

    def __init__(self, sources: Mapping[int, str]) -> None:
        self._sources = sources
        self.claims: list[Claim] = []

    def __call__(self, answer: str) -> list[str]:
        if answer.strip(" .\n").upper() == "NOTHING":
            return []
        claims, faults = [], []
        for line in filter(None, map(str.strip, answer.splitlines())):
            claim = _read(line)
            if found := [f'"{one_line(claim.text, 60)}" {fault}' for fault in self._faults(claim)]:
                faults += found
            elif claim not in claims:
                claims.append(claim)
        if len(claims) >= len(self.claims) or (claims and not faults):
            self.claims = claims[:MOST_POINTS]
        return faults

    def _faults(self, claim: Claim) -> Iterator[str]:
        if not claim.text or len(claim.text) > _LONGEST_POINT:
            yield "must have between 1 and 60 words."
        elif not claim.sources:
            yield "cites no source. End it with one, such as [S1], or leave it out."
        elif unknown := [number for number in claim.sources if number not in self._sources]:
            yield f"cites S{unknown[0]}, but the sources run from S1 to S{len(self._sources)}."
        else:
            cited = " ".join(self._sources[number] for number in claim.sources)
            for quoted, ref in _NAME.findall(claim.text):
                if not re.search(rf"(?<!\w){re.escape(quoted or ref)}(?!\w)", cited):
                    yield f"names `{quoted or ref}`, which is not in the sources that it cites."


def _read(line: str) -> Claim:
    numbers = map(int, re.findall(r"\d+", "".join(_CITATION.findall(line))))
    return Claim(" ".join(_CITATION.sub("", _BULLET.sub("", line)).split()), list(dict.fromkeys(numbers)))
