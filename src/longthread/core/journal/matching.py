"""Match a request's messages against the journal's tree, keeping every branch that still fits.

An agent may have pruned or reworded its messages, and a change of dialect leaves two branches with the same start. So
the child that best fits the next message can be a dead end, and we follow every route to its end before choosing.
"""

from collections import deque
from collections.abc import Iterator, Sequence
from typing import NamedTuple, Self

from longthread.core.journal.tree import ROOT, Tree
from longthread.core.messages import Message, Role, Text

_SHORT_REPLY = 80  # characters; a longer one has the same gist whatever is put ahead of it


class Trace(NamedTuple):
    """The hashes and other facts by which a message is matched against the tree."""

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
        """Copies of this trace, one for each suffix of the reply's text, longest first."""
        for start in range(1, len(self.ending)):
            yield self._replace(gist=Message("assistant", (Text(self.ending[start:]),)).gist())

    @property
    def is_reply(self) -> bool:
        return self.role == "assistant" and not self.only_reasons

    def is_aside(self, head: int) -> bool:
        # A leading system prompt changes with the date or the model; the conversation is still the same.
        return self.only_reasons or (self.role == "system" and head == ROOT)


class Spot(NamedTuple):
    """Where one message goes: it is the step `place`, or an aside attached to that step."""

    trace: Trace
    place: int
    aside: bool


class Route(NamedTuple):
    length: int  # in messages of the request
    head: int
    unseen: int = 0  # how many of them would be new asides
    last: Sequence[Spot] = ()
    before: "Route | None" = None
    opening: int = ROOT  # its first step, if it starts at the root

    def rank(self) -> tuple[int, int, int, int]:
        """The sort key: the longest route wins, then the one that adds the fewest asides.

        Between conversations that start alike, the newer wins, since it is the one in progress. Between branches that
        hold exactly these messages, the older wins, since their reasoning was signed there.
        """
        return self.length, -self.unseen, self.opening, self.head if self.unseen else -self.head

    def spots(self) -> list[Spot]:
        backwards: list[Spot] = []
        route = self
        while route.before:
            backwards += reversed(route.last)
            route = route.before
        return backwards[::-1]


def find_routes(tree: Tree, start: int, traces: Sequence[Trace], *, may_be_rewritten: bool) -> list[Route]:
    """Every route by which the messages match the tree below `start`, each followed to its end, the best first."""
    ended, open_routes, reached = [], [Route(0, start)], set()
    while open_routes:
        route = open_routes.pop()
        if (route.length, route.head) in reached:
            continue
        reached.add((route.length, route.head))
        moves = _moves(tree, route, traces, may_be_rewritten=may_be_rewritten) if route.length < len(traces) else []
        if not moves:
            ended.append(route)
        for spots in reversed(moves):
            unseen = sum(aside and not tree.find_child(at, each.identity, aside=True) for each, at, aside in spots)
            opening = route.opening if route.head else next((spot.place for spot in spots if spot.place), ROOT)
            length, head = route.length + len(spots), spots[-1].place
            open_routes.append(Route(length, head, route.unseen + unseen, spots, route, opening))
    return sorted(ended, key=Route.rank, reverse=True)


def _moves(tree: Tree, route: Route, traces: Sequence[Trace], *, may_be_rewritten: bool) -> list[list[Spot]]:
    trace, head = traces[route.length], route.head
    if trace.is_aside(head):
        return [[Spot(trace, head, aside=True)]]
    same = tree.find_child(head, trace.identity)
    moves = [list(_straight_on(tree, same, traces, route.length))] if same else []
    if may_be_rewritten and len(list(tree.children(head))) > len(moves):
        moves += (spots for spots in _rewrites(tree, head, traces, route.length) if spots[0] != (trace, same, False))
    return moves


def _straight_on(tree: Tree, step: int, traces: Sequence[Trace], start: int) -> Iterator[Spot]:
    """Match exact messages from `step` on, until the tree branches or a message differs. This is the fast path."""
    yield Spot(traces[start], step, aside=False)
    for index in range(start + 1, len(traces)):
        step = tree.only_child(step)
        if tree.identity(step) != traces[index].identity:
            return
        yield Spot(traces[index], step, aside=False)


def _rewrites(tree: Tree, head: int, traces: Sequence[Trace], start: int) -> Iterator[list[Spot]]:
    """Stay on a known branch through messages that the agent has pruned or reworded.

    The evidence is that the user's words and the tool-call ids are the same, up to and including a reply.
    """
    for turn in _readings(traces, start):
        gists = [trace.gist for trace in turn if trace.gist]
        for matched, reply in tree.ways(head, gists) if turn[-1].gist else ():
            if matched == len(gists):
                steps = tree.branch(reply, after=head)
                yield list(_spots(tree, head, turn, steps))
                if all(tree.only_child(tree.parent(step)) for step in steps):
                    return  # there is no other branch for another reading to find


def _readings(traces: Sequence[Trace], start: int) -> Iterator[Sequence[Trace]]:
    """The messages up to the next reply: first as they came, then as they may have been before the agent's edits."""
    end = next((index for index in range(start, len(traces)) if traces[index].is_reply), None)
    if end is None:
        return
    yield traces[start : end + 1]
    # Where a reply is one text, an agent that turns reasoning into text runs it together with the words.
    for reply in traces[end].shorter():
        yield [*traces[start:end], reply]
    # Where a reply is several items, its first may be reasoning that the agent has turned into text.
    if end + 1 < len(traces) and traces[end + 1].is_reply:
        yield [*traces[start:end], traces[end]._replace(gist=0, only_reasons=True), traces[end + 1]]


def _spots(tree: Tree, head: int, turn: Sequence[Trace], steps: Sequence[int]) -> Iterator[Spot]:
    originals = deque(step for step in steps if tree.gist(step))
    for trace in turn:
        candidates = [originals.popleft()] if trace.gist else [step for step in steps if head < step < originals[0]]
        same = next((step for step in candidates if tree.identity(step) == trace.identity), None)
        head = same or (candidates[0] if trace.gist else head)
        yield Spot(trace, head, aside=not same)
