"""The latest known text of one file, pieced together from its reads, writes and edits."""

import re
from collections.abc import Callable, Iterator
from copy import copy

from msgspec import Struct

from longthread.core.actions import Edit, Hunk, Patch, Read, Splice, Substitution

UNPLACED = 0  # the start of an excerpt whose line number is not known
_TELLING_LINE = 20  # characters; a shorter line may stand anywhere in a file


class Excerpt(Struct):
    """Lines that stood together in the file when `ref` was written."""

    start: int
    text: str
    ref: int

    @property
    def end(self) -> int:
        return self.start + self.text.count("\n") + 1

    def part(self, first: int, stop: int) -> "Excerpt":
        return self.of_lines(self.text.split("\n"), first, stop)

    def of_lines(self, lines: list[str], first: int, stop: int) -> "Excerpt":
        return Excerpt(self.start and self.start + first, "\n".join(lines[first:stop]), self.ref)

    def without(self, is_gap: Callable[[str], object]) -> Iterator["Excerpt"]:
        """The runs of lines that are left."""
        lines, start = self.text.split("\n"), 0
        for stop in [*(at for at, line in enumerate(lines) if is_gap(line)), len(lines)]:
            if stop > start:
                yield self.of_lines(lines, start, stop)
            start = stop + 1


class KnownFile(Struct):
    path: str
    excerpts: list[Excerpt] = []
    whole: bool = False
    drifted: bool = False  # an edit fell where we could not see, so line numbers may be off
    tool: str = ""  # with which it was last read

    def copy(self) -> "KnownFile":
        return KnownFile(self.path, list(map(copy, self.excerpts)), self.whole, self.drifted, self.tool)

    def replace(self, text: str, ref: int) -> None:
        self.excerpts, self.whole, self.drifted = [Excerpt(1, clean(text), ref)], True, False

    def read(self, read: Read, ref: int) -> None:
        if read.whole:
            self.replace("\n".join(read.lines), ref)
            self.drifted = read.roughly
            return
        self.drifted |= read.roughly
        new = Excerpt(read.start, clean("\n".join(read.lines)), ref)
        apart: list[Excerpt] = []
        for old in self.excerpts:
            if old.start == UNPLACED:
                apart += [old] * (old.text not in new.text)
            elif old.end < new.start or new.end < old.start:
                self.whole = False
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
        shared = new_lines[first - new.start : stop - new.start]
        if self.drifted and len("".join(shared).strip()) < _TELLING_LINE:
            return None
        before = old_lines[: first - old.start]
        lines = [*before, *new_lines, *old_lines[stop - old.start :]]
        return Excerpt(min(old.start, new.start), "\n".join(lines), new.ref)

    def edit(self, edit: Edit, ref: int) -> None:
        edit = Edit(edit.path, clean(edit.old), clean(edit.new), edit.everywhere)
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
        hit.text, hit.ref = hit.text.replace(edit.old, edit.new), ref
        for later in self.excerpts:
            if UNPLACED < hit.start < later.start:
                later.start = max(later.start + hit.end - end, hit.start)

    def substitute(self, substitution: Substitution, ref: int) -> None:
        # An excerpt from an edit may start or end in the middle of a line, and so of a match.
        parts = [each.part(1, -1) if each.start == UNPLACED else each for each in self.excerpts]
        self.excerpts = [part for part in parts if part.text]
        for excerpt in self.excerpts:
            excerpt.text, count = re.subn(substitution.pattern, lambda _: substitution.new, excerpt.text)
            excerpt.ref = ref if count else excerpt.ref

    def without_lines(self, mark: str) -> "KnownFile":
        if not any(mark in excerpt.text for excerpt in self.excerpts):
            return self
        parts = [part for excerpt in self.excerpts for part in _without(excerpt, [mark]) if part.text.strip()]
        return KnownFile(self.path, parts, drifted=self.drifted, tool=self.tool)

    def patch(self, patch: Patch, ref: int) -> None:
        """A hunk takes the first place that fits, so only a text known from its first line tells where that is."""
        placed = self._patch_top(patch.hunks, ref) if self._knows_top() else 0
        for hunk in patch.hunks[placed:]:
            self.whole, self.drifted = False, True
            self.excerpts = [part for excerpt in self.excerpts for part in _clear_of(excerpt, hunk.old)]
            new = "\n".join(hunk.new).strip("\n")
            self.excerpts += [Excerpt(UNPLACED, new, ref)] * bool(new.strip())

    def _knows_top(self) -> bool:
        return bool(self.excerpts) and self.excerpts[0].start == 1 and (self.whole or not self.drifted)

    def _patch_top(self, hunks: list[Hunk], ref: int) -> int:
        """Apply hunks to the first excerpt for as long as they lie in it, and count them."""
        top, *others = self.excerpts
        end, ending = top.end, "\n" * (self.whole and top.text.endswith("\n"))
        text, at, placed = "\n" + top.text.removesuffix(ending) + "\n", 0, 0
        for hunk in hunks:
            may_start_above = self.drifted and not "".join(hunk.old[:1]).strip()  # in blank lines that were trimmed
            if may_start_above or (hunk.at_end and not self.whole) or (start := _place(hunk, text, at)) < 0:
                break
            new = _framed(hunk.new)
            text = text[:start] + new + text[start + len(_framed(hunk.old)) :]
            at, placed = start + len(new) - 1, placed + 1
            top.text, top.ref = text[1:-1] + ending, ref
        shift = text.count("\n") - 1 + len(ending) - (end - 1)
        for other in others:
            other.start += shift
        if text == "\n":
            self.excerpts, self.whole = others, False
        return placed

    def splice(self, splice: Splice, ref: int) -> None:
        """It goes by line numbers, so only text whose numbers are certain can stay."""
        stop = splice.start + splice.count
        placed = [] if self.drifted else [each for each in self.excerpts if each.start != UNPLACED]
        above = [each.part(0, splice.start - each.start) for each in placed if each.start < splice.start]
        below = [each.part(max(stop - each.start, 0), each.end) for each in placed if each.end > stop]
        for each in below:
            each.start += len(splice.lines) - splice.count
        touching = [above.pop()] if above and above[-1].end == splice.start else []
        touching += [Excerpt(splice.start, clean("\n".join(splice.lines)), ref)] * bool(splice.lines)
        if below and below[0].start == splice.start + len(splice.lines):
            touching.append(below.pop(0))
        text = "\n".join(each.text for each in touching)
        self.excerpts = [*above, *(Excerpt(each.start, text, ref) for each in touching[:1]), *below]
        self.whole, self.drifted = self.whole and bool(placed) and len(self.excerpts) == 1, False


def clean(text: str) -> str:
    """Some tools show a byte order mark and carriage returns, and others hide them."""
    return text.removeprefix("\ufeff").replace("\r\n", "\n").removesuffix("\r")


def _framed(lines: list[str]) -> str:
    """A text in which a search finds only whole lines."""
    return "\n".join(["", *lines, ""])


def _place(hunk: Hunk, text: str, at: int) -> int:
    for line in hunk.after:
        if (at := text.find(_framed([line]), at)) < 0:
            return -1
        at += len(line) + 1
    old = _framed(hunk.old)
    if hunk.at_end:
        at = max(at, len(text) - len(old))
    return text.find(old, at) if hunk.old else -1


def _clear_of(excerpt: Excerpt, old: list[str]) -> Iterator[Excerpt]:
    """The parts that a hunk cannot have touched. It may match loosely, and may reach in over either end."""
    original = excerpt.text.split("\n")
    lines = [line.strip() for line in original]
    wanted = "\n".join(line.strip() for line in old).strip("\n").split("\n")
    suspects = {"", *wanted}
    # Each line gets its own marks at both ends, so that one match cannot hide the next.
    text, needle = ("".join(f"\n{line}\0" for line in each) for each in (lines, wanted))
    start = 0
    for piece in text.split(needle) if old else [text]:
        stop = start + piece.count("\n")
        safe = [at for at in range(start, stop) if lines[at] not in suspects]
        if safe:
            kept = "\n".join(original[safe[0] : safe[-1] + 1])
            yield Excerpt(excerpt.start and excerpt.start + safe[0], kept, excerpt.ref)
        start = stop + len(wanted)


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
    return excerpt.without(lambda line: any(suspect in line for suspect in present))
