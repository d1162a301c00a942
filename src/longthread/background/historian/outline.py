"""A branch's blocks and summaries, and from them what is left to write. Nothing about progress is kept elsewhere."""

from collections.abc import Collection, Iterator, Sequence
from itertools import accumulate, groupby
from typing import NamedTuple

from msgspec.structs import replace

from longthread.background.historian.spans import finished_spans
from longthread.core.folding.blocks import Block
from longthread.core.folding.controls import Summary
from longthread.core.refs import Span
from longthread.knowledge.history.branch import Branch
from longthread.store import folds
from longthread.store.controls import list_summaries
from longthread.store.requests import recent_requests

_USUAL_WINDOW = 200_000
_LEAST_TOKENS = 400  # below this, a digest says as much as a summary would


class Task(NamedTuple):
    span: Span
    children: Sequence[Block] = ()  # if none, it is written from the messages


class Outline:
    def __init__(self, branch: Branch, *, afresh: bool = False) -> None:
        """`afresh`: as if the historian had written nothing yet."""
        database, session_id = branch.database, branch.session.id
        self.branch = branch
        self.top = branch.fold.ledger.blocks  # read before the other blocks, so that none of its children is missing
        self.window = next((last.window for last in recent_requests(database, session_id, 1)), _USUAL_WINDOW)
        self._blocks = {block.number: block for block in folds.list_blocks(database, session_id)}
        self._by_span: dict[Span, list[Summary]] = {}
        self.waiting: list[Summary] = []  # for a fold to take them up
        for summary in list_summaries(database, session_id):
            if summary.at in branch and not (afresh and summary.author == "historian"):
                self.add(summary)
        for block in list(self._blocks.values()):
            if afresh and block.summary and block.summary.author == "historian":
                self._blocks[block.number] = replace(block, summary=None)

    def add(self, summary: Summary) -> None:
        self._by_span.setdefault(summary.span, []).append(summary)
        if summary.number > self.branch.fold.ledger.revision or summary.last > self.branch.fold.through:
            self.waiting.append(summary)

    def block(self, number: int) -> Block:
        """A block, with the best summary that it has so far."""
        block = self._blocks[number]
        return block.with_latest(self._by_span.get(block.span, ()))

    def weighs(self, span: Span, tokens: int) -> bool:
        sizes = (entry.message.tokens() for entry in self.branch.entries(self.branch.within(span)))
        return any(total >= tokens for total in accumulate(sizes))

    def bare_spans(self, failed: Collection[Span], *, ended: bool) -> list[Span]:
        """The finished spans of messages that no summary stands for, newest first. `ended`: no more is coming."""
        folded = [
            block.span
            for block, under_a_summary in self._walk(self.top)
            if not (block.children or block.summary) and (not under_a_summary or block.span in failed)
        ]
        spans = [*folded, *self._unfolded(ended=ended)]
        return [span for span in reversed(spans) if self.weighs(span, _LEAST_TOKENS)]

    def merged_blocks(self) -> Iterator[Task]:
        """Those with a child whose summary is newer than their own, lower tiers first. It sees what is added."""
        for number in sorted(block.number for block, _ in self._walk(self.top) if block.children):
            block = self.block(number)
            children = list(map(self.block, block.children))
            written = block.summary.number if block.summary else 0
            if any(child.summary and child.summary.number > written for child in children):
                yield Task(block.span, children)

    def among_the_newest(self, spans: Sequence[Span], count: int) -> list[Span]:
        """Spans that have a summary count too, so that writing one brings no older one into reach."""
        starts = sorted({span.first for span in (*spans, *self._by_span)})[-count:]
        return [span for span in spans if span.first >= starts[0]]

    def _walk(self, blocks: Sequence[Block], under_a_summary: bool = False) -> Iterator[tuple[Block, bool]]:
        """Oldest first. It leaves out what another author has summarised, and what a wider summary is about to."""
        for block in (self.block(each.number) for each in blocks):
            if block.summary and block.summary.author != "historian":
                continue
            if any(s.span != block.span and s.first <= block.first and block.last <= s.last for s in self.waiting):
                continue
            yield block, under_a_summary
            children = [self._blocks[number] for number in block.children]
            yield from self._walk(children, under_a_summary or bool(block.summary))

    def _unfolded(self, *, ended: bool) -> Iterator[Span]:
        branch = self.branch
        taken = {ref for summary in self.waiting for ref in branch.within(summary.span)}
        for is_taken, run in groupby(branch.within(Span(branch.fold.through + 1, branch.head)), taken.__contains__):
            if not is_taken:
                refs = list(run)
                closed = ended or refs[-1] != branch.head
                yield from finished_spans(branch.entries(refs), min(self.window // 16, 10_000), closed=closed)
