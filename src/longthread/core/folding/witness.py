"""Comparing the text that we hold with the files of the checkout. The disk only ever removes text."""

import re
from collections.abc import Callable, Iterator
from itertools import pairwise

from longthread.core.folding.known_file import UNPLACED, Excerpt, KnownFile, clean
from longthread.core.folding.outputs import Output, search_hit
from longthread.core.folding.paths import seen_from

# Gives the text at a path as a tool call spells it: empty if the file is gone, None if that cannot be told.
Witness = Callable[[str], str | None]

_LINE_NUMBER = re.compile(r" *\d{1,9}(?:\t|$)")
_MOST_COMPARED = 4_000_000  # characters searched for one file or output
_NAMED_FILE = re.compile(r"(?<![^\s'\"])([\w./@-]{1,300}\.[A-Za-z]{1,5})(?![^\s'\";])")
_SEARCH_PREFIX = re.compile(r"(?:([\w./@-]{1,300}\.[A-Za-z]{1,5})[:-])?(?:\d{1,9}[:-])?")
_OTHER_VERSION = re.compile(r"\b(?:diff|show)\b")  # its lines need never have been on the disk
_MOST_NAMED = 8  # files for one output
_LONGEST_CHANGE = 20  # lines; a longer stretch may be another command's output
_TELLING_LINE = 12  # characters; a shorter line may stand anywhere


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

    output = output.without(is_stale)
    lost = set(_lost_lines(output, witness))
    return output.without(lost.__contains__) if lost else output


def _lost_lines(output: Output, witness: Witness) -> Iterator[str]:
    """In output that mixes files with other text: lines that stand amid a file's lines, but are in no file."""
    if _OTHER_VERSION.search(output.call):
        return
    lines, paths = [], dict.fromkeys(_NAMED_FILE.findall(output.call))
    for line in output.lines():
        prefix = _SEARCH_PREFIX.match(line)
        if not (prefix and prefix[1] and search_hit(line)):  # such a hit has been checked by itself
            paths |= dict.fromkeys([prefix[1]] if prefix and prefix[1] else [])
            lines.append((line, {line.strip(), _unnumbered(line), line[prefix.end() if prefix else 0 :].strip()}))
    texts = [witness(seen_from(output.folder, path)) for path in list(paths)[:_MOST_NAMED]] if lines else []
    files = [{line.strip() for line in clean(text).split("\n")} for text in texts if text]
    anywhere = {"", "--"}.union(*files)
    for file in files:
        own = [at for at, (_, forms) in enumerate(lines) if max(map(len, forms & file), default=0) >= _TELLING_LINE]
        for before, after in pairwise(own):
            if after - before <= _LONGEST_CHANGE:
                yield from (line for line, forms in lines[before + 1 : after] if not forms & anywhere)


def _stands_in(disk: str, excerpt: Excerpt, drifted: bool) -> bool:
    if excerpt.start == UNPLACED:  # an edit's text may start and end inside a line
        return excerpt.text.strip() in disk
    return f"\n{excerpt.text}\n" in disk or (drifted and f"{excerpt.text.strip()}\n" in disk)


def _unnumbered(line: str) -> str:
    number = _LINE_NUMBER.match(line)
    return line[number.end() if number else 0 :].strip()
