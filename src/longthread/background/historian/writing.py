"""Having one summary written, and keeping count of the spans for which that fails."""

import time
from importlib.resources import files
from typing import NamedTuple

from longthread.background.historian.checks import summary_faults
from longthread.background.historian.outline import Outline, Task
from longthread.background.historian.proposals import Proposal, founded, split_answer
from longthread.background.historian.source import read_source
from longthread.background.llm import DailyCap, Malformed, ModelFailure, NotConfigured, OverBudget, Run
from longthread.core.refs import Span
from longthread.core.text import count_tokens, one_line
from longthread.knowledge.history.branch import Branch
from longthread.redaction import redact
from longthread.store import historian as progress

_MOST_INPUT = 16_000  # tokens
_SHORTEST, _LONGEST = 150, 500  # tokens of a summary
_MOST_ATTEMPTS, _MOST_BAD_ATTEMPTS = 6, 3  # a bad answer is paid for, and an outage is not
_FIRST_RETRY = 60.0


class Written(NamedTuple):
    summary: str
    proposals: list[Proposal]


def write(run: Run, outline: Outline, task: Task, guidance: str, *, learn: bool) -> Written:
    """Raises `ModelFailure`, once the attempt is counted."""
    branch = outline.branch
    learn = learn and not task.children
    names = ["summarise", *["merge"] * bool(task.children), *["learn"] * learn]
    instructions = "".join(files(__package__).joinpath(f"{name}.txt").read_text("utf-8") for name in names)
    instructions += guidance
    # The other half is for the answer and its repairs.
    room = min(run.window, run.plan.token_budget) // 2 - count_tokens(instructions)
    source = read_source(branch, task, max(min(room, _MOST_INPUT), _LONGEST))
    most = min(max(outline.window // 100, _SHORTEST), _LONGEST, source.most_tokens)
    prompt = f"{source.text}\n\nThat was the record of {task.span}. Summarise it in at most {most // 3} words."
    try:
        answer = run.ask(instructions, prompt, check=lambda text: summary_faults(split_answer(text)[0], source, most))
    except ModelFailure as failure:
        if not is_out_of_means(run, failure):
            _count_attempt(branch, task.span, failure)
        raise
    summary, lines = split_answer(answer)
    is_subagent = "/" in branch.session.hint
    return Written(redact(summary), founded(lines, source.passages, user_speaks=not is_subagent) if learn else [])


def is_out_of_means(run: Run, failure: ModelFailure) -> bool:
    """Whether the run has ended, through no fault of the span in hand."""
    return isinstance(failure, DailyCap | NotConfigured | OverBudget) or (
        not run.seconds_left and bool(run.result)  # a span that takes a whole run by itself is at fault
    )


def _count_attempt(branch: Branch, span: Span, failure: ModelFailure) -> None:
    before = progress.list_failures(branch.database, branch.session.id).get(span)
    attempts = before.attempts + 1 if before else 1
    given_up = attempts >= (_MOST_BAD_ATTEMPTS if isinstance(failure, Malformed) else _MOST_ATTEMPTS)
    retry_at = None if given_up else time.time() + _FIRST_RETRY * 4 ** (attempts - 1)
    cause = one_line(redact(str(failure)), 600)
    progress.save_failure(branch.database, branch.session.id, span, progress.Failure(attempts, retry_at, cause))
