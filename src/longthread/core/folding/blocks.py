"""Blocks stand for spans of messages. Old ones merge into higher tiers, so their total stays bounded."""

from collections.abc import Iterable
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from longthread.core.folding.controls import Summary
from longthread.core.refs import Span, ref_name
from longthread.core.text import count_tokens, defuse, one_line

NoteKind = Literal["summary", "reported", "asked", "changed", "answered", "failed", "read", "ran", "said"]

_WORTH: dict[NoteKind, int] = {
    "summary": 9,
    "reported": 4,
    "changed": 6,
    "asked": 5,
    "answered": 4,
    "failed": 3,
    "read": 2,
    "ran": 1,
    "said": 1,
}
SPOKEN: tuple[NoteKind, ...] = ("asked", "answered", "reported")
_MERGED_AT_ONCE = 4
_MOST_IN_A_TIER = 7
_FRAME_TOKENS = 25


class Note(Struct, frozen=True, array_like=True):
    """One line of a digest."""

    ref: int
    kind: NoteKind
    text: str

    def render(self) -> str:
        return f"{ref_name(self.ref)} {self.kind}: {defuse(self.text)}"


class Block(Struct, frozen=True):
    number: int
    tier: int
    first: int
    last: int
    notes: list[Note]
    children: list[int] = []
    summary: Summary | None = None  # shown in place of the notes, which are kept for when the block merges

    @property
    def span(self) -> Span:
        return Span(self.first, self.last)

    def with_latest(self, summaries: Iterable[Summary]) -> "Block":
        """A stored block never changes, so a summary that came after it has to be looked up."""
        found = [summary for summary in summaries if summary.span == self.span]
        return replace(self, summary=max(filter(None, [self.summary, *found]), key=lambda s: s.rank, default=None))

    def tokens(self) -> int:
        if self.summary:
            return _FRAME_TOKENS + count_tokens(self.summary.text)
        shown = (note for note in self.notes if self.children or note.kind not in SPOKEN)
        return _FRAME_TOKENS + sum(count_tokens(note.render()) for note in shown)


def best_notes(notes: Iterable[Note], tokens: int) -> list[Note]:
    """The notes that fit, in their order. Kinds take turns, so that none crowds out the rest."""
    turns: dict[NoteKind, int] = {}
    ranked: list[tuple[float, int, Note]] = []
    seen: set[tuple[NoteKind, str]] = set()
    for position, note in reversed(list(enumerate(notes))):
        if (note.kind, note.text) not in seen:
            seen.add((note.kind, note.text))
            turns[note.kind] = turns.get(note.kind, 0) + 1
            ranked.append((turns[note.kind] / _WORTH[note.kind] ** 2, position, note))
    kept = []
    for _, position, note in sorted(ranked, key=lambda item: item[:2]):
        if (size := count_tokens(note.render())) <= tokens:
            tokens -= size
            kept.append((position, note))
    return [note for _, note in sorted(kept, key=lambda item: item[0])]


class Shelf:
    """The blocks of a view, oldest first, and the ones made while filling it."""

    def __init__(self, blocks: list[Block], next_number: int, block_tokens: int) -> None:
        self.blocks = list(blocks)
        self.made: list[Block] = []
        self._next_number, self._block_tokens = next_number, block_tokens

    def add(self, span: Span, notes: list[Note]) -> None:
        self.blocks.append(self._make(1, span, notes, []))
        for tier in range(1, max(block.tier for block in self.blocks) + 2):
            peers = [at for at, block in enumerate(self.blocks) if block.tier == tier]
            if len(peers) > _MOST_IN_A_TIER:
                self._merge(peers[0], peers[0] + _MERGED_AT_ONCE)

    def apply(self, summary: Summary) -> None:
        """Put one block with this summary in place of the blocks inside its span."""
        inside = [
            at for at, block in enumerate(self.blocks) if summary.first <= block.first <= block.last <= summary.last
        ]
        if not inside:
            return
        only = self.blocks[inside[0]] if len(inside) == 1 else None
        if only and only.summary and only.summary.rank >= summary.rank:
            return
        group = [self.blocks[at] for at in inside]
        authors = {block.summary.author for block in group if block.summary}
        if summary.author == "historian" and authors - {"historian"}:
            return
        if only:
            self.blocks[inside[0]] = self._make(only.tier, only.span, only.notes, only.children)
        elif summary.author == "historian" and not any(block.children or block.summary for block in group):
            # Folds cut this span in pieces. Joining them again is no reason to rise a tier.
            notes = [note for block in group for note in block.notes]
            self.blocks[inside[0] : inside[-1] + 1] = [self._make(1, Span(group[0].first, group[-1].last), notes, [])]
        else:
            self._merge(inside[0], inside[-1] + 1)
        self.blocks[inside[0]] = self.made[-1] = replace(self.made[-1], summary=summary)

    def fit(self, tokens: int) -> None:
        """Merge until the blocks fit: the oldest of the fullest tier first, which keeps the tiers shallow."""
        while len(self.blocks) > 1 and sum(block.tokens() for block in self.blocks) > tokens:
            tiers = [block.tier for block in self.blocks]
            start = min(tiers.index(max(tiers, key=tiers.count)), len(tiers) - 2)
            self._merge(start, start + min(max(tiers.count(tiers[start]), 2), _MERGED_AT_ONCE))
        if len(self.blocks) == 1 and self.blocks[0].tokens() > max(tokens, self._block_tokens + _FRAME_TOKENS):
            self._merge(0, 1)

    def _merge(self, start: int, stop: int) -> None:
        group = self.blocks[start:stop]
        tier = max(block.tier for block in group) + 1
        notes = [note for block in group for note in block.notes]
        notes += [Note(each.first, "summary", one_line(each.summary.text, 300)) for each in group if each.summary]
        span = Span(group[0].first, group[-1].last)
        self.blocks[start:stop] = [self._make(tier, span, notes, [block.number for block in group])]

    def _make(self, tier: int, span: Span, notes: list[Note], children: list[int]) -> Block:
        number = self._next_number + len(self.made)
        if children:
            notes = best_notes(notes, self._block_tokens)
        else:
            # Until the block merges, a view quotes what was spoken. So those lines take no room from the rest.
            spoken = best_notes((note for note in notes if note.kind in SPOKEN), self._block_tokens)
            done = best_notes((note for note in notes if note.kind not in SPOKEN), self._block_tokens)
            notes = sorted([*spoken, *done], key=lambda note: note.ref)
        self.made.append(Block(number, tier, span.first, span.last, notes, children))
        return self.made[-1]
