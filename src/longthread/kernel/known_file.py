"""The latest known text of one file, pieced together from its reads, writes and edits."""

from collections.abc import Iterator

from msgspec import Struct

from longthread.kernel.actions import Edit, Read
from longthread.kernel.text import count_tokens

UNPLACED = 0  # the start of an excerpt whose line number is not known
_TELLING_LINE = 20  # characters; a shorter line may stand anywhere in a file


class Excerpt(Struct):
    """Lines that stood together in the file when `ref` was written."""

    start: int
    text: str
    ref: int
    focus: int = 0  # the line, counted from the excerpt's first, that was touched last

    @property
    def end(self) -> int:
        return self.start + self.text.count("\n") + 1

    def part(self, first: int, stop: int) -> "Excerpt":
        text = "\n".join(self.text.split("\n")[first:stop])
        return Excerpt(self.start and self.start + first, text, self.ref, max(self.focus - first, 0))

    def around_focus(self, tokens: int) -> "Excerpt | None":
        """As many lines as fit, next to the last touch."""
        sizes = [count_tokens(line) for line in self.text.split("\n")]
        first = stop = min(self.focus, len(sizes) - 1)
        while True:
            before = (first, stop)
            if stop < len(sizes) and sizes[stop] <= tokens:
                tokens, stop = tokens - sizes[stop], stop + 1
            if first > 0 and sizes[first - 1] <= tokens:
                tokens, first = tokens - sizes[first - 1], first - 1
            if (first, stop) == before:
                return self.part(first, stop) if stop > first else None


class KnownFile(Struct):
    path: str
    excerpts: list[Excerpt] = []
    whole: bool = False
    drifted: bool = False  # an edit fell where we could not see, so line numbers may be off

    def replace(self, text: str, ref: int) -> None:
        self.excerpts, self.whole, self.drifted = [Excerpt(1, text, ref)], True, False

    def read(self, read: Read, ref: int) -> None:
        if read.whole:
            self.replace("\n".join(read.lines), ref)
            return
        new = Excerpt(read.start, "\n".join(read.lines), ref)
        apart: list[Excerpt] = []
        for old in self.excerpts:
            if old.start == UNPLACED:
                apart += [old] * (old.text not in new.text)
            elif old.end < new.start or new.end < old.start:
                apart.append(old)
            elif joined := self._join(old, new):
                new = joined
            else:
                self.whole = False
                apart += _outside(old, new)
        self.excerpts = sorted([*apart, new], key=lambda excerpt: (excerpt.start == UNPLACED, excerpt.start))

    def _join(self, old: Excerpt, new: Excerpt) -> Excerpt | None:
        """One excerpt out of two that touch, unless they disagree."""
        old_lines, new_lines = old.text.split("\n"), new.text.split("\n")
        first, stop = max(old.start, new.start), min(old.end, new.end)
        if old_lines[first - old.start : stop - old.start] != new_lines[first - new.start : stop - new.start]:
            return None
        if first == stop and self.drifted:
            return None
        before = old_lines[: first - old.start]
        lines = [*before, *new_lines, *old_lines[stop - old.start :]]
        return Excerpt(min(old.start, new.start), "\n".join(lines), new.ref, new.focus + len(before))

    def edit(self, edit: Edit, ref: int) -> None:
        hits = [excerpt for excerpt in self.excerpts if edit.old and edit.old in excerpt.text]
        if not edit.everywhere and any(hit.text.count(edit.old) > 1 for hit in hits):
            hits = []
        self.drifted |= len(hits) != 1 or hits[0].start == UNPLACED or (edit.everywhere and not self.whole)
        for hit in hits:
            self._apply(edit, hit, ref)
        if self.drifted:  # excerpts may overlap, so any other could hold some of the old text
            suspects = _telling_lines(edit.old)
            self.excerpts = [
                part for each in self.excerpts for part in ([each] if each in hits else _without(each, suspects))
            ]
        if not hits:
            self.whole = False
            self.excerpts += [Excerpt(UNPLACED, edit.new, ref)] * bool(edit.new.strip())

    def _apply(self, edit: Edit, hit: Excerpt, ref: int) -> None:
        end = hit.end
        hit.focus = hit.text.count("\n", 0, hit.text.index(edit.old))
        hit.text, hit.ref = hit.text.replace(edit.old, edit.new), ref
        for later in self.excerpts:
            if UNPLACED < hit.start < later.start:
                later.start = max(later.start + hit.end - end, hit.start)


def _telling_lines(text: str) -> list[str]:
    lines = [line.strip() for line in text.split("\n") if len(line.strip()) >= _TELLING_LINE]
    return lines or [text.strip()] * bool(text.strip())


def _outside(old: Excerpt, new: Excerpt) -> Iterator[Excerpt]:
    if old.start < new.start:
        yield old.part(0, new.start - old.start)
    if old.end > new.end:
        yield old.part(new.end - old.start, old.end - old.start)


def _without(excerpt: Excerpt, suspects: list[str]) -> Iterator[Excerpt]:
    present = [suspect for suspect in suspects if suspect in excerpt.text]
    lines = excerpt.text.split("\n")
    gaps = [index for index, line in enumerate(lines) if any(suspect in line for suspect in present)]
    for gap, next_gap in zip([-1, *gaps], [*gaps, len(lines)], strict=True):
        if next_gap > gap + 1:
            yield excerpt.part(gap + 1, next_gap)
