"""Finding a request's messages in the journal, and giving the new ones their refs."""

from array import array
from bisect import bisect_left
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from typing import NamedTuple, Self

from longthread.kernel.messages import Message, Role, Text
from longthread.kernel.tree import ROOT, Node, Tree

_SHORT_REPLY = 80  # characters; a longer one has the same gist whatever is put ahead of it


class Trace(NamedTuple):
    """As much of a message as it takes to place it."""

    role: Role
    identity: int
    gist: int
    tokens: int
    only_reasons: bool
    ending: str = ""  # of a reply that calls no tool, without white space

    @classmethod
    def of(cls, message: Message) -> Self:
        speaks = message.role == "assistant" and not message.calls
        ending = "".join(message.text.split())[-_SHORT_REPLY:] if speaks else ""
        return cls(message.role, message.identity(), message.gist(), message.tokens(), message.only_reasons, ending)

    def shorter(self) -> Iterator[Self]:
        """With the gist of each short reply that this one ends in, longest first."""
        for start in range(1, len(self.ending)):
            yield self._replace(gist=Message("assistant", (Text(self.ending[start:]),)).gist())

    @property
    def is_reply(self) -> bool:
        return self.role == "assistant" and not self.only_reasons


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
        """Where the request goes on once it has reached `step`."""
        index = bisect_left(self.places, step)
        # The request lacks the base itself, so what stands at that place is an aside that follows it.
        return index + (step != self.base and index < len(self) and self.places[index] == step)


def root_of(traces: Sequence[Trace]) -> int:
    """What a session is found by. Its first request has to give the same as every later one."""
    opening = [trace for trace in takewhile(lambda trace: trace.role != "assistant", traces) if trace.role == "user"]
    if opening:  # a skill or an attached file can be all that the user sends
        return next((trace.gist for trace in opening if trace.gist), opening[-1].identity)
    return next((trace.gist for trace in traces if trace.gist), 0)


class Aligner:
    """Extends a path, and the tree where the path leaves it."""

    def __init__(self, tree: Tree, path: Path) -> None:
        self._tree, self._path = tree, path
        self.added: list[tuple[int, Node]] = []  # with the index in the request

    def extend(self, traces: Sequence[Trace], *, may_be_rewritten: bool = True) -> None:
        index = 0
        while index < len(traces):
            trace, head = traces[index], self._path.head
            if self._is_aside(trace):
                self._attach(trace, head)
            elif known := self._tree.find_child(head, trace.identity):
                self._record(trace, known, known)
            elif may_be_rewritten and (rewritten := self._follow_rewrite(traces, index)):
                index += rewritten - 1
            else:
                ref = self._add(trace, head, aside=False)
                self._record(trace, ref, ref)
            index += 1

    def skip(self, traces: Sequence[Trace]) -> None:
        """Record messages that are no part of the branch: a summary of it, and what the agent repeats with that."""
        for trace in traces:
            self._record(trace, self._tree.find_anywhere(trace.identity) or self._add(trace, ROOT, aside=True), ROOT)

    def _is_aside(self, trace: Trace) -> bool:
        # A leading system prompt changes with the date or the model; the conversation is still the same.
        return trace.only_reasons or (trace.role == "system" and self._path.head == ROOT)

    def _follow_rewrite(self, traces: Sequence[Trace], start: int) -> int:
        """Stay on a known branch through messages that the agent has pruned or reworded. Gives their number.

        The evidence is that the user's words and the tool-call ids are the same, up to and including a reply.
        """
        if next(self._tree.children(self._path.head), None) is None:
            return 0
        end = next((index for index in range(start, len(traces)) if traces[index].is_reply), None)
        if end is None:
            return 0
        if followed := self._follow_turn(traces[start : end + 1]):
            return followed
        # Where a reply is one text, an agent that turns reasoning into text runs it together with the words.
        for reply in traces[end].shorter():
            if followed := self._follow_turn([*traces[start:end], reply]):
                return followed
        if end + 1 == len(traces) or not traces[end + 1].is_reply:
            return 0
        # Where a reply is several items, its first may be reasoning that the agent has turned into text.
        return self._follow_turn([*traces[start:end], traces[end]._replace(gist=0, only_reasons=True), traces[end + 1]])

    def _follow_turn(self, turn: Sequence[Trace]) -> int:
        gists = [trace.gist for trace in turn if trace.gist]
        matched, reply = self._tree.follow(self._path.head, gists)
        if matched < len(gists) or not turn[-1].gist:
            return 0
        steps = self._tree.branch(reply, after=self._path.head)
        originals = deque(step for step in steps if self._tree.gist(step))
        for trace in turn:
            head = self._path.head
            candidates = [originals.popleft()] if trace.gist else [step for step in steps if head < step < originals[0]]
            if same := next((step for step in candidates if self._tree.identity(step) == trace.identity), None):
                self._record(trace, same, same)
            else:
                self._attach(trace, candidates[0] if trace.gist else head)
        return len(turn)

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
