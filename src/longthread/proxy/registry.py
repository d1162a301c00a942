"""Which session a request belongs to, and which sessions are held in memory."""

import threading
from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import replace
from weakref import WeakValueDictionary

from longthread.kernel.alignment import Aligner, Path, Trace
from longthread.kernel.handover import Marker, resume_point
from longthread.kernel.messages import Message
from longthread.kernel.text import one_line
from longthread.kernel.tree import Tree
from longthread.proxy.caller import Caller
from longthread.proxy.live import Bookmark, LiveSession
from longthread.store import journal, sessions
from longthread.store.database import Database
from longthread.store.projects import Checkout
from longthread.store.sessions import Inheritance, Session

_MEMORY_BUDGET = 128 << 20
_TITLE_LENGTH = 80


class Registry:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._live: OrderedDict[str, LiveSession] = OrderedDict()
        self._lock = threading.Lock()  # for the table above; never held over I/O
        # A session that was let go may still be in a running request. There must never be two of it.
        self._in_use: WeakValueDictionary[str, LiveSession] = WeakValueDictionary()
        self._opening = threading.Lock()  # so that two requests cannot both create or load one session

    def bookmarks(self, project_id: int, hint: str, dialect: str) -> list[Bookmark]:
        with self._lock:
            held = list(self._live.values())
        return [
            bookmark
            for live in held
            if live.session.hint == hint and live.session.project_id == project_id
            for bookmark in live.bookmarks
            if bookmark.dialect == dialect
        ]

    def session_for(
        self, checkout: Checkout, caller: Caller, messages: Sequence[Message], traces: Sequence[Trace], now: float
    ) -> LiveSession:
        """A session is known by its project, the agent's name for it, and how it opens."""
        root = next((trace.gist for trace in traces if trace.gist), 0)
        with self._opening:
            known = sessions.sessions_opening_with(self._database, checkout.project_id, root, caller.hint)
            if known:
                return self._load(known[0])
            words = next((message.text for message in messages if message.role == "user" and message.text), "")
            session = Session(
                id=sessions.new_session_id(),
                project_id=checkout.project_id,
                directory=checkout.path,
                hint=caller.hint,
                root=root,
                agent=caller.agent,
                title=one_line(words, _TITLE_LENGTH),
                forked_from=None,
                created_at=now,
                updated_at=now,
            )
            return self._load(sessions.create_session(self._database, session, self._inheritance(session, traces)))

    def named(self, checkout: Checkout, caller: Caller) -> LiveSession | None:
        """The latest session under the caller's name, for a request that does not show its history."""
        known = sessions.sessions_named(self._database, caller.hint, checkout.project_id) if caller.hint else []
        with self._opening:
            return self._load(known[0]) if known else None

    def summarised_in(
        self, marker: Marker, checkout: Checkout, caller: Caller, traces: Sequence[Trace], now: float
    ) -> LiveSession | None:
        """The session that a summary of ours stands for; or, under a new name, a fork of it."""
        parent = sessions.find_session(self._database, marker.session_id)
        if not parent or parent.project_id != checkout.project_id:
            return None
        with self._opening:
            forks = sessions.sessions_opening_with(self._database, parent.project_id, parent.root, caller.hint)
            live = self._load(parent if parent.hint == caller.hint or not forks else forks[0])
            if not 0 < marker.ref <= live.tree.newest:
                return None
            if live.session.hint == caller.hint:
                return live
            tree = journal.load_tree(self._database, parent.id)
            path = Path(base=resume_point(tree, marker.ref, traces))
            stored, shared = tree.newest, _shared(tree, path, traces)
            refs = {*shared, *tree.branch(marker.ref), *(ref for ref in path.refs if ref <= stored)}
            fork = replace(parent, id=sessions.new_session_id(), hint=caller.hint, created_at=now, updated_at=now)
            return self._load(sessions.create_session(self._database, fork, self._bequest(parent, shared[-1], refs)))

    def forget(self, live: LiveSession) -> None:
        with self._lock:
            self._live.pop(live.id, None)

    def touch(self, live: LiveSession) -> None:
        """Mark a session as just used, and let go of idle ones while over the budget."""
        with self._lock:
            self._live[live.id] = live
            self._live.move_to_end(live.id)
            excess = sum(held.weight() for held in self._live.values()) - _MEMORY_BUDGET
            for held in list(self._live.values())[:-1] if excess > 0 else ():
                if excess > 0 and not held.unsaved and not held.lock.locked():
                    excess -= held.weight()
                    del self._live[held.id]

    def _load(self, session: Session) -> LiveSession:
        live = self._in_use.get(session.id) or self._in_use.setdefault(session.id, LiveSession(self._database, session))
        self.touch(live)
        return live

    def _inheritance(self, session: Session, traces: Sequence[Trace]) -> Inheritance | None:
        """An agent's fork arrives under a new name with its parent's history.

        With the parent's folds it also gets the parent's view, so the cache hits and its reasoning stays valid.
        """
        if not any(trace.is_reply for trace in traces):
            return None
        best: tuple[Session, list[int], set[int]] | None = None
        for parent in sessions.sessions_opening_with(self._database, session.project_id, session.root):
            tree, path = journal.load_tree(self._database, parent.id), Path()
            stored, shared = tree.newest, _shared(tree, path, traces)
            if any(map(tree.is_reply, shared)) and len(shared) > (len(best[1]) if best else 0):
                best = parent, shared, {ref for ref in path.refs if ref <= stored}
        if not best:
            return None
        parent, shared, refs = best
        return self._bequest(parent, shared[-1], refs.union(shared))

    def _bequest(self, parent: Session, head: int, refs: set[int]) -> Inheritance:
        live = self._load(parent)
        with live.lock:
            return Inheritance(parent.id, refs, [record.number for record in live.folds_before(head)])


def _shared(tree: Tree, path: Path, traces: Sequence[Trace]) -> list[int]:
    """The branch that these messages have in common with a tree. It changes the tree, so give it a copy."""
    stored = tree.newest
    Aligner(tree, path).extend(traces)
    return tree.branch(max((place for place in path.places if place <= stored), default=path.base))
