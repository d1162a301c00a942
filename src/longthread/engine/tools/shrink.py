"""ctx_compress and ctx_reduce. Both leave a note in the store, which a later fold takes up."""

from itertools import accumulate
from typing import Annotated

from msgspec import Meta

from longthread.core.folding.budget import MOST_SUMMARY_TOKENS
from longthread.core.folding.steps import steps_of
from longthread.core.folding.tail import protected_start
from longthread.core.messages import part_tokens
from longthread.core.refs import BlockRef, Span, parse_ref, ref_name
from longthread.core.text import count_tokens
from longthread.engine.tools.tool import Arguments, Output, Tool
from longthread.errors import UserError
from longthread.knowledge.history.branch import Branch
from longthread.knowledge.history.status import counted, is_paused
from longthread.store.controls import add_control, add_summary

_RECENT = 100  # messages; a result further back is not recent, however few came after it

_Range = Annotated[str, Meta(description="Such as m12-m40")]


class CompressArguments(Arguments):
    range: _Range
    summary: str


class ReduceArguments(Arguments):
    range: _Range


def _compress(branch: Branch, arguments: CompressArguments) -> Output:
    summary = arguments.summary.strip()
    size = count_tokens(summary)
    if not summary:
        raise UserError("The summary is empty. Say what was decided, changed and left open.")
    if size > MOST_SUMMARY_TOKENS:
        raise UserError(f"The summary has about {size:,} tokens. Shorten it to {MOST_SUMMARY_TOKENS:,} at most.")
    older, note = _older_part(branch, arguments.range)
    span = _whole_blocks(branch, older)
    sizes = (entry.message.tokens() for entry in branch.entries(branch.within(span)))
    if not any(total > size for total in accumulate(sizes)):
        raise UserError(f"The summary is no shorter than {span} itself. Shorten it, or give a wider range.")
    add_summary(branch.database, branch.session.id, "agent", branch.head, span.first, span.last, summary)
    if span != older:
        note += " The range was narrowed, since a folded block can only be replaced whole."
    if span.last > branch.fold.through:
        note += " If that fold keeps the end of the range in view, the summary waits for the one after."
    return Output(
        f"Saved. Your summary will stand for {span} {_when(branch)}.{note} "
        "Until then your context is unchanged. The originals stay in ctx_expand."
    )


def _reduce(branch: Branch, arguments: ReduceArguments) -> Output:
    span, note = _older_part(branch, arguments.range)
    sizes = [part_tokens(result) for entry in branch.entries(branch.within(span)) for result in entry.message.results]
    if not sizes:
        raise UserError(f"There is no tool output in {span}. Give the refs that end the results you no longer need.")
    add_control(branch.database, branch.session.id, "reduce", branch.head, first=span.first, last=span.last)
    return Output(
        f"Saved. What is still in view of {counted(len(sizes), 'tool result')} in {span} (about {sum(sizes):,} tokens) "
        f"will be dropped {_when(branch)}.{note} Until then your context is unchanged. "
        "The originals stay in ctx_expand."
    )


def _older_part(branch: Branch, text: str) -> tuple[Span, str]:
    """The range less the recent tail, and a sentence to say so if that took anything off."""
    target = parse_ref(text)
    steps = branch.resolve(branch.block(target).span if isinstance(target, BlockRef) else target)
    protected = protected_from(branch)
    if not (older := [ref for ref in steps if ref < protected]):
        allowed = branch.within(Span(1, protected - 1))
        advice = f"Choose within {Span(allowed[0], allowed[-1])}" if allowed else "Nothing is old enough yet"
        raise UserError(f"Messages from {ref_name(protected)} on are recent, and stay as they are. {advice}.")
    note = f" Messages from {ref_name(protected)} on are recent, and were left out." if older != steps else ""
    return Span(older[0], older[-1]), note


def protected_from(branch: Branch) -> int:
    """Where the tail that cannot be shrunk begins: at the last few tool results, or else at the last reply."""
    recent = list(steps_of(branch.entries(branch.within(Span(branch.fold.through + 1, branch.head))[-_RECENT:])))
    start = protected_start(recent)
    return recent[start].ref if start < len(recent) else branch.head


def _whole_blocks(branch: Branch, span: Span) -> Span:
    cut = [block for block in branch.fold.ledger.blocks if span.covers(block.first) != span.covers(block.last)]
    cut += [block for block in branch.fold.ledger.blocks if block.first < span.first and span.last < block.last]
    steps = [ref for ref in branch.within(span) if not any(block.span.covers(ref) for block in cut)]
    if not steps:
        blocks = " and ".join(f"b{block.number} ({block.span})" for block in cut)
        raise UserError(f"{span} is already folded into {blocks}. Give a whole block, or a range that covers one.")
    return Span(steps[0], steps[-1])


def _when(branch: Branch) -> str:
    if is_paused(branch.database, branch.session):
        return "from the next fold, which may be far off: the user has paused folding"
    return "from the next fold, which comes once it saves more than it costs"


COMPRESS = Tool(
    "ctx_compress",
    "Optional: have your own summary stand for a finished range of messages when it is folded. "
    "Keep decisions, paths and open points.",
    CompressArguments,
    _compress,
    read_only=False,
)
REDUCE = Tool(
    "ctx_reduce",
    "Optional: mark the tool output in a range of messages as no longer needed. It leaves at the next fold.",
    ReduceArguments,
    _reduce,
    read_only=False,
)
