"""Placing a request in its session's journal."""

from dataclasses import dataclass

from longthread.jsontext import JsonObject, dumps
from longthread.kernel.alignment import Aligner, Path, Trace
from longthread.proxy.live import Bookmark, LiveSession
from longthread.proxy.opening import Opening
from longthread.store.journal import NewMessage
from longthread.wire.request import Request

_UNSETTLED = 3  # the last messages of a request change before the next one, as cache marks move on
_BOOKMARKS = 4  # for each session; one for each branch that is in use


@dataclass
class Placement:
    """Use it only while holding the session's lock."""

    live: LiveSession
    request: Request
    path: Path
    opening: Opening

    def add_request(self, traces: list[Trace], used: Bookmark | None, now: float) -> None:
        """`traces` are the messages beyond the path so far."""
        aligner = Aligner(self.live.tree, self.path)
        aligner.extend(traces)
        dialect = self.request.dialect.name
        self.live.unsaved += [NewMessage(node, dialect, now, self.request.raw(index)) for index, node in aligner.added]
        self.live.tip = self.path.head
        self._bookmark(used)

    def add_reply(self, items: list[JsonObject], now: float) -> None:
        dialect, path = self.request.dialect, self.path.start(len(self.path))
        aligner = Aligner(self.live.tree, path)
        aligner.extend([Trace.of(dialect.read(item)) for item in items], may_be_rewritten=False)
        self.live.tip = path.head
        for index, node in aligner.added:
            self.live.unsaved.append(NewMessage(node, dialect.name, now, dumps(items[index - len(self.path)])))

    def _bookmark(self, used: Bookmark | None) -> None:
        # It ends on a reply, because what comes before one may be read differently once the reply is seen.
        length = max(len(self.path) - _UNSETTLED, 0)
        while length and not self.live.tree.is_reply(self.path.refs[length - 1]):
            length -= 1
        if length > (len(used.path) if used else 0):
            prefix, dialect = self.request.prefix(length), self.request.dialect.name
            others = [bookmark for bookmark in self.live.bookmarks if bookmark is not used]
            newest = Bookmark(prefix, self.live, dialect, self.path.start(length), self.opening)
            self.live.bookmarks = (newest, *others[: _BOOKMARKS - 1])
