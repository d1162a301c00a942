"""What a checkout knows, and how far its code still bears that out. Doubt is worked out each time, never stored."""

from collections.abc import Iterable
from pathlib import Path
from typing import Literal, NamedTuple

from longthread.git import digest
from longthread.knowledge.code.index import is_evidence, is_secondary
from longthread.knowledge.code.symbols import find_symbols, may_define
from longthread.knowledge.code.working_tree import WorkingTree
from longthread.knowledge.memory.absence import appeared
from longthread.knowledge.memory.basis import has_name, holds, with_basis
from longthread.knowledge.memory.claims import claim_of
from longthread.store.database import Database
from longthread.store.memories import Anchor, Memory, list_memories
from longthread.store.projects import Checkout

State = Literal["unmapped", "anchored", "independent", "doubtful"]

NO_ANCHOR = "it is tied to no code"
OUT_OF_REACH = "your code is out of this server's reach"
_NO_TIME = "there was no time to search the code"
_SURELY_QUICK, _CHARACTERS_A_SECOND = 20_000, 1_000_000  # to compare by tokens


class Doubt(NamedTuple):
    """An anchor that does not hold."""

    anchor: Anchor
    what: Literal["has changed", "is gone", "has moved", "has appeared"]
    path: str  # as it is named now
    before: str  # not redacted; empty if it is not known
    after: str


class Standing(NamedTuple):
    memory: Memory
    state: State
    files: list[str]  # under the names they have now
    doubts: list[Doubt]
    unchecked: str = ""  # why it could not be checked against the code; empty if it was

    @property
    def changed(self) -> list[Anchor]:
        return [doubt.anchor for doubt in self.doubts]

    @property
    def stamp(self) -> str:
        """A hash of the code that a confirmation would vouch for."""
        return digest(repr([(doubt.what, doubt.path, doubt.after) for doubt in self.doubts]))


def active_memories(database: Database, checkout: Checkout, limit: int | None = None) -> list[Memory]:
    """The project's and the user's: pinned ones first, then by importance, then the newest. It reads no file."""
    return list_memories(database, checkout.project_id, limit=limit)


def standings(checkout: Checkout, memories: Iterable[Memory], patience: float = 60) -> list[Standing]:
    """Check each memory against the checkout: this is where doubt is decided.

    Only a changed file is parsed. Git looks for what is missing or said to be absent, for up to `patience` seconds.
    """
    if not checkout.path:
        return [_unchecked(memory, OUT_OF_REACH) for memory in memories]
    tree = WorkingTree(Path(checkout.path), patience)
    return [standing(tree, memory) for memory in memories]


def standing(tree: WorkingTree, memory: Memory) -> Standing:
    if not memory.anchors or is_lost(tree, memory):
        return _unchecked(memory, f"the project's folder {tree.directory} has moved or is missing")
    files, doubts, unchecked = set(), [], ""
    for anchor in memory.anchors:
        gave_up = tree.gave_up
        path, doubt = _check(tree, anchor, memory.text)
        files.add(path)
        if tree.gave_up > gave_up:
            unchecked = _NO_TIME
        doubts += [doubt] if doubt else []
    state: State = "doubtful" if doubts else "anchored"
    return Standing(memory, state, sorted(files - {""}), doubts, "" if doubts else unchecked)


def is_lost(tree: WorkingTree, memory: Memory) -> bool:
    """Whether the folder is gone, or an empty one has taken its place. That says nothing about the code."""
    if not tree.directory.is_dir():
        return True
    return bool(memory.anchors) and not tree.has_git and not tree.tracked and any(a.commit for a in memory.anchors)


def locate(tree: WorkingTree, anchor: Anchor) -> str | None:
    """The file that has the anchor's place now."""
    if anchor.path.endswith("/"):
        return anchor.path if tree.has_folder(anchor.path) else None
    path = tree.follow(anchor.path, anchor.commit)
    if anchor.basis == "name":
        return _user_of(tree, anchor, path)
    if not anchor.symbol:
        return path or tree.untracked_copy(anchor.file_digest)
    return path if path and anchor.symbol in tree.symbols(path) else _new_home(tree, anchor)


def former_text(tree: WorkingTree, anchor: Anchor) -> str:
    """The anchored code. What was too long to keep, or had a secret, comes from its commit if it was committed."""
    if digest(anchor.text) == anchor.digest:
        return anchor.text
    text = tree.committed(anchor.commit, anchor.path) or ""
    text = find_symbols(anchor.path, text).get(anchor.symbol, "") if anchor.symbol else text
    return text if digest(text) == anchor.digest else anchor.text


def _check(tree: WorkingTree, anchor: Anchor, words: str) -> tuple[str, Doubt | None]:
    if anchor.basis == "absent":
        seen = appeared(tree, anchor)
        return anchor.path, seen and Doubt(anchor, "has appeared", seen.path, "", seen.line)
    if tree.digest(anchor.path) == anchor.file_digest:
        return anchor.path, None
    path = locate(tree, anchor)
    if path is None:
        path = tree.follow(anchor.path, anchor.commit) or anchor.path
        rest = (tree.read(path) or "") if anchor.basis == "name" else ""
        return path, Doubt(anchor, "is gone", path, former_text(tree, anchor), rest)
    text = tree.text_at(path, anchor.symbol) or ""
    if anchor.symbol and path != anchor.path and anchor.path.rpartition("/")[2] in claim_of(words).places:
        return path, Doubt(anchor, "has moved", path, former_text(tree, anchor), text)
    is_slow = len(text) > _SURELY_QUICK and (anchor.basis != "exists" or anchor.names)
    if (is_slow and not tree.has_time(len(text) / _CHARACTERS_A_SECOND)) or holds(anchor, path, text):
        return path, None
    before = former_text(tree, anchor)
    # One from an earlier release has only the digest of its exact text.
    is_old = anchor.basis == "code" and not anchor.meaning and digest(before) == anchor.digest
    if is_old and holds(with_basis(anchor, before, claim_of(words)), path, text):
        return path, None
    return path, Doubt(anchor, "has changed", path, before, text)


def _new_home(tree: WorkingTree, anchor: Anchor) -> str | None:
    """A namesake that was there all along is not the same definition."""
    homes = [
        path
        for path in tree.files_with(anchor.symbol.rpartition(".")[2])
        if may_define(path)
        and is_secondary(path) <= is_secondary(anchor.path)
        and tree.has_time()
        and anchor.symbol in tree.symbols(path)
        and anchor.symbol not in find_symbols(path, tree.committed(anchor.commit, path) or "")
    ]
    same = [path for path in homes if holds(anchor, path, tree.symbols(path)[anchor.symbol])]
    return next(iter(same or homes), None)


def _user_of(tree: WorkingTree, anchor: Anchor, path: str | None) -> str | None:
    name = anchor.names[0]
    if path and has_name(path, tree.read(path) or "", name):
        return path
    others = (
        each for each in tree.files_with(name) if is_evidence(each) and is_secondary(each) <= is_secondary(anchor.path)
    )
    return next((each for each in others if tree.has_time() and has_name(each, tree.read(each) or "", name)), None)


def _unchecked(memory: Memory, why: str) -> Standing:
    if memory.anchors:
        return Standing(memory, "anchored", sorted({anchor.path for anchor in memory.anchors} - {""}), [], why)
    state: State = "independent" if memory.independent or memory.scope == "user" else "unmapped"
    return Standing(memory, state, [], [], NO_ANCHOR)
