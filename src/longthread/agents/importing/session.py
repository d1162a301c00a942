"""Importing one transcript."""

import time
from collections import Counter
from dataclasses import dataclass, field, replace
from enum import StrEnum
from itertools import chain

from longthread.agents import readers as transcripts
from longthread.agents.importing.messages import Item, count_left_out, write_branches, write_messages
from longthread.agents.readers import Problem, Source, Transcript
from longthread.agents.transcripts.transcript import LeftOut
from longthread.core.dialects import DIALECTS
from longthread.core.exposure import Exposure
from longthread.core.journal.alignment import Aligner, Path, Trace, root_of
from longthread.core.journal.tree import ROOT, Tree
from longthread.core.text import one_line
from longthread.core.turns import Reply
from longthread.jsontext import dumps
from longthread.store import imports, jobs, journal
from longthread.store.database import Database
from longthread.store.journal import NewMessage
from longthread.store.projects import Checkout
from longthread.store.recording import is_recorded, set_recorded
from longthread.store.sessions import Session, new_session_id

_TITLE_LENGTH = 80
_READERS_VERSION = 3  # raise it when readers find more, so that unchanged transcripts are read again


class Status(StrEnum):
    NEW = "new"
    GROWN = "grown"
    UNCHANGED = "unchanged"
    PROXIED = "proxied"  # it went through the proxy, which has journalled it
    FORGOTTEN = "forgotten"
    UNRECORDED = "unrecorded"
    EMPTY = "empty"


@dataclass(frozen=True)
class Imported:
    source: Source
    status: Status
    session: str | None = None
    added: int = 0
    problems: list[Problem] = field(default_factory=list)
    left_out: Counter[LeftOut] = field(default_factory=Counter)


class _Placer:
    """Puts a transcript's branches into a session's tree, and collects the messages that are new to it."""

    def __init__(self, tree: Tree, dialect: str) -> None:
        self._tree, self._dialect = tree, dialect
        self._before_reply: dict[tuple[float, int], int] = {}  # by the reply's time and identity
        self.new: list[NewMessage] = []

    def place(self, items: list[Item]) -> int:
        """Gives the branch's last step. One that opens with a known reply starts where that stands."""
        traces = [Trace.of(DIALECTS[self._dialect].read(item.message)) for item in items]
        path = Path(base=self._before_reply.get((items[0].time, traces[0].identity), ROOT))
        (aligner := Aligner(self._tree, path)).extend(traces)
        self.new += [
            NewMessage(node, self._dialect, items[at].time, dumps(items[at].message)) for at, node in aligner.added
        ]
        for item, trace, step in zip(items, traces, path.places, strict=True):
            if trace.is_reply:
                self._before_reply[item.time, trace.identity] = self._tree.parent(step)
        return path.head


def import_session(database: Database, source: Source, checkout: Checkout, *, revive: bool, dry_run: bool) -> Imported:
    """`revive` brings a session back even if it was forgotten."""
    known, version = imports.find_known(database, source.id), f"{_READERS_VERSION}/{source.version}"
    is_forgotten = not known and imports.is_forgotten(database, source.id)
    if is_forgotten and not revive:
        return Imported(source, Status.FORGOTTEN)
    if not is_recorded(database, checkout.project_id, "" if is_forgotten else source.id):  # `forget` switches it off
        return Imported(source, Status.UNRECORDED)
    if served := next((each for each in known if each.served), None):
        if not dry_run:
            _classify_proxied(database, source, known)
        return Imported(source, Status.PROXIED, served.session_id)
    if known and known[0].version == version:
        return Imported(source, Status.UNCHANGED, known[0].session_id)

    transcript = transcripts.read(source)
    session_id = known[0].session_id if known else None
    outcome = Imported(source, Status.EMPTY, session_id, 0, transcript.problems, count_left_out(transcript))
    if not any(isinstance(turn, Reply) for _, turn in chain(transcript.events, *transcript.branches)):
        return outcome

    placer = _Placer(journal.load_tree(database, session_id) if session_id else Tree(), transcript.dialect)
    items, *others = filter(None, [write_messages(transcript), *write_branches(transcript)])
    tip = placer.place(items)
    for branch in others:
        placer.place(branch)
    new = placer.new
    status = Status.NEW if not known else Status.GROWN if new else Status.UNCHANGED
    if dry_run:
        return replace(outcome, status=status, added=len(new))

    if not session_id:
        session = _new_session(source, checkout, items, transcript.dialect)
        imports.create_imported(database, session)
        session_id = session.id
    _classify(database, session_id, source, transcript)  # first, as the new messages may be a local model's
    if is_forgotten:
        set_recorded(database, checkout.project_id, source.id, recorded=True)
    try:
        imports.append_imported(database, session_id, new)
    except imports.ServedMeanwhile:
        return replace(outcome, status=Status.PROXIED, session=session_id)
    jobs.enqueue(database, "session", session_id, time.time())
    imports.finish_import(database, session_id, version, tip)
    return replace(outcome, status=status, session=session_id, added=len(new))


def _classify(database: Database, session_id: str, source: Source, transcript: Transcript) -> None:
    """Recent work needs to know whose session it is, and whether a hosted model may hear of it."""
    if source.role != "unknown":
        imports.classify(database, session_id, source.role, Exposure.HOSTED if transcript.is_hosted else Exposure.LOCAL)


def _classify_proxied(database: Database, source: Source, known: list[imports.Known]) -> None:
    """For a session that the proxy stored before it recorded roles. Side requests have its name, but another root."""
    unclassified = [each for each in known if each.role == "unknown"]
    if source.role == "unknown" or not unclassified or any(each.role == source.role for each in known):
        return
    transcript = transcripts.read(source)
    if not any(isinstance(turn, Reply) for _, turn in transcript.events):
        return
    root = root_of([Trace.of(DIALECTS[transcript.dialect].read(item.message)) for item in write_messages(transcript)])
    for each in unclassified:
        if each.root == root:
            _classify(database, each.session_id, source, transcript)


def _new_session(source: Source, checkout: Checkout, items: list[Item], dialect: str) -> Session:
    """With the project, hint and root by which the proxy will look for it."""
    messages = [DIALECTS[dialect].read(item.message) for item in items]
    words = next((message.text for message in messages if message.role == "user" and message.text), "")
    return Session(
        id=new_session_id(),
        project_id=checkout.project_id,
        directory=checkout.path,
        hint=source.id,
        root=root_of([Trace.of(message) for message in messages]),
        agent=source.agent,
        title=one_line(words, _TITLE_LENGTH),
        forked_from=None,
        created_at=items[0].time,
        updated_at=items[0].time,
    )
