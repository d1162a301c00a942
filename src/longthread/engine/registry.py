"""Which session a request belongs to."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain

from sqlalchemy.exc import DBAPIError

from longthread.core.agents.headers import Caller
from longthread.core.agents.voices import user_words
from longthread.core.dialects.stored import entry_of
from longthread.core.journal.alignment import Aligner, Path, Trace, root_of
from longthread.core.journal.compaction_marker import Marker, resume_point
from longthread.core.journal.handover import Handover
from longthread.core.journal.tree import ROOT, Tree
from longthread.core.messages import Entry, Message
from longthread.core.text import one_line
from longthread.engine.keyed_lock import KeyedLock
from longthread.engine.session import Bookmark, LiveSession
from longthread.engine.session_cache import SessionCache
from longthread.knowledge.history.fold_index import FoldIndex
from longthread.store import folds, journal, sessions
from longthread.store.database import Database
from longthread.store.projects import Checkout
from longthread.store.sessions import Inheritance, Session

_TITLE_LENGTH = 80


class Registry:
    def __init__(self, database: Database, held: SessionCache) -> None:
        self._database, self._held = database, held
        self._opening = KeyedLock()  # so that two requests cannot both create one session

    @property
    def database(self) -> Database:
        return self._database

    def bookmarks(self, project_id: int, hint: str, dialect: str) -> list[Bookmark]:
        return [
            bookmark
            for live in self._held.of(self._database)
            if live.session.hint == hint and live.session.project_id == project_id
            for bookmark in live.bookmarks
            if bookmark.dialect == dialect
        ]

    def session_for(
        self,
        checkout: Checkout,
        caller: Caller,
        messages: Sequence[Message],
        traces: Sequence[Trace],
        exposure: tuple[int, int],
        now: float,
    ) -> LiveSession:
        """A session is known by its project, the agent's name for it, and how it opens."""
        root = root_of(traces)
        with self._opening.of((checkout.project_id, root, caller.hint)):
            if known := self._opening_with(checkout.project_id, root, caller.hint):
                return self._load(known[0])
            words = next(filter(None, map(user_words, messages)), "")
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
                role=caller.role,
                least_exposure=exposure[0],
                most_exposure=exposure[1],
            )
            parents = self._kin(session) if any(trace.is_reply for trace in traces) else ()
            return self._load(sessions.create_session(self._database, session, self._inheritance(parents, traces)))

    def named(self, checkout: Checkout, caller: Caller) -> LiveSession | None:
        """The latest session under the caller's name, for a request that does not show its history."""
        known = sessions.sessions_named(self._database, caller.hint, checkout.project_id) if caller.hint else []
        return self._load(known[0]) if known else None

    def summarised_in(
        self, marker: Marker, checkout: Checkout, caller: Caller, messages: Sequence[Message], now: float
    ) -> LiveSession | None:
        """The session that a summary of ours stands for; or, under a new name, a fork of it."""
        try:
            parent = sessions.find_session(self._database, marker.session_id)
        except DBAPIError as fault:
            parent = self._held_instead(fault, lambda session: session.id == marker.session_id)[0]
        if not parent or parent.project_id != checkout.project_id:
            return None
        with self._opening.of((parent.project_id, parent.root, caller.hint)):
            forks = self._opening_with(parent.project_id, parent.root, caller.hint)
            live = self._load(parent if parent.hint == caller.hint or not forks else forks[0])
            if marker.ref > live.tree.newest:  # another daemon may have written the summary
                live = self._up_to_date(live)
            if not 0 < marker.ref <= live.tree.newest:
                return None
            if live.session.hint == caller.hint:
                return live
            # The marker may have come down through earlier forks, each of which has the message that it names.
            named = live.tree.identity(marker.ref)
            parents = (
                (session, tree)
                for session, tree in self._kin(parent)
                if marker.ref <= tree.newest and tree.identity(marker.ref) == named
            )
            traces = list(map(Trace.of, messages))
            inheritance = self._inheritance(
                chain([(parent, self._tree(parent))], parents), traces, marker.ref, messages
            )
            fork = replace(
                parent,
                id=sessions.new_session_id(),
                hint=caller.hint,
                created_at=now,
                updated_at=now,
                tip=marker.ref,
                role=caller.role,
                handed_over_at=0,
                own_root=0,
            )
            return self._load(sessions.create_session(self._database, fork, inheritance))

    def heir(
        self, checkout: Checkout, caller: Caller, root: int, ticket: Handover | None, now: float
    ) -> Session | None:
        """The session that took over from another agent's, for the conversation with this root.

        If the hand-over's ticket is still unused, a fork is made.
        """

        def is_it(session: Session) -> bool:
            is_named = (session.project_id, session.hint) == (checkout.project_id, caller.hint)
            return is_named and bool(session.handed_over_at) and session.own_root == root

        try:
            named = sessions.sessions_named(self._database, caller.hint, checkout.project_id)
        except DBAPIError:
            return next((live.session for live in self._held.of(self._database) if is_it(live.session)), None)
        if (known := next(filter(is_it, named), None)) or not ticket:
            return known
        with self._opening.of((checkout.project_id, 0, ticket.heir)):
            if used := sessions.find_session(self._database, ticket.heir):
                return used if is_it(used) else None
            source = sessions.find_session(self._database, ticket.source)
            if not source or source.project_id != checkout.project_id:
                return None
            if not 0 < ticket.ref <= (tree := self._tree(source)).newest:
                return None
            heir = replace(
                source,
                id=ticket.heir,
                directory=checkout.path,
                hint=caller.hint,
                agent=caller.agent,
                role=caller.role,
                created_at=now,
                updated_at=now,
                tip=ticket.ref,
                handed_over_at=ticket.ref,
                own_root=root,
            )
            made = sessions.create_session(self._database, heir, self._inheritance([(source, tree)], (), ticket.ref))
            return made if is_it(made) else None

    def reload(self, outdated: LiveSession) -> LiveSession | None:
        """None if it has been deleted."""
        self._held.forget(outdated)
        session = sessions.find_session(self._database, outdated.id)
        return self._load(session) if session else None

    def _up_to_date(self, live: LiveSession) -> LiveSession:
        with live.lock:
            if live.refresh():
                return live
        return self.reload(live) or live

    def _opening_with(self, project_id: int, root: int, hint: str) -> list[Session]:
        try:
            return sessions.sessions_opening_with(self._database, project_id, root, hint)
        except DBAPIError as fault:
            key = project_id, root, hint
            return self._held_instead(fault, lambda session: (session.project_id, session.root, session.hint) == key)

    def _held_instead(self, fault: DBAPIError, wanted: Callable[[Session], bool]) -> list[Session]:
        """Fall back on a session that is held in memory, while the store cannot be read."""
        if found := [live.session for live in self._held.of(self._database) if wanted(live.session)]:
            return found
        raise fault

    def _load(self, session: Session) -> LiveSession:
        return self._held.load(self._database, session)

    def _tree(self, session: Session) -> Tree:
        return journal.load_tree(self._database, session.id)

    def _entries(self, session: Session, refs: Sequence[int]) -> Iterator[Entry]:
        return map(entry_of, journal.read(self._database, session.id, refs))

    def _kin(self, session: Session) -> Iterator[tuple[Session, Tree]]:
        """The sessions that have the same first message, each with a copy of its tree."""
        for each in sessions.sessions_opening_with(self._database, session.project_id, session.root):
            yield each, self._tree(each)

    def _inheritance(
        self,
        parents: Iterable[tuple[Session, Tree]],
        traces: Sequence[Trace],
        summarised_up_to: int = ROOT,
        after_summary: Sequence[Message] = (),
    ) -> Inheritance | None:
        """An agent's fork arrives under a new name with its parent's history.

        With the parent's folds it also gets the parent's view, so the cache hits and its reasoning stays valid.
        """
        best: tuple[Session, list[int], set[int]] | None = None
        for parent, tree in parents:
            stored, load = tree.newest, partial(self._entries, parent)
            path = Path(base=resume_point(tree, summarised_up_to, after_summary, load))
            Aligner(tree, path).extend(traces)
            shared = tree.branch(max((place for place in path.places if place <= stored), default=path.base))
            if (summarised_up_to or any(map(tree.is_reply, shared))) and len(shared) > (len(best[1]) if best else 0):
                best = parent, shared, {*tree.branch(summarised_up_to), *(ref for ref in path.refs if ref <= stored)}
        if not best:
            return None
        parent, shared, refs = best
        # From the store, which the fork is copied from: what we hold of the parent may lack another daemon's work.
        made = FoldIndex(folds.list_folds(self._database, parent.id))
        return Inheritance(parent.id, refs.union(shared), list(made.reaching(self._tree(parent), shared[-1])))
