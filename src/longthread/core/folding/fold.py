"""Planning a fold: which messages leave the view, and what takes their place."""

from bisect import bisect
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from msgspec import Struct, field

from longthread.core.folding import head
from longthread.core.folding.blocks import Block, Shelf
from longthread.core.folding.budget import Budget
from longthread.core.folding.carried import carry
from longthread.core.folding.controls import Control, Summary
from longthread.core.folding.conversation import Quote
from longthread.core.folding.digest import digest
from longthread.core.folding.evidence import keep_evidence
from longthread.core.folding.ledger import VERSION, Ledger
from longthread.core.folding.steps import Step, steps_of, with_remarks
from longthread.core.folding.tail import Tail, Trim, choose_tail
from longthread.core.folding.witness import Witness
from longthread.core.journal.handover import handover_notice
from longthread.core.journal.tree import ROOT
from longthread.core.messages import Entry
from longthread.core.refs import Span
from longthread.core.text import count_tokens

TAIL_CANDIDATES = 400  # messages
HEARD_AGAIN = 3_000  # messages; how far back a fold looks for the conversation that an older release left out
_BLOCK_MESSAGES = 80
_PREFACE_TOKENS = 250


class Fold(Struct):
    """How every request from `at` onwards is shown, until the next fold. Stored as text, so it never shifts."""

    at: int = ROOT  # the newest message when the fold was made
    through: int = ROOT  # the last message that left the view
    unsigned_through: int = ROOT  # reasoning up to here is no longer valid, and is left out
    opening_tokens: int = 0  # room for the context that the agent put in its first messages
    summarised_up_to: int = ROOT  # the ref in the summary with which the agent's requests open, if they do
    past: list[str] = []
    present: str = ""
    trims: dict[int, Trim] = {}
    ledger: Ledger = field(default_factory=Ledger)

    def head_tokens(self) -> int:
        instructions = sum(instruction.tokens for instruction in self.ledger.instructions)
        return instructions + self.ledger.carried.tokens + sum(map(count_tokens, [*self.past, self.present]))


class Planned(NamedTuple):
    fold: Fold
    new_blocks: list[Block]


@dataclass(frozen=True)
class Situation:
    previous: Fold
    head: int
    unfolded: Sequence[int]  # the branch after the previous fold's cut
    latest: Sequence[int]  # the last steps of the branch, folded or not
    load: Callable[[Sequence[int]], Iterable[Entry]]
    opening_tokens: int
    rewritten: Sequence[Entry]  # the agent's new versions of old messages, which may hold new instructions
    next_block: int
    directory: str
    way_back: str  # tells the model how to reach an original
    summarised_up_to: int = ROOT
    handed_over_at: int = ROOT  # the last step of another agent, from which this one has taken over
    opening_context: str = ""  # the project's memory
    revision: int = 0
    controls: Sequence[Control] = ()  # these two hold only what concerns this branch
    summaries: Sequence[Summary] = ()
    folded: Sequence[Step] = ()  # the last steps before the cut, if the previous ledger is of an older version
    read_ahead: Sequence[Step] = ()  # the first of the tail's candidates, up to a reply
    witness: Witness | None = None  # reads the checkout, if it is on this machine

    def recent(self) -> list[Step]:
        unread = self.unfolded[-TAIL_CANDIDATES:][len(self.read_ahead) :]
        return [*self.read_ahead, *steps_of(self.load(unread))]

    @property
    def unwanted(self) -> list[Span]:
        reduced = (control for control in self.controls if control.kind == "reduce")
        seen, cut = self.previous.ledger.revision, self.previous.through
        return [Span(control.first, control.last) for control in reduced if control.number > seen or control.last > cut]


def plan_fold(situation: Situation, budget: Budget) -> Planned:
    previous, unfolded = situation.previous, situation.unfolded
    recent = situation.recent()
    if len(unfolded) > TAIL_CANDIDATES:  # it may open in the middle of a reply
        recent[0] = recent[0]._replace(opens_reply=False)
    most = budget.room - _head_allowance(previous, budget)
    while True:
        tail = choose_tail(recent, budget, most, situation.unwanted)
        planned, excess = _fold_before(tail, recent, situation, budget)
        if excess <= 0 or not tail.steps:
            return planned
        most = min(most, tail.tokens()) - excess


def summarise_all(situation: Situation, budget: Budget) -> str:
    """The whole branch as one text that stands by itself."""
    planned, _ = _fold_before(Tail([], budget), situation.recent(), situation, budget, with_files=False)
    return "\n".join([*planned.fold.past, planned.fold.present])


def _head_allowance(previous: Fold, budget: Budget) -> int:
    """A first guess at what the head needs without its files."""
    past = sum(map(count_tokens, previous.past)) or _PREFACE_TOKENS
    return min(past + budget.block, budget.room // 3)


def _fold_before(
    tail: Tail, recent: Sequence[Step], situation: Situation, budget: Budget, *, with_files: bool = True
) -> tuple[Planned, int]:
    """The fold that keeps this tail, and by how many tokens it overflows."""
    previous, unfolded = situation.previous, situation.unfolded
    leaving = unfolded[: len(unfolded) - len(tail.steps)]
    ledger = previous.ledger.copy()
    steps = recent[: len(leaving)] if len(recent) == len(unfolded) else steps_of(situation.load(leaving))
    new_blocks = _absorb(ledger, steps, situation, budget)

    if situation.handed_over_at:
        ledger.drop_agents_own(through=situation.handed_over_at)
    asked_in_tail = any(step.says("user") for step in tail.steps)
    ledger.settle(budget, asked_in_tail=asked_in_tail)
    changed = ledger.working_set.render_changed(budget.changed, situation.directory)
    state = list(head.render_state(ledger, changed))
    if situation.handed_over_at:
        state.append(handover_notice(situation.handed_over_at))
    end = [head.render_end([] if asked_in_tail else ledger.words)]
    if not tail.steps:
        recent = recent or list(steps_of(situation.load(situation.latest)))
        last_reply = max((at for at, step in enumerate(recent) if step.opens_reply), default=0)
        end[:0] = head.render_last_steps(recent[last_reply:], budget.cut_result)

    fold = Fold(
        at=situation.head,
        through=leaving[-1] if leaving else previous.through,
        unsigned_through=previous.unsigned_through if budget.keeps_reasoning else situation.head,
        opening_tokens=situation.opening_tokens,
        summarised_up_to=situation.summarised_up_to,
        past=[*filter(None, [situation.opening_context]), *head.render_past(ledger, situation.way_back)],
        present="\n".join([*state, *end]),
        trims=tail.trims,
        ledger=ledger,
    )
    used = fold.head_tokens() + tail.tokens()
    # Evidence comes last, and leaves a third of the room free for the view to grow in.
    if with_files:
        room, texts = budget.room * 2 // 3 - used, [*fold.past, fold.present]
        evidence = keep_evidence(ledger.working_set, tail, room, situation.directory, situation.witness, texts)
        fold.present = "\n".join([*state, *evidence, *end])
    return Planned(fold, new_blocks), used - budget.room


def _absorb(ledger: Ledger, leaving: Iterable[Step], situation: Situation, budget: Budget) -> list[Block]:
    shelf = Shelf(ledger.blocks, situation.next_block, budget.block)
    waiting = _apply_summaries(shelf, situation.summaries, situation.previous.through)
    edges = sorted(edge for summary in waiting for edge in (summary.first, summary.last + 1))
    if situation.folded:
        _hear_again(ledger, situation)
    # The instructions ahead of the first reply are taken from each request, so none of them is kept here.
    in_opening = not situation.previous.through
    compactions = situation.previous.summarised_up_to, situation.summarised_up_to
    for span in _block_spans(leaving, edges):
        for step in with_remarks(span):
            ledger.absorb(step, situation.directory)
            in_opening = in_opening and not step.opens_reply
            compacted = max((ref for ref in compactions if ref < step.ref), default=ROOT)
            if not (in_opening and step.message.role == "system"):
                ledger.hear(step, in_opening=in_opening, dropped_up_to=compacted)
            if step.message.role == "system" and not (in_opening or step.says("report")):
                ledger.absorb_instructions(Entry(step.ref, step.message), dropped_up_to=compacted)
        ledger.carried = carry(ledger.carried, span, budget)
        shelf.add(Span(span[0].ref, span[-1].ref), digest(span))
        waiting = _apply_summaries(shelf, waiting, span[-1].ref)
    for entry in situation.rewritten:
        ledger.absorb_rewritten(entry)
    if unwanted := situation.unwanted:
        ledger.working_set.forget_reads(lambda ref: any(span.covers(ref) for span in unwanted))
    shelf.fit(budget.blocks)
    earlier = [block.summary for block in ledger.blocks if block.summary]
    ledger.blocks, ledger.revision, ledger.version = shelf.blocks, situation.revision, VERSION
    ledger.keep_summaries([*earlier, *(each for each in situation.summaries if each not in waiting)], budget.summaries)
    ledger.pins = [
        Quote(control.first or control.at, control.text) for control in situation.controls if control.kind == "pin"
    ]
    focuses = [Quote(each.at, each.text, "unsure") for each in situation.controls if each.kind == "focus"]
    ledger.focus = focuses[-1].within(budget.context) if focuses else None
    return shelf.made


def _hear_again(ledger: Ledger, situation: Situation) -> None:
    steps = situation.folded
    ledger.forget_conversation(since=steps[0].ref)
    in_opening = len(steps) < HEARD_AGAIN
    for step in with_remarks(steps):
        in_opening = in_opening and not step.opens_reply
        compacted = situation.previous.summarised_up_to
        ledger.hear(step, in_opening=in_opening, dropped_up_to=compacted if compacted < step.ref else ROOT)


def _apply_summaries(shelf: Shelf, summaries: Sequence[Summary], folded_through: int) -> list[Summary]:
    """Gives those whose span is not all folded yet."""
    for summary in summaries:
        if summary.last <= folded_through:
            shelf.apply(summary)
    return [summary for summary in summaries if summary.last > folded_through]


def _block_spans(steps: Iterable[Step], edges: Sequence[int]) -> Iterator[list[Step]]:
    """Runs of messages. Each ends before an edge, or where the user speaks if that comes soon enough."""
    span: list[Step] = []
    for step in steps:
        new_task = step.message.role == "user" and not step.message.results
        full = len(span) >= (_BLOCK_MESSAGES * 3 // 4 if new_task else _BLOCK_MESSAGES) and (
            new_task or step.opens_reply
        )
        if full or (span and bisect(edges, span[-1].ref) < bisect(edges, step.ref)):
            yield span
            span = []
        span.append(step)
    if span:
        yield span
