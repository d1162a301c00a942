"""Watching for a thing that a memory says is not there.

A sighting is a file name, or a line of code, that has all of the thing's words. The anchor lists the sightings that
there were already, since those cannot be what the memory denies. Any other raises doubt.
"""

import re
from collections.abc import Iterator
from itertools import groupby, pairwise
from pathlib import PurePosixPath
from typing import NamedTuple

from msgspec.structs import replace

from longthread.git import digest
from longthread.knowledge.code.index import Place, is_evidence
from longthread.knowledge.code.tokens import tokens_of
from longthread.knowledge.code.working_tree import WorkingTree
from longthread.knowledge.memory.claims import atoms_of, telling_words
from longthread.store.memories import Anchor

_MOST_KNOWN = 8  # with more sightings than this, the words are too common to watch
_MOST_WORDS = 4
_FILE_NAME = re.compile(r"[\w./-]*(?:\.[a-z]{1,5}|[a-z]file|/)")
_EMPTY_TALK = {"need", "reason", "way", "point", "time", "guarantee", "effect", "idea", "plan", "problem", "difference"}


class Sighting(NamedTuple):
    key: str  # of the spelling, so that a known one may move
    path: str
    line: str  # empty if it is the file's name


def watch(tree: WorkingTree, thing: str, within: Place | None) -> Anchor | None:
    """An anchor that breaks when the thing appears, or None if it has no name by which it could be noticed."""
    quoted = re.findall(r"`([^`]+)`", thing)
    words = telling_words(thing)
    files = [word for word in thing.replace("`", "").split() if _FILE_NAME.fullmatch(word)]
    if not words or len(words) > _MOST_WORDS + 2 * len(quoted) or words[0].lower() in _EMPTY_TALK:
        return None
    path, symbol = within or Place("")
    anchor = Anchor(path, symbol, "", commit=tree.head, basis="absent", names=tuple(files[:1] or quoted[:1] or words))
    # A proper name that is nowhere yet is enough by itself: "Mistral" will do for "Mistral provider".
    proper = [word for word in anchor.names if not word.islower() and len(word) > 3]
    for alone in (replace(anchor, names=(word,)) for word in proper[:1]):
        if not any(sightings(tree, alone)):
            return alone
    known = set()
    for each in sightings(tree, anchor):
        known.add(each.key)
        if len(known) > _MOST_KNOWN or not each.line:  # a file of that name may well be the thing itself
            return None
    return replace(anchor, confirmed=tuple(sorted(known)))


def appeared(tree: WorkingTree, anchor: Anchor) -> Sighting | None:
    return next((each for each in sightings(tree, anchor) if each.key not in anchor.confirmed), None)


def sightings(tree: WorkingTree, anchor: Anchor) -> Iterator[Sighting]:
    name = anchor.names[0]
    if not anchor.path and _FILE_NAME.fullmatch(name):
        found = (path for path in sorted(tree.present) if f"/{name.strip('/')}/" in f"/{path}/")
        yield from (Sighting(digest(path), path, "") for path in found)
        return
    wanted = {atom for name in anchor.names for word in re.findall(r"[^\W_]+", name) for atom in _atoms(word)}
    if not wanted:
        return
    needle = max(sorted(wanted), key=len).removesuffix("y")  # "retries" has to be found as well
    if anchor.path:
        paths = [tree.follow(anchor.path, anchor.commit) or anchor.path]
    else:
        for path in sorted(tree.present):
            if needle in path.lower() and _has(path, wanted) and PurePosixPath(path).suffix not in (".md", ".rst"):
                yield Sighting(digest(PurePosixPath(path).name), path, "")
        paths = list(filter(is_evidence, tree.files_with(needle)))
    for path in paths:
        if not tree.has_time():
            return
        yield from _in_text(path, tree.text_at(path, anchor.symbol) or "", name, needle, wanted)


def _in_text(path: str, text: str, name: str, needle: str, wanted: set[str]) -> Iterator[Sighting]:
    lines = text.split("\n")
    for number, tokens in groupby(tokens_of(path, text), key=lambda token: token.line):
        if needle not in lines[number].lower() or (name.startswith("-") and name not in lines[number]):
            continue
        words = re.findall(r"\w+", " ".join(token.text for token in tokens))
        if _has(" ".join(words), wanted):
            spelling = sorted({word for word in words if any(_has(word, {atom}) for atom in wanted)})
            yield Sighting(digest(" ".join(spelling)), path, lines[number].strip())


def _atoms(word: str) -> list[str]:
    """A name of two parts is looked for as one word, which finds both `GraphQL` and `graphql`."""
    atoms = atoms_of(word)
    return atoms_of(word.lower()) if len(atoms) == 2 else atoms


def _has(text: str, wanted: set[str]) -> bool:
    """Parts may be run together, as `graphql` for GraphQL."""
    atoms = atoms_of(text)
    return wanted <= {*atoms, *map("".join, pairwise(atoms))}
