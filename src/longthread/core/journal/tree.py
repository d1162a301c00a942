"""The shape of one session's journal, without its text.

A *step* is a message on a branch, and an *aside* is a message that hangs off one. Each has two hashes. Its *identity*
covers its content. Its *gist* covers only what survives when an agent prunes or rewords it, such as the user's words
and the tool-call ids, and is 0 if nothing does.
"""

from array import array
from collections.abc import Iterator, Sequence
from typing import NamedTuple

ROOT = 0


class Node(NamedTuple):
    """Where a message stands in the journal.

    An aside hangs off a branch and is no step of it: a system prompt, an item that only holds
    reasoning, or the agent's rewrite of an old message. No message has an aside for its parent.
    """

    ref: int
    parent: int
    identity: int
    gist: int
    reply: bool
    aside: bool


_REPLY, _ASIDE = 1, 2


class Tree:
    """Arrays indexed by ref: about 30 bytes a message. Refs grow along every branch."""

    def __init__(self) -> None:
        self._parent = array("I", [ROOT])
        self._newest_child = array("I", [0])
        self._older_sibling = array("I", [0])
        self._identity = array("Q", [0])
        self._gist = array("Q", [0])
        self._flags = array("B", [0])

    @property
    def newest(self) -> int:
        return len(self._parent) - 1

    def add(self, node: Node) -> None:
        """Nodes come in the order of their refs. A forked session has gaps between them."""
        if gap := node.ref - self.newest - 1:
            for column in (
                self._parent,
                self._newest_child,
                self._older_sibling,
                self._identity,
                self._gist,
                self._flags,
            ):
                column.extend([0] * gap)
        self._parent.append(node.parent)
        self._newest_child.append(0)
        self._older_sibling.append(self._newest_child[node.parent])
        self._newest_child[node.parent] = node.ref
        self._identity.append(node.identity)
        self._gist.append(node.gist)
        self._flags.append(_REPLY * node.reply | _ASIDE * node.aside)

    def parent(self, ref: int) -> int:
        return self._parent[ref]

    def identity(self, ref: int) -> int:
        return self._identity[ref]

    def gist(self, ref: int) -> int:
        return self._gist[ref]

    def is_reply(self, ref: int) -> bool:
        return bool(self._flags[ref] & _REPLY)

    def children(self, ref: int, *, aside: bool = False) -> Iterator[int]:
        """Newest first."""
        child = self._newest_child[ref]
        while child:
            if bool(self._flags[child] & _ASIDE) == aside:
                yield child
            child = self._older_sibling[child]

    def only_child(self, ref: int) -> int:
        """The step's one child, or 0 if it has none or several."""
        children = list(self.children(ref))
        return children[0] if len(children) == 1 else 0

    def ends(self) -> Iterator[int]:
        """The last step of each branch, newest first."""
        steps = (ref for ref in range(self.newest, 0, -1) if self._identity[ref] and not self._flags[ref] & _ASIDE)
        return (step for step in steps if not any(self.children(step)))

    def find_child(self, ref: int, identity: int, *, aside: bool = False) -> int | None:
        return next((child for child in self.children(ref, aside=aside) if self._identity[child] == identity), None)

    def find_anywhere(self, identity: int) -> int | None:
        return self._identity.index(identity) if identity in self._identity else None

    def with_gist(self, gist: int) -> Iterator[int]:
        """The steps that have this gist, newest first."""
        return (ref for ref in range(self.newest, 0, -1) if self._gist[ref] == gist and not self._flags[ref] & _ASIDE)

    def ways(self, start: int, gists: Sequence[int]) -> Iterator[tuple[int, int]]:
        """Walk every branch below `start` that matches these gists in order, passing over messages that have none.

        Yields each step with the number of gists matched so far.
        """
        open_ways = [(0, start)]
        while open_ways:
            matched, step = open_ways.pop()
            yield matched, step
            for child in reversed(list(self.children(step))) if matched < len(gists) else ():
                if (gist := self._gist[child]) in (0, gists[matched]):
                    open_ways.append((matched + bool(gist), child))

    def follow(self, start: int, gists: Sequence[int]) -> tuple[int, int]:
        """The longest match that `ways` finds."""
        return max(self.ways(start, gists), key=lambda way: way[0])

    def lineage(self, ref: int) -> Iterator[int]:
        """A message, then its ancestors."""
        while ref != ROOT:
            yield ref
            ref = self._parent[ref]

    def leads_to(self, step: int, head: int) -> bool:
        parent = self._parent
        while head > step:
            head = parent[head]
        return head == step

    def branch(self, head: int, after: int = ROOT) -> list[int]:
        """The steps that lead to `head`, oldest first, without those up to `after`."""
        steps = []
        while head > after:
            steps.append(head)
            head = self._parent[head]
        return steps[::-1]
