"""ctx_status."""

from collections.abc import Iterator

from longthread.core.refs import Span, ref_name
from longthread.engine.tools.shrink import protected_from
from longthread.engine.tools.tool import Arguments, Output, Tool
from longthread.knowledge.history.branch import Branch
from longthread.knowledge.history.status import counted, is_paused
from longthread.store.controls import list_summaries
from longthread.store.requests import recent_requests

_RECENT_REQUESTS = 64


def _lines(branch: Branch) -> Iterator[str]:
    database, session, fold = branch.database, branch.session, branch.fold
    yield f"Session {session.id}: {counted(len(branch.steps), 'message')}, {Span(branch.steps[0], branch.head)}."
    requests = [each for each in recent_requests(database, session.id, _RECENT_REQUESTS) if each.head in branch]
    if requests:
        last = requests[-1]
        yield f"Context: {last.input:,} of {last.window:,} tokens. Folding is automatic, so it will not run out."
    blocks = ", ".join(f"b{block.number} ({block.span})" for block in fold.ledger.blocks)
    yield f"Folded: {blocks or 'nothing'}."
    yield f"Recent and protected: from {ref_name(protected_from(branch))}."
    if waiting := list(_waiting(branch)):
        yield f"Waiting for a fold: {', '.join(waiting)}."
    if pins := branch.controls("pin"):
        yield f"The user has {counted(len(pins), 'pin')} in view."
    if is_paused(database, session):
        yield "The user has paused folding, except where the window demands it."


def _waiting(branch: Branch) -> Iterator[str]:
    seen, through = branch.fold.ledger.revision, branch.fold.through
    for summary in list_summaries(branch.database, branch.session.id, newer_than=seen, or_ending_after=through):
        if summary.author == "agent" and summary.at in branch:
            yield f"your summary of {Span(summary.first, summary.last)}"
    for control in branch.controls("reduce"):
        if control.number > seen:
            yield f"dropping the output in {Span(control.first, control.last)}"


STATUS = Tool(
    "ctx_status",
    "Show the size of your context, what is folded and what waits for a fold.",
    Arguments,
    lambda branch, _: Output("\n".join(_lines(branch))),
)
