"""Taking purged memories, notes and sessions out of the sessions to which they were shown.

What we added to a session is rewritten: annotations, folds, hidden turns and the last view. The messages themselves
never are, so a session in which the text was said can only be named.
"""

import json
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from functools import partial

from sqlalchemy import Column, Connection, delete, select, update

from longthread.core.text import defuse, encode
from longthread.jsontext import dumps, loads
from longthread.redaction import redact
from longthread.store import folds
from longthread.store.database import Database
from longthread.store.memories import list_memories
from longthread.store.packing import pack, unpack, unpack_message
from longthread.store.schema import blocks, hidden_turns, messages, requests, sessions, summaries, views, wishes
from longthread.store.schema.dreams import dream_changes
from longthread.store.schema.historian import memory_proposals, observations, summary_drafts
from longthread.store.schema.memory import memory_changes
from longthread.store.schema.runs import runs
from longthread.store.schema.team import change_reasons
from longthread.store.sessions import Session, list_sessions, renew_sessions

_PURGED = "[purged]"
_SHORTEST_WORD = 24  # bytes
# A line of a memory or a note, as the opening context and hints write it, inside a JSON string.
_ENTRY = re.compile(rb'(?<!\\)\\n- \[(?:note )?\d++\] ((?:[^"\\]++|\\[^n])*+)')
# Another session's entry in the recent work, inside a JSON string. Its text cannot hold our tags.
_RECAP = re.compile(
    rb'\\n<longthread-session id=\\"(\w++)\\"(?:[^<"\\]++|\\.|<(?!/?longthread))*+</longthread-session>'
)
_REMARK = re.compile(r" \(|$")
_OWN_WORDS = messages.c.body, wishes.c.text, summaries.c.text, summary_drafts.c.text, blocks.c.body

_Edit = Callable[[bytes], bytes]


def erase_texts(database: Database, texts: Collection[str]) -> None:
    """Remove these texts from what we added to sessions, except in a project that still has them as memories."""
    by_project: dict[int, set[str]] = {}
    for session in list_sessions(database, None) if texts else ():
        if session.project_id not in by_project:
            kept = {memory.text for memory in list_memories(database, session.project_id)}
            by_project[session.project_id] = set(texts) - kept
        if wanted := by_project[session.project_id]:
            _erase_in_session(database, session.id, wanted)
    with database.write() as connection:
        for text in _telling(texts):
            _erase_in_records(connection, text, is_team=database.is_team)


def erase_recaps(database: Database, session_id: str, is_unwanted: Callable[[str], bool]) -> bool:
    """Take other sessions, chosen by their ids, out of the recent work that this one was shown. True if it had any."""

    def edit(body: bytes) -> bytes:
        return _RECAP.sub(lambda entry: b"" if is_unwanted(entry[1].decode()) else entry[0], body)

    changes = {column: dict(_edited(database, column, session_id, edit)) for column in (messages.c.rider, views.c.body)}
    if is_changed := any(changes.values()):
        with database.write() as connection:
            renew_sessions(connection, sessions.c.id == session_id)
            _rewrite(connection, session_id, changes)
    return is_changed


def sessions_holding(database: Database, texts: Collection[str]) -> list[Session]:
    """The sessions with one of the texts in a message, a pin or a summary. It reads the whole journal."""
    needles = {form.lower() for text in texts for form in _as_json(text.rstrip(".") or text)}

    def holds(session: Session) -> bool:
        with database.read() as connection:
            bodies = (body for column in _OWN_WORDS for body in _bodies(connection, column, session.id))
            return any(needle in body for body in map(bytes.lower, bodies) for needle in needles)

    return list(filter(holds, list_sessions(database, None))) if needles else []


def _erase_in_session(database: Database, session_id: str, texts: Collection[str]) -> None:
    without_entries = partial(_without_entries, {defuse(form) for text in texts for form in (text, redact(text))})
    without_texts = partial(_without_texts, {form for text in _telling(texts) for form in _as_json(text)})
    edits = {
        messages.c.rider: without_entries,
        views.c.body: without_entries,
        hidden_turns.c.body: without_texts,
        memory_proposals.c.body: without_texts,
    }
    # Read first, so that the daemon's writes wait only for what changes.
    changes = {column: dict(_edited(database, column, session_id, edit)) for column, edit in edits.items()}
    changes[folds.BODY] = folds.edited_bodies(database, session_id, without_entries)
    if not any(changes.values()):
        return
    with database.write() as connection:
        renew_sessions(connection, sessions.c.id == session_id)
        changes[folds.BODY] = changes[folds.BODY] and folds.edited_bodies(database, session_id, without_entries)
        _rewrite(connection, session_id, changes)


def _rewrite(connection: Connection, session_id: str, changes: Mapping[Column[bytes], Mapping[bytes, bytes]]) -> None:
    for column, bodies in changes.items():
        for old, new in bodies.items():
            rows = update(column.table).where(column.table.c.session_id == session_id, column == old)
            connection.execute(rows.values({column: new}))
    connection.execute(update(requests).filter_by(session_id=session_id).values(difference=None))  # excerpts


def _erase_in_records(connection: Connection, text: str, *, is_team: bool) -> None:
    """The historian and the dreamer quote memories when they say what they did."""
    for column in memory_changes.c.reason, runs.c.result, runs.c.cause, *[change_reasons.c.reason] * is_team:
        connection.execute(update(column.table).where(column.contains(text, autoescape=True)).values({column: _PURGED}))
    for column in observations.c.text, dream_changes.c.what, dream_changes.c.reason, dream_changes.c.way_back:
        for form in text, json.dumps(text)[1:-1]:
            connection.execute(delete(column.table).where(column.contains(form, autoescape=True)))


def _edited(database: Database, column: Column[bytes], session_id: str, edit: _Edit) -> Iterator[tuple[bytes, bytes]]:
    query = select(column).where(column.table.c.session_id == session_id, column.is_not(None))
    with database.read() as connection:
        for body in connection.scalars(query):
            if (after := edit(before := unpack(body))) != before:
                yield body, pack(after)


def _bodies(connection: Connection, column: Column[bytes], session_id: str) -> Iterator[bytes]:
    bodies = connection.scalars(select(column).where(column.table.c.session_id == session_id))
    return filter(None, map(unpack_message, bodies))


def _without_entries(texts: Collection[str], body: bytes) -> bytes:
    def unless_purged(entry: re.Match[bytes]) -> bytes:
        line = loads(b'"%s"' % entry[1])
        return b"" if any(line[: remark.start()] in texts for remark in _REMARK.finditer(line)) else entry[0]

    return _ENTRY.sub(unless_purged, body)


def _without_texts(forms: Collection[bytes], body: bytes) -> bytes:
    for form in sorted(forms, key=len, reverse=True):
        body = body.replace(form, encode(_PURGED))
    return body


def _telling(texts: Collection[str]) -> list[str]:
    """The texts that are distinctive enough to erase. A short word would match unrelated records, or JSON."""
    return [text for text in texts if " " in text or len(encode(text)) >= _SHORTEST_WORD]


def _as_json(text: str) -> set[bytes]:
    """As it stands in a JSON string, or in JSON inside one, which is how some dialects write a call's arguments."""
    once = {dumps(text)[1:-1].decode(), json.dumps(text)[1:-1]}
    return {*map(encode, once), *(dumps(form)[1:-1] for form in once)}
