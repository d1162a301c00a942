"""The part of an evaluation that spends: facts, both passes over the transcript, and the quiz."""

from collections.abc import Callable
from functools import partial

from longthread.errors import UserError
from longthread.evaluation.quiz.examiner import Examiner
from longthread.evaluation.quiz.facts import Fact, holds, write_facts
from longthread.evaluation.quiz.historian import ChargedHistorian
from longthread.evaluation.quiz.plan import DIALECT, Plan
from longthread.evaluation.quiz.quiz import is_right, take_quiz
from longthread.evaluation.quiz.scores import Mark, Scores
from longthread.evaluation.replay.compare import compare_contexts


def evaluate(examiner: Examiner, plan: Plan, on_progress: Callable[[int, int], None]) -> Scores:
    # The cheap steps come first, so that a model which is not up to it costs little.
    written = write_facts(examiner, plan.passages) if plan.passages else []
    guesses = take_quiz(examiner, "Nothing is left of it.", written) if written else []
    facts = [fact for fact, guess in zip(written, guesses, strict=True) if not is_right(fact, guess)]
    if not facts:
        raise UserError(
            f"{plan.model} wrote no question whose answer is in the transcript and cannot be guessed. "
            "Ask for more with --facts, or pick a stronger model under [background]."
        )
    played = compare_contexts(
        plan.transcript,
        DIALECT,
        plan.window,
        on_progress,
        historian=ChargedHistorian(examiner, plan.model),
        summarise=partial(examiner.ask, "compaction"),
    )
    if played.own.refused or played.ours.refused:
        raise UserError("With the model's summaries, a request did not fit the window. Try a larger --window.")
    own, ours = (_marks(examiner, run.context, facts) for run in (played.own, played.ours))
    return Scores(plan.model, played, facts, own, ours, len(plan.passages), len(written) - len(facts), examiner.spent())


def _marks(examiner: Examiner, context: str, facts: list[Fact]) -> list[Mark]:
    answers = zip(facts, take_quiz(examiner, context, facts), strict=True)
    return [Mark(answer, is_right(fact, answer), holds(context, fact.answer)) for fact, answer in answers]
