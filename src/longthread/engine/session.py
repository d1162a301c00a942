"""A session as the daemon holds it between requests. All of it can be read again from the store.

`LiveSession` owns that state: other modules read it, and change it only through its methods. The exception is the
journal's `tree`, to which an `Aligner` adds a request's nodes; each is then passed to `add`.

Hold `LiveSession.lock` for every read and change, except to read `bookmarks` (a tuple, replaced whole), `session`,
`unsaved`, `uncounted` or `is_outdated`. Locks are taken in this order, never in reverse:

1. `Registry`'s lock for one conversation, while its session is found or created.
2. `LiveSession.lock`, for one session at a time.
3. The store's write lock, inside a transaction.

`SessionCache` has two more, for loading a session and for its tables. It takes no session's lock while it holds either.
"""

import threading
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from typing import NamedTuple, TypeVar

from sqlalchemy import Connection
from sqlalchemy.exc import IntegrityError

from longthread.core.dialects.request import Prefix
from longthread.core.dialects.stored import entry_of
from longthread.core.folding.controls import Control, Summary
from longthread.core.folding.fold import Fold, Planned
from longthread.core.folding.policy import Cause
from longthread.core.journal.alignment import Path
from longthread.core.messages import Entry
from longthread.engine.preamble import Preamble
from longthread.engine.problems import Outdated
from longthread.engine.read_ahead import ReadAhead
from longthread.engine.references import is_referred_to, resolved
from longthread.jsontext import JsonObject
from longthread.knowledge.history.fold_index import FoldIndex
from longthread.store import controls, folds, journal, requests
from longthread.store.database import Database
from longthread.store.folds import FoldRecord
from longthread.store.progress import progress
from longthread.store.projects import checkout_of, within_sight
from longthread.store.sessions import Session

_RECENT_REQUESTS = 64
_BOOKMARKS = 4  # one for each branch that is in use
_MESSAGES_BETWEEN_NUDGES = 150
_STEPS_TO_LAST_REQUEST = 400
_BYTES_PER_NODE, _BYTES_PER_TOKEN_HELD = 30, 30
_Placed = TypeVar("_Placed", Control, Summary)


class Bookmark(NamedTuple):
    """How far an earlier request went, so that the next one is only read from there."""

    prefix: Prefix
    session: "LiveSession"
    dialect: str
    path: Path
    preamble: Preamble


class Rendered(NamedTuple):
    json: bytes
    tokens: int


class SettledTail(NamedTuple):
    """The start of the tail as it was last rendered, so that a request renders only its newest messages."""

    stop: int = 0  # an index into the request
    digest: int = 0  # of all that the rendering depends on
    rendered: Rendered = Rendered(b"", 0)


class Bridge(NamedTuple):
    messages: list[Rendered]
    calls: frozenset[str]


class Repeated(NamedTuple):
    """What stands around a fold's own message. See `engine/carried.py`."""

    before: bytes
    blocks: list[JsonObject]  # at the end of that message
    after: bytes
    takes_system: bool  # the model takes a system message inside the history


class Pairing(NamedTuple):
    """The calls and results in one message of the tail. See `engine/pairing.py`."""

    calls: dict[str, bool]  # by id: whether running code made it
    late: frozenset[str]  # results whose call is not in view
    for_code: frozenset[str]  # results that go to running code, and not to the model
    is_reference: bool
    is_said: bool  # it is the user's, and holds no result


class ActiveFold:
    """A fold, with what has been worked out from it for earlier requests."""

    def __init__(self, number: int, fold: Fold) -> None:
        self.number, self.fold = number, fold
        self.head_tokens = fold.head_tokens()
        self.next_head_tokens = self.head_tokens  # a guess, put right whenever a fold is planned and does not pay
        self.plans_again_at = 0  # a ref; after a plan that does not pay, the next one waits until then
        self.edited: dict[tuple[str, int, int], Rendered] = {}  # by dialect, place and a hash of the bytes
        self.repeated: dict[tuple[str, int, int], Repeated] = {}  # by dialect, base and a hash of the request
        self.pairings: dict[int, Pairing] = {}  # by ref
        self.edited_bytes = 0
        self.settled = SettledTail()
        self.bridges: dict[tuple[str, int, bool], Bridge] = {}  # by dialect, the step they lead to, `takes_system`
        self.annotations: dict[int, str] | None = None
        self.read_ahead = ReadAhead()


class LiveSession:
    def __init__(self, database: Database, session: Session) -> None:
        self.database, self.session = database, session
        self.checkout = within_sight(database, checkout_of(session.project_id, session.directory))
        self.lock = threading.Lock()
        self.tree = journal.load_tree(database, session.id)
        self.unsaved: list[journal.NewMessage] = []
        self.uncounted: list[requests.RequestRecord] = []  # answered, and not stored yet
        self.tip = session.tip
        self.revision = 0
        self.controls: list[Control] = []
        self._last_nudge = self.tree.newest
        self.bookmarks: tuple[Bookmark, ...] = ()
        self.requests = deque(requests.recent_requests(database, session.id, _RECENT_REQUESTS), _RECENT_REQUESTS)
        # A new fork measures its view as its parent did. Otherwise it could fold at once, and lose the cache.
        parent = None if self.requests else session.forked_from
        self.parent_requests = requests.recent_requests(database, parent, 1) if parent else []
        self.folds = FoldIndex(folds.list_folds(database, session.id))
        self._active = ActiveFold(0, Fold())
        self.is_outdated = False  # it has given out refs or a fold's number that another writer took first

    @property
    def id(self) -> str:
        return self.session.id

    def weight(self) -> int:
        """Roughly the bytes held."""
        nodes = self.tree.newest + sum(len(bookmark.path) for bookmark in self.bookmarks)
        return (
            20_000
            + nodes * _BYTES_PER_NODE
            + self._active.head_tokens * _BYTES_PER_TOKEN_HELD
            + self._active.edited_bytes
            + len(self._active.settled.rendered.json)
            + self._active.read_ahead.weight()
        )

    def save(self) -> None:
        """Store the waiting messages.

        Request records share a transaction with the last reply, so neither appears alone.
        """

        def count(connection: Connection) -> None:
            for record in self.uncounted:
                requests.insert_request(connection, self.id, record)

        with self._writing():
            journal.append(self.database, self.id, self.unsaved, self.tip, count if self.uncounted else None)
        self.uncounted.clear()

    def save_answered(self, record: requests.RequestRecord) -> None:
        self.requests.append(record)
        self.uncounted.append(record)
        self.save()

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except IntegrityError:
            self.is_outdated = True
            raise Outdated from None

    def refresh(self) -> bool:
        """Read what commands and other daemons have stored. False if the whole session has to be loaded again.

        That happens when it was deleted or rewritten, or when the store holds refs that we have also given out: another
        writer was first, or a write that seemed to fail went through. Without a reload, every later write would fail.
        """
        saved = self.unsaved[0].node.ref - 1 if self.unsaved else self.tree.newest
        stored = None if self.is_outdated else progress(self.database, self.id)
        if not stored or stored.epoch != self.session.epoch:
            return False
        if stored.newest_ref < saved or stored.newest_fold < self.folds.newest:
            return False
        if stored.newest_ref > saved or stored.newest_fold > self.folds.newest:
            if self.unsaved:
                return False
            self._catch_up(stored.tip)
        if stored.revision != self.revision:
            self.controls, self.revision = controls.list_controls(self.database, self.id), stored.revision
            self._active.next_head_tokens = self._active.plans_again_at = 0
        return True

    def _catch_up(self, tip: int) -> None:
        """Only what is new is read, and the bookmarks stay, so daemons can take a session's requests in turn."""
        self.is_outdated = True  # until all of it is in
        made = folds.list_folds(self.database, self.id, after=self.folds.newest)  # first: they refer to messages
        journal.extend_tree(self.database, self.id, self.tree)
        for record in made:
            self.folds.add(record)
        self.requests = deque(requests.recent_requests(self.database, self.id, _RECENT_REQUESTS), _RECENT_REQUESTS)
        self.tip, self._active.annotations, self.is_outdated = tip, None, False

    @property
    def is_paused(self) -> bool:
        return any(control.kind == "pause" for control in self.controls)

    @property
    def has_broken_reasoning(self) -> bool:
        """True once the provider has rejected a reasoning signature in this session."""
        return Cause.BROKEN_REASONING in self.folds.causes

    def on_branch(self, head: int, items: Sequence[_Placed]) -> list[_Placed]:
        steps = set(self.tree.branch(head, after=min(item.at for item in items) - 1)) if items else set()
        return [item for item in items if item.at in steps or is_referred_to(self.tree, item.at, steps)]

    def add(self, message: journal.NewMessage) -> None:
        self.unsaved.append(message)
        if message.annotation and self._active.annotations is not None:
            self._active.annotations[message.node.ref] = message.annotation

    def move_tip(self, head: int) -> None:
        """Make this branch the session's latest."""
        self.tip = head

    def add_bookmark(self, newest: Bookmark, replacing: Bookmark | None) -> None:
        others = [bookmark for bookmark in self.bookmarks if bookmark is not replacing]
        self.bookmarks = (newest, *others[: _BOOKMARKS - 1])

    def copy_control(self, control: Control, at: int) -> None:
        """Store the same control again, at a step of another branch."""
        kind, first, last, text = control.kind, control.first, control.last, control.text
        number = controls.add_control(self.database, self.id, kind, at, first=first, last=last, text=text)
        self.controls.append(Control(number, kind, at, first, last, text))
        if number == self.revision + 1:  # so that a fold in this request counts it as seen
            self.revision = number

    def take_nudge(self, ref: int) -> bool:
        """True if this message may remind the model of `ctx_compress`. If so, the next reminder has to wait."""
        if is_due := ref - self._last_nudge >= _MESSAGES_BETWEEN_NUDGES and not self.is_paused:
            self._last_nudge = ref
        return is_due

    def annotations(self, active: ActiveFold) -> dict[int, str]:
        """The annotations of the messages that this fold has left in view."""
        if active.annotations is None:
            stored = journal.annotations(self.database, self.id, after=active.fold.through)
            active.annotations = stored | {
                message.node.ref: message.annotation for message in self.unsaved if message.annotation
            }
        return active.annotations

    def entries(self, refs: Sequence[int]) -> Iterator[Entry]:
        stored = journal.read(self.database, self.id, refs)
        return (resolved(entry, self.database, self.id, self.tree) for entry in map(entry_of, stored))

    def fold_for(self, head: int) -> ActiveFold:
        number = next(self.folds.reaching(self.tree, head), 0)
        if number != self._active.number:
            self._active = ActiveFold(number, folds.load_fold(self.database, self.id, number) if number else Fold())
        return self._active

    def read_ahead(self) -> None:
        """Read what the next fold will need, for the branch that was answered last. It must all have been saved."""
        active = self.fold_for(self.tip)
        active.read_ahead.extend(self.tree.branch(self.tip, after=active.fold.through), self.entries)

    def draft(self, fold: Fold) -> ActiveFold:
        return ActiveFold(self.folds.newest + 1, fold)

    def adopt(self, draft: ActiveFold, planned: Planned, record: FoldRecord) -> None:
        with self._writing():
            folds.save_fold(self.database, self.id, record, planned.fold, planned.new_blocks, self._active.number)
        self.folds.add(record)
        self._active = draft

    def last_request(self, head: int) -> requests.RequestRecord | None:
        """The latest answered request on this branch."""
        by_head = {record.head: record for record in self.requests}
        steps = islice(self.tree.lineage(head), _STEPS_TO_LAST_REQUEST)
        return next((by_head[step] for step in steps if step in by_head), None)
