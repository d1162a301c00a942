"""Facts from across a transcript. A model words each question, and code checks its answer against the source."""

import random
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from msgspec import Struct

from longthread.background.llm import Malformed
from longthread.evaluation.quiz.examiner import Examiner, read_lines
from longthread.evaluation.simulator import Reply, Result, Turn, User
from longthread.redaction import shareable

SPEAKERS = {User: "user", Reply: "agent", Result: "tool"}
MOST_WORDS = 8

_SHORTEST, _LONGEST = 60, 1_500  # characters of a passage
_WORD = re.compile(r"\w+")


class Passage(NamedTuple):
    turn: int  # counted from 1
    speaker: str
    text: str


@dataclass(frozen=True)
class Fact:
    turn: int
    speaker: str
    question: str
    answer: str


class _Proposal(Struct):
    number: int
    question: str
    answer: str | int | float


def words(text: str) -> list[str]:
    """Case, punctuation and layout do not count, and nor does JSON's way of writing a line break."""
    return _WORD.findall(re.sub(r"\\[nt]", " ", text).casefold())


def holds(text: str, answer: str) -> bool:
    return f" {' '.join(words(answer))} " in f" {' '.join(words(text))} "


def draw_passages(turns: Sequence[Turn], count: int) -> list[Passage]:
    """One from each of `count` equal stretches. Speakers take turns, or tool output would be nearly all."""
    usable = [
        Passage(number, SPEAKERS[type(turn)], turn.text)
        for number, turn in enumerate(turns, 1)
        if type(turn) in SPEAKERS and len(turn.text) >= _SHORTEST
    ]
    chance, count, drawn = random.Random(0), min(count, len(usable)), list[Passage]()
    for index in range(count):
        stretch = usable[index * len(usable) // count : (index + 1) * len(usable) // count]
        speaker = min((each.speaker for each in stretch), key=[each.speaker for each in drawn].count)
        passage = chance.choice([each for each in stretch if each.speaker == speaker])
        text = shareable(passage.text)  # before the cut, which could leave half a secret
        start = chance.randint(0, max(len(text) - _LONGEST, 0))
        drawn.append(passage._replace(text=text[start : start + _LONGEST]))
    return drawn


def write_facts(examiner: Examiner, passages: Sequence[Passage]) -> list[Fact]:
    facts: dict[int, Fact] = {}

    def check(text: str) -> list[str]:
        faults: list[str] = []
        for proposal in read_lines(text, _Proposal, faults):
            if fault := _fault(proposal, passages):
                faults.append(f"Number {proposal.number}: {fault}")
            else:
                turn, speaker, _ = passages[proposal.number - 1]
                facts[turn] = Fact(turn, speaker, " ".join(proposal.question.split()), str(proposal.answer))
        return faults or ([] if facts else ["There is no JSON object on a line of its own."])

    prompt = "\n\n".join(f"## Passage {at}, by the {each.speaker}\n{each.text}" for at, each in enumerate(passages, 1))
    with suppress(Malformed):  # the sound ones will do
        examiner.ask("questions", prompt, check)
    return [facts[turn] for turn in sorted(facts)]


def _fault(proposal: _Proposal, passages: Sequence[Passage]) -> str | None:
    answer = str(proposal.answer)
    if not 1 <= proposal.number <= len(passages):
        return "there is no such passage."
    if not (words(proposal.question) and words(answer)) or len(answer.split()) > MOST_WORDS:
        return f"it needs a question, and an answer of 1 to {MOST_WORDS} words."
    if not holds(passages[proposal.number - 1].text, answer):
        return "the answer is not in the passage word for word."
    if holds(proposal.question, answer):
        return "the question gives the answer away."
    return None
