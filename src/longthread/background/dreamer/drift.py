"""Why an anchor does not match the default branch: a change has landed there, or the memory is about other work."""

from collections.abc import Iterator, Sequence
from difflib import unified_diff
from functools import cache
from typing import Literal, NamedTuple

from longthread.background.dreamer.default_branch import CommitTree, text_at
from longthread.git import digest, git
from longthread.knowledge.code.symbols import find_symbols
from longthread.knowledge.code.working_tree import WorkingTree
from longthread.knowledge.memory.standing import Doubt, locate, standing
from longthread.redaction import redact
from longthread.store.memories import Anchor, Memory

_MOST_COMMITS, _MOST_BRANCHES = 50, 20

# landed: the default branch has changed the place. in flight: the anchored code is, or may be, on its way there.
# abandoned: it never arrived, and nobody is working on it.
Fate = Literal["landed", "in flight", "abandoned"]


class Drift(NamedTuple):
    anchor: Anchor
    fate: Fate
    path: str  # on the default branch
    before: str  # both redacted
    after: str | None  # None if it is gone

    def diff(self) -> str:
        lines = unified_diff(self.before.splitlines(), (self.after or "").splitlines(), lineterm="")
        return "\n".join(list(lines)[2:])


class DriftFinder:
    def __init__(self, landed: CommitTree, checkouts: Sequence[WorkingTree]) -> None:
        self._landed, self._checkouts = landed, checkouts
        # Many memories share a commit or a file.
        self._git, self._places = cache(self._ask), cache(self._places_at)

    def of(self, memory: Memory) -> list[Drift]:
        """One for each anchor that does not hold on the default branch."""
        return [self._drift(memory, doubt) for doubt in standing(self._landed, memory).doubts]

    def _drift(self, memory: Memory, doubt: Doubt) -> Drift:
        anchor, path = doubt.anchor, doubt.path
        now = self._landed.text_at(path, anchor.symbol)
        fork = self._git("merge-base", anchor.commit, self._landed.head) if anchor.commit.isalnum() else ""
        if not anchor.digest:  # an absence or a folder has no text to trace
            is_changed_everywhere = all(anchor in standing(tree, memory).changed for tree in self._checkouts)
            has_landed = bool(fork) and fork == anchor.commit and (is_changed_everywhere or fork != self._landed.head)
            after = redact(doubt.after or path) if anchor.basis == "absent" else None
            return Drift(anchor, "landed" if has_landed else "in flight", path, "", after)
        seen = {now}
        for text in self._history(anchor, path, fork):
            if text is not None and digest(text) == anchor.digest:
                return Drift(anchor, "landed", path, redact(text), now and redact(now))
            seen.add(text)
        # The anchor was taken from uncommitted work or on a branch. If its commit is unknown here, so is its fate.
        fate: Fate = "landed" if len(seen) > 1 else "abandoned"
        if not fork or any(text not in seen for text in self._elsewhere(anchor)):
            fate = "in flight"
        return Drift(anchor, fate, path, anchor.text, now and redact(now))

    def _history(self, anchor: Anchor, path: str, fork: str) -> Iterator[str | None]:
        """The place on the default branch: where the anchor's commit left it, and after each change since."""
        head = self._landed.head
        span = f"{fork}..{head}" if fork else head
        if fork:
            yield self._text(fork, anchor, path)
        for commit in self._git("rev-list", f"-{_MOST_COMMITS}", span, "--", anchor.path, path).split():
            yield self._text(commit, anchor, path)

    def _elsewhere(self, anchor: Anchor) -> Iterator[str | None]:
        """The place in each working tree, and on the unmerged branches that grew from the anchor's commit."""
        for tree in self._checkouts:
            yield tree.text_at(locate(tree, anchor) or anchor.path, anchor.symbol)
        which = f"--contains={anchor.commit}", f"--no-merged={self._landed.head}", "refs/heads", "refs/remotes"
        newest = "--sort=-committerdate", f"--count={_MOST_BRANCHES}"
        for tip in self._git("for-each-ref", "--format=%(objectname)", *newest, *which).split():
            yield self._text(tip, anchor, anchor.path)

    def _text(self, commit: str, anchor: Anchor, path: str) -> str | None:
        return (self._places(commit, anchor.path) or self._places(commit, path)).get(anchor.symbol)

    def _places_at(self, commit: str, path: str) -> dict[str, str]:
        text = text_at(self._landed.root, commit, path)
        return {} if text is None else find_symbols(path, text) | {"": text}

    def _ask(self, *arguments: str) -> str:
        return git(self._landed.root, *arguments) or ""
