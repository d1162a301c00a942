"""Finding a request's messages in the journal, and giving the new ones their refs."""

from array import array
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import takewhile

from longthread.core.journal.matching import Trace, find_routes
from longthread.core.journal.tree import ROOT, Node, Tree

__all__ = ["Aligner", "Path", "Trace", "root_of"]


@dataclass
class Path:
    """For each message of a request: its ref, the step of the branch reached with it, and its size."""

    refs: "array[int]" = field(default_factory=lambda: array("I"))
    places: "array[int]" = field(default_factory=lambda: array("I"))
    tokens: "array[int]" = field(default_factory=lambda: array("I"))
    base: int = ROOT  # after the agent's own compaction: the step up to which the request lacks the branch

    def __len__(self) -> int:
        return len(self.refs)

    @property
    def head(self) -> int:
        return max(self.places[-1], self.base) if self.places else self.base

    def start(self, length: int) -> "Path":
        return Path(self.refs[:length], self.places[:length], self.tokens[:length], self.base)

    def index_after(self, step: int) -> int:
        """The index of the request's first message after `step`."""
        index = bisect_left(self.places, step)
        # The request lacks the base itself, so what stands at that place is an aside that follows it.
        return index + (step != self.base and index < len(self) and self.places[index] == step)


def root_of(traces: Sequence[Trace]) -> int:
    """The hash by which a session is looked up. It must be the same for every request of that session."""
    opening = [trace for trace in takewhile(lambda trace: trace.role != "assistant", traces) if trace.role == "user"]
    if opening:  # a skill or an attached file can be all that the user sends
        return next((trace.gist for trace in opening if trace.gist), opening[-1].identity)
    return next((trace.gist for trace in traces if trace.gist), 0)


class Aligner:
    """Extends a path with a request's messages, and adds those that are new to the tree."""

    def __init__(self, tree: Tree, path: Path) -> None:
        self._tree, self._path = tree, path
        self.added: list[tuple[int, Node]] = []  # with the index in the request
        self.contested = 0  # so many messages at the start of the request fit another branch too

    def extend(self, traces: Sequence[Trace], *, may_be_rewritten: bool = True, as_new: bool = False) -> None:
        """Match or add these messages. `as_new` starts another branch, even if the tree already has them."""
        sought = () if as_new else traces
        best, *rivals = find_routes(self._tree, self._path.head, sought, may_be_rewritten=may_be_rewritten)
        self.contested = max((len(self._path) + rival.length for rival in rivals), default=0)
        for trace, place, aside in best.spots():
            if aside:
                self._attach(trace, place)
            else:
                self._record(trace, place, place)
        for trace in traces[best.length :]:
            if trace.is_aside(self._path.head):
                self._attach(trace, self._path.head)
            else:
                ref = self._add(trace, self._path.head, aside=False)
                self._record(trace, ref, ref)

    def skip(self, traces: Sequence[Trace]) -> None:
        """Record messages that are no part of the branch: a summary of it, and what the agent repeats with that."""
        for trace in traces:
            self._record(trace, self._tree.find_anywhere(trace.identity) or self._add(trace, ROOT, aside=True), ROOT)

    def _attach(self, trace: Trace, place: int) -> None:
        ref = self._tree.find_child(place, trace.identity, aside=True) or self._add(trace, place, aside=True)
        self._record(trace, ref, place)

    def _add(self, trace: Trace, parent: int, *, aside: bool) -> int:
        node = Node(self._tree.newest + 1, parent, trace.identity, trace.gist, trace.is_reply, aside)
        self._tree.add(node)
        self.added.append((len(self._path), node))
        return node.ref

    def _record(self, trace: Trace, ref: int, place: int) -> None:
        self._path.refs.append(ref)
        self._path.places.append(place)
        self._path.tokens.append(trace.tokens)
