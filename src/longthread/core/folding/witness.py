"""Comparing the text that we hold with the files of the checkout. The disk only ever removes text."""

import re
from collections.abc import Callable

from longthread.core.folding.known_file import UNPLACED, Excerpt, KnownFile, clean
from longthread.core.folding.outputs import Output, search_hit
from longthread.core.folding.paths import seen_from

# Gives the text at a path as a tool call spells it: empty if the file is gone, None if that cannot be told.
Witness = Callable[[str], str | None]

_LINE_NUMBER = re.compile(r" *\d{1,9}(?:\t|$)")
_MOST_COMPARED = 4_000_000  # characters searched for one file or output


def differs(file: KnownFile, witness: Witness) -> bool:
    if (disk := witness(file.path)) is None:
        return False
    if file.whole:
        return clean(disk).strip() != "".join(excerpt.text for excerpt in file.excerpts).strip()
    disk = f"\n{clean(disk)}\n"
    return not all(_stands_in(disk, each, file.drifted) for each in file.excerpts[: _MOST_COMPARED // len(disk) + 1])


def has_moved(file: KnownFile, witness: Witness) -> bool:
    """Whether lines have come or gone above an excerpt, so that its numbers are off."""
    if file.whole or file.drifted or (disk := witness(file.path)) is None:
        return False
    lines = clean(disk).split("\n")
    placed = (each for each in file.excerpts if each.start != UNPLACED)
    return any("\n".join(lines[each.start - 1 : each.end - 1]) != each.text for each in placed)


def confirmed(output: Output, witness: Witness) -> Output:
    """The output, without the lines that it quotes from a file which no longer has them."""
    if not output.quotes_files:
        return output
    texts = [witness(path) for path in output.files]
    if texts and None not in texts:
        lines = {line.strip() for text in texts for line in clean(text or "").split("\n")}
        return output.without(lambda line: not {line.strip(), _unnumbered(line)} & lines)
    left = _MOST_COMPARED

    def is_stale(line: str) -> bool:
        nonlocal left
        hit = search_hit(line) if left > 0 else None
        # No file at the path may only mean that the command had moved to another folder.
        disk = witness(seen_from(output.folder, hit[0])) if hit else None
        left -= len(disk or "")
        return bool(hit and disk and hit[1].strip() not in disk)

    return output.without(is_stale)


def _stands_in(disk: str, excerpt: Excerpt, drifted: bool) -> bool:
    if excerpt.start == UNPLACED:  # an edit's text may start and end inside a line
        return excerpt.text.strip() in disk
    return f"\n{excerpt.text}\n" in disk or (drifted and f"{excerpt.text.strip()}\n" in disk)


def _unnumbered(line: str) -> str:
    number = _LINE_NUMBER.match(line)
    return line[number.end() if number else 0 :].strip()
