"""Asking for facts with one context to hand, and marking the answers."""

from collections.abc import Sequence

from msgspec import Struct

from longthread.evaluation.quiz.examiner import Examiner, read_lines
from longthread.evaluation.quiz.facts import MOST_WORDS, Fact, holds, words


class _Answer(Struct):
    number: int
    answer: str | int | float | None


def take_quiz(examiner: Examiner, context: str, facts: Sequence[Fact]) -> list[str]:
    """An answer for each fact. A model that skips some fails the call, since a gap would be scored as a lost fact."""
    answers: dict[int, str] = {}
    numbers = range(1, len(facts) + 1)

    def check(text: str) -> list[str]:
        faults: list[str] = []
        for given in read_lines(text, _Answer, faults):
            answers[given.number] = "" if given.answer is None else str(given.answer)
        missing = ", ".join(str(number) for number in numbers if number not in answers)
        return [*faults, f"These questions have no answer: {missing}."] if missing else []

    questions = "\n".join(f"{number}. {fact.question}" for number, fact in enumerate(facts, 1))
    examiner.ask("answers", f"<record>\n{context}\n</record>\n\nThe questions:\n{questions}", check)
    return [answers[number] for number in numbers]


def is_right(fact: Fact, answer: str) -> bool:
    """It holds the source's words, and is too short to hold them by listing candidates."""
    return holds(answer, fact.answer) and len(words(answer)) <= len(words(fact.answer)) + MOST_WORDS
