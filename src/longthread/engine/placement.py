"""Placing a request in its session's journal."""

from collections.abc import Sequence
from dataclasses import dataclass

from longthread.core.dialects.request import Request
from longthread.core.journal.alignment import Aligner, Path, Trace
from longthread.core.journal.matching import find_routes
from longthread.core.journal.tree import ROOT, Node
from longthread.core.messages import Entry, Message, Unknown
from longthread.engine.annotations import Annotator
from longthread.engine.compaction import without_summary
from longthread.engine.pins import carry_pins_over
from longthread.engine.preamble import OUR_TOOLS, Preamble
from longthread.engine.session import Bookmark, LiveSession
from longthread.jsontext import JsonObject, dumps
from longthread.store.journal import NewMessage

_GO_ON = "<system-reminder>The agent has compacted its history. Go on from here.</system-reminder>"
_UNSETTLED = 3  # the last messages of a request change before the next one, as cache marks move on


@dataclass
class Placement:
    """A request's position in its session. Use it only while holding the session's lock.

    The path may stop before a side question at the request's end.
    """

    live: LiveSession
    request: Request
    path: Path
    preamble: Preamble
    contested: int = 0  # so many messages at its start fit another branch too

    @property
    def has_tools(self) -> bool:
        return self.preamble.names_our_tools or bool(OUR_TOOLS.search(self.request.fields.get("tools", b"")))

    def item(self, index: int) -> JsonObject:
        item = self.request.item(index)
        return without_summary(self.request.dialect, item) if index == self.preamble.shared_with_summary else item

    def skip_summary(self, traces: Sequence[Trace], resume_at: int, now: float) -> None:
        aligner = Aligner(self.live.tree, self.path)
        aligner.skip(traces)
        self._add(aligner.added, {}, now)
        self.path.base = resume_at

    def prompt_to_go_on(self, now: float) -> None:
        """A user's turn to send in place of our summary, if that was all that the agent sent after a reply."""
        dialect, path = self.request.dialect, Path(base=self.path.base)
        item = dialect.message("user", [_GO_ON])
        aligner = Aligner(self.live.tree, path)
        aligner.extend([Trace.of(dialect.read(item))], may_be_rewritten=False)
        for _, node in aligner.added:
            self.live.add(NewMessage(node, dialect.name, now, dumps(item)))
        self.path.base = path.head

    def add_request(
        self, messages: Sequence[Message], traces: Sequence[Trace], annotator: Annotator, now: float
    ) -> None:
        """Add the request's messages that lie beyond the path so far."""
        offset, aligner = len(self.path), Aligner(self.live.tree, self.path)
        aligner.extend(traces, as_new=self._starts_afresh(traces, annotator))
        self.contested = aligner.contested
        answered = offset + max((at for at, trace in enumerate(traces) if trace.role == "assistant"), default=-1)
        steps = {index: Entry(node.ref, messages[index - offset]) for index, node in aligner.added if not node.aside}
        with annotator.problems.survived("Pins were not carried over to a new branch.", self.live.id):
            carry_pins_over(self.live, self.path.head, list(steps.values()))
        by_code = {call.id for message in messages for call in message.calls if call.runner}
        unanswered = [each for index, each in steps.items() if index > answered and _takes_text(each.message, by_code)]
        self._add(aligner.added, annotator.write(unanswered, has_tools=self.has_tools), now)
        self.live.move_tip(self.path.head)

    def _starts_afresh(self, traces: Sequence[Trace], annotator: Annotator) -> bool:
        """With no session header, a new conversation can open just as an old one did, which was told other memories.

        It then gets a branch of its own. A request that has had no answer yet is a retry, and keeps its view.
        """
        tree = self.live.tree
        if self.live.session.hint or self.path.head or any(trace.role == "assistant" for trace in traces):
            return False
        known = find_routes(tree, ROOT, traces, may_be_rewritten=False)[0]
        is_answered = known.length == len(traces) and any(map(tree.is_reply, tree.children(known.head)))
        return is_answered and annotator.has_outdated_opening(known.head, has_tools=self.has_tools)

    def add_reply(self, items: list[JsonObject], now: float) -> None:
        dialect, path = self.request.dialect, self.path.start(len(self.path))
        aligner = Aligner(self.live.tree, path)
        aligner.extend([Trace.of(dialect.read(item)) for item in items], may_be_rewritten=False)
        self.live.move_tip(path.head)
        for index, node in aligner.added:
            self.live.add(NewMessage(node, dialect.name, now, dumps(items[index - len(self.path)])))

    def bookmark(self, used: Bookmark | None) -> None:
        # It ends on a reply, because what comes before one may be read differently once the reply is seen.
        length = max(len(self.path) - _UNSETTLED, 0)
        while length and not self.live.tree.is_reply(self.path.refs[length - 1]):
            length -= 1
        # A request that shares only a contested start may belong on the other branch.
        if length > max(len(used.path) if used else 0, self.preamble.length, self.contested):
            prefix, dialect = self.request.prefix(length), self.request.dialect.name
            self.live.add_bookmark(Bookmark(prefix, self.live, dialect, self.path.start(length), self.preamble), used)

    def _add(self, added: list[tuple[int, Node]], annotations: dict[int, str], now: float) -> None:
        for index, node in added:
            json = dumps(self.item(index)) if index == self.preamble.shared_with_summary else self.request.raw(index)
            self.live.add(NewMessage(node, self.request.dialect.name, now, json, annotations.get(node.ref, "")))


def _takes_text(message: Message, by_code: set[str]) -> bool:
    """Whether we may add to it. The result of a call from running code goes to that code, and must stay exact."""
    if message.role != "user" or all(isinstance(part, Unknown) for part in message.parts):
        return False
    return not any(result.is_sealed or result.id in by_code for result in message.results)
