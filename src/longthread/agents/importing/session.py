"""Importing one transcript."""

import time
from dataclasses import dataclass, field, replace
from enum import StrEnum

from longthread.agents import readers as transcripts
from longthread.agents.importing.messages import Item, write_messages
from longthread.agents.readers import Problem, Source
from longthread.core.dialects import DIALECTS
from longthread.core.journal.alignment import Aligner, Path, Trace, root_of
from longthread.core.journal.tree import Tree
from longthread.core.messages import Message
from longthread.core.text import one_line
from longthread.jsontext import dumps
from longthread.store import imports, jobs, journal
from longthread.store.database import Database
from longthread.store.journal import NewMessage
from longthread.store.projects import Checkout
from longthread.store.recording import is_recorded
from longthread.store.sessions import Session, new_session_id

_TITLE_LENGTH = 80


class Status(StrEnum):
    NEW = "new"
    GROWN = "grown"
    UNCHANGED = "unchanged"
    PROXIED = "proxied"  # it went through the proxy, which has journalled it
    FORGOTTEN = "forgotten"
    UNRECORDED = "unrecorded"
    EMPTY = "empty"


@dataclass(frozen=True)
class Outcome:
    source: Source
    status: Status
    session: str | None = None
    added: int = 0
    problems: list[Problem] = field(default_factory=list)


def import_session(database: Database, source: Source, checkout: Checkout, *, revive: bool, dry_run: bool) -> Outcome:
    """`revive` brings a session back even if it was forgotten."""
    if not is_recorded(database, checkout.project_id, source.id):
        return Outcome(source, Status.UNRECORDED)
    known = imports.find_known(database, source.id)
    if served := next((each for each in known if each.served), None):
        return Outcome(source, Status.PROXIED, served.session_id)
    if known and known[0].version == source.version:
        return Outcome(source, Status.UNCHANGED, known[0].session_id)
    if not known and not revive and imports.is_forgotten(database, source.id):
        return Outcome(source, Status.FORGOTTEN)

    transcript = transcripts.read(source)
    items = write_messages(transcript)
    messages = [DIALECTS[transcript.dialect].read(item.message) for item in items]
    traces = list(map(Trace.of, messages))
    session_id = known[0].session_id if known else None
    outcome = Outcome(source, Status.EMPTY, session_id, problems=transcript.problems)
    if not any(trace.is_reply for trace in traces):
        return outcome

    path = Path()
    aligner = Aligner(journal.load_tree(database, session_id) if session_id else Tree(), path)
    aligner.extend(traces)
    new = [NewMessage(node, transcript.dialect, items[at].time, dumps(items[at].message)) for at, node in aligner.added]
    status = Status.NEW if not known else Status.GROWN if new else Status.UNCHANGED
    if dry_run:
        return replace(outcome, status=status, added=len(new))

    if not session_id:
        session = _new_session(source, checkout, items, messages)
        imports.create_imported(database, session)
        session_id = session.id
    try:
        imports.append_imported(database, session_id, new)
    except imports.ServedMeanwhile:
        return replace(outcome, status=Status.PROXIED, session=session_id)
    jobs.enqueue(database, "session", session_id, time.time())
    imports.finish_import(database, session_id, source.version, path.head)
    return replace(outcome, status=status, session=session_id, added=len(new))


def _new_session(source: Source, checkout: Checkout, items: list[Item], messages: list[Message]) -> Session:
    """With the project, hint and root by which the proxy will look for it."""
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
