"""The tables of OpenCode 1: sessions, their messages, and the parts of those as JSON."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

import msgspec

from longthread.agents.opencode.transcript_rows import Times, billed_for, dialect_of, first_undone, rows_of, with_undone
from longthread.agents.transcripts.transcript import Compaction, Event, LeftOut, Transcript, images_at
from longthread.core.turns import Call, Reply, Result, User
from longthread.jsontext import JsonObject, as_text

TABLES = {"session", "message", "part"}
SESSIONS = """
    SELECT session.id, directory, revert, max(message.time_updated), count(*),
        (SELECT max(time_updated) FROM part WHERE part.session_id = session.id)
    FROM session JOIN message ON message.session_id = session.id GROUP BY session.id
"""
_MESSAGES = "SELECT rowid, id, CAST(data AS BLOB) FROM message WHERE session_id = ? ORDER BY time_created, id"
_PARTS = "SELECT rowid, message_id, CAST(data AS BLOB) FROM part WHERE session_id = ? ORDER BY id"


class _File(msgspec.Struct):
    url: str = ""


class _State(msgspec.Struct):
    status: str = ""
    input: JsonObject = {}
    output: str = ""
    error: str = ""
    attachments: list[_File] = []


class _Part(msgspec.Struct):
    type: str
    text: str = ""
    ignored: bool = False
    url: str = ""
    tool: str = ""
    call_id: str = msgspec.field(name="callID", default="")
    state: _State = msgspec.field(default_factory=_State)


class _Message(msgspec.Struct):
    role: str
    time: Times
    model_id: str = msgspec.field(name="modelID", default="")
    provider_id: str = msgspec.field(name="providerID", default="")
    summary: bool | JsonObject = False  # true on the reply that a compaction produced
    error: JsonObject = {}
    tokens: object = None


def read(database: sqlite3.Connection, session: str) -> Transcript:
    transcript = Transcript(joins_user_turns=True)
    parts: defaultdict[str, list[_Part]] = defaultdict(list)
    kept = None  # the transcript up to what the user has undone
    undone_from = first_undone(database, "session", session)
    for message_id, part in rows_of(database.execute(_PARTS, [session]), _Part, "part", transcript):
        parts[message_id].append(part)
    for message_id, message in rows_of(database.execute(_MESSAGES, [session]), _Message, "message", transcript):
        if message_id == undone_from:
            kept = replace(transcript, events=list(transcript.events), compactions=list(transcript.compactions))
        _add(transcript, message, parts[message_id])
        transcript.left_out |= {(what, message_id) for what in _left_out(message, parts[message_id])}
    return with_undone(kept, transcript) if kept else transcript


def _add(transcript: Transcript, message: _Message, parts: list[_Part]) -> None:
    time, events = message.time.created / 1000, transcript.events
    texts = [part.text for part in parts if part.type == "text" and part.text.strip() and not part.ignored]
    if message.role == "user":
        if (images := images_at([part.url for part in parts])) or texts:
            events.append(Event(time, User("\n".join(texts), images)))
    elif message.summary is True:
        transcript.compactions += [Compaction(time, "\n".join(texts))] if texts else []
    elif not _has_failed(message):
        tools = [part for part in parts if part.type == "tool"]
        calls = tuple(Call(part.tool, part.state.input, part.call_id) for part in tools)
        reasoning = "\n".join(part.text for part in parts if part.type == "reasoning")
        if texts or calls:
            events.append(Event(time, Reply("\n".join(texts), calls, reasoning, billed=billed_for(message.tokens))))
            transcript.model, transcript.dialect = message.model_id, dialect_of(message.provider_id)
        done = [part for part in tools if part.state.status in ("completed", "error")]
        events += [Event(max(time, message.time.completed / 1000), _result(part)) for part in done]


def _has_failed(message: _Message) -> bool:
    """OpenCode sends an aborted reply back, and no other that has failed."""
    return as_text(message.error.get("name")) not in ("", "MessageAbortedError")


def _left_out(message: _Message, parts: list[_Part]) -> Iterator[LeftOut]:
    if _has_failed(message):
        yield LeftOut.FAILED_REPLY
    if any(part.ignored for part in parts):
        yield LeftOut.AGENT_TEXT
    urls = [file.url for part in parts for file in part.state.attachments] + [part.url for part in parts]
    if any(url.startswith("data:") and not images_at([url]) for url in urls):
        yield LeftOut.OTHER_CONTENT


def _result(part: _Part) -> Result:
    state = part.state
    images = images_at([file.url for file in state.attachments])
    return Result(part.call_id, state.output or state.error, images, state.status == "error")
