"""What has changed under a doubtful memory: as a diff, and in one line."""

from difflib import unified_diff

from longthread.core.text import one_line
from longthread.knowledge.memory.claims import atoms_of, values_in, words_in
from longthread.knowledge.memory.standing import Doubt
from longthread.redaction import redact
from longthread.store.memories import Anchor
from longthread.store.packing import storable

_LONGEST_COMPARED = 5_000  # lines, after the common start and end: difflib may take quadratic time
_LONGEST_GLANCED = 200_000  # characters; a request is waiting
_CONTEXT = 3
_BRIEF_LINES, _BRIEF_LENGTH = 2, 120  # for each side


def place_of(anchor: Anchor, path: str = "") -> str:
    path = path or anchor.path
    place = f"{path}::{anchor.symbol}" if anchor.symbol else path
    if anchor.basis == "absent":
        return f"the absence of {' '.join(anchor.names)}" + (f" from {place}" if place else "")
    return f"the use of {anchor.names[0]} in {place}" if anchor.basis == "name" else place


def headline(doubt: Doubt) -> str:
    if doubt.what == "has appeared":
        return f"{' '.join(doubt.anchor.names)} has appeared in {doubt.path}"
    if doubt.what == "has moved":
        return f"{place_of(doubt.anchor)} has moved to {doubt.path}"
    return f"{place_of(doubt.anchor, doubt.path)} {doubt.what}"


def diff_lines(doubt: Doubt) -> list[str]:
    """A redacted unified diff, without its file header. Empty if the earlier code is not known."""
    before, after = _sides(doubt)
    shortest = min(len(before), len(after))
    start = next((at for at in range(shortest) if before[at] != after[at]), shortest)
    end = next((at for at in range(shortest - start) if before[-1 - at] != after[-1 - at]), shortest - start)
    start, end = max(start - _CONTEXT, 0), max(end - _CONTEXT, 0)
    before, after = (lines[start : len(lines) - end][:_LONGEST_COMPARED] for lines in (before, after))
    lines = list(unified_diff(before, after, lineterm="", n=_CONTEXT))[3:]
    return ["@@" if line.startswith("@@") else line for line in lines]


def in_brief(doubt: Doubt, words: str) -> str:
    """The headline, with the changed lines that bear most on a memory's words."""
    if doubt.what == "is gone" or len(doubt.before) + len(doubt.after) > _LONGEST_GLANCED:
        return headline(doubt)
    before, after = ([line.strip() for line in side] for side in _sides(doubt))
    said = {*words_in(words), *values_in(words)}
    sides = [
        f"{label} `{one_line(' | '.join(lines), _BRIEF_LENGTH)}`"
        for label, lines in (("was", _telling(before, after, said)), ("now", _telling(after, before, said)))
        if lines
    ]
    return f"{headline(doubt)}: {', '.join(sides)}" if sides else headline(doubt)


def _telling(lines: list[str], others: list[str], said: set[str]) -> list[str]:
    same = {"", *others}
    changed = [line for line in lines if line not in same]
    best = set(sorted(changed, key=lambda line: -len(said.intersection(atoms_of(line))))[:_BRIEF_LINES])
    shown = [line for line in dict.fromkeys(changed) if line in best]
    return shown + ["…"] * (len(changed) > len(shown))


def _sides(doubt: Doubt) -> tuple[list[str], list[str]]:
    if not doubt.before and doubt.what != "has appeared":
        return [], []
    return redact(storable(doubt.before)).splitlines(), redact(storable(doubt.after)).splitlines()
