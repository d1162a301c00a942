"""The tables of OpenCode 2: a session is a sequence of typed messages, and a reply holds its own tools' results."""

import base64
import re
import sqlite3
from collections import defaultdict
from dataclasses import replace
from urllib.parse import unquote

import msgspec

from longthread.agents.opencode.transcript_rows import Times, billed_for, dialect_of, first_undone, rows_of, with_undone
from longthread.agents.transcripts.transcript import Compaction, Event, LeftOut, Transcript, images_at
from longthread.core.turns import Call, Image, Reply, Result, User
from longthread.jsontext import JsonObject, as_object, as_text

TABLES = {"session_v2", "session_message", "session_part"}
SESSIONS = """
    SELECT session.id, directory, revert, max(message.time_updated), count(*),
        (SELECT max(time_updated) FROM session_part WHERE session_id = session.id)
    FROM session_v2 AS session JOIN session_message AS message ON message.session_id = session.id GROUP BY session.id
"""
_MESSAGES = "SELECT rowid, id, CAST(data AS BLOB) FROM session_message WHERE session_id = ? ORDER BY seq"
_KINDS = "SELECT id, type FROM session_message WHERE session_id = ?"
_PARTS = "SELECT rowid, message_id, CAST(data AS BLOB) FROM session_part WHERE session_id = ? ORDER BY ordinal"
_BLOB = "SELECT CAST(data AS BLOB) FROM blob WHERE hash = ? AND data NOTNULL"
_MEDIA = re.compile(r"media:([0-9a-f]{64})")
_IMAGE_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp")
_KNOWN_TYPES = ("", "text/plain", "application/x-directory", *_IMAGE_TYPES)


class _Content(msgspec.Struct):
    """A file that the user attached, or a piece of a tool's result."""

    text: str = ""
    mime: str = ""
    data: str = ""  # base64
    uri: str = ""  # in place of `data`
    name: str = ""
    description: str = ""
    source: JsonObject = {}


class _State(msgspec.Struct):
    status: str = ""
    input: JsonObject | str = {}  # text while it streams
    content: list[_Content] = []
    error: JsonObject = {}


class _Part(msgspec.Struct):
    type: str
    text: str = ""
    id: str = ""
    name: str = ""
    executed: bool = False  # by the provider
    state: _State = msgspec.field(default_factory=_State)


class _Message(msgspec.Struct):
    time: Times
    text: str = ""
    files: list[_Content] = []
    skills: list[_Content] = []
    model: JsonObject = {}
    content: list[_Part] = []
    status: str = ""
    summary: str = ""
    command: str = ""
    output: JsonObject = {}
    metadata: JsonObject = {}
    tokens: object = None


def read(database: sqlite3.Connection, session: str) -> Transcript:
    transcript = Transcript()
    parts: defaultdict[str, list[_Part]] = defaultdict(list)  # of replies that are still being written
    kinds = dict(database.execute(_KINDS, [session]).fetchall())
    kept = None  # the transcript up to what the user has undone
    undone_from = first_undone(database, "session_v2", session)
    for key, part in rows_of(database.execute(_PARTS, [session]), _Part, "session_part", transcript):
        parts[key].append(part)
    for key, message in rows_of(database.execute(_MESSAGES, [session]), _Message, "session_message", transcript):
        if key == undone_from:
            kept = replace(transcript, events=list(transcript.events), compactions=list(transcript.compactions))
        if kinds.get(key) == "assistant":
            _add_reply(transcript, database, message, parts[key] or message.content)
        elif kinds.get(key) == "compaction" and message.status == "completed" and message.summary:
            transcript.compactions.append(Compaction(message.time.created / 1000, message.summary))
        elif (said := _said(database, kinds.get(key), message)).text.strip() or said.images:
            transcript.events.append(Event(message.time.created / 1000, said))
        elif message.text:
            transcript.left_out.add((LeftOut.AGENT_TEXT, key))
        pieces = [*message.files, *(piece for part in message.content for piece in part.state.content)]
        if any(part.executed for part in message.content) or any(piece.mime not in _KNOWN_TYPES for piece in pieces):
            transcript.left_out.add((LeftOut.OTHER_CONTENT, key))
    return with_undone(kept, transcript) if kept else transcript


def _said(database: sqlite3.Connection, kind: object, message: _Message) -> User:
    if kind in ("user", "synthetic", "skill"):
        texts = [*(skill.text for skill in message.skills), message.text]
        texts += [_caption(database, file) for file in message.files]
        return User("\n\n".join(filter(None, texts)), _images(database, message.files))
    if kind == "shell" and not message.metadata.get("background"):  # else a synthetic message reports it
        return User(f"$ {message.command}\n{as_text(message.output.get('output'))}")
    return User("")


def _caption(database: sqlite3.Connection, file: _Content) -> str:
    """As OpenCode labels it: the proxy takes this for the user's words, by which it finds the session."""
    uri = as_text(file.source.get("uri"))
    path = unquote(uri.removeprefix("file://").partition("?")[0]) if uri.startswith("file://") else ""
    if file.mime == "text/plain":
        label = f"Attached file: {file.name or uri or 'inline attachment'}"
    elif file.mime == "application/x-directory":
        label = f"Attached directory: {path or file.name or uri or 'directory'}"
    else:
        return f"Attached file: {path}" if path and file.mime in _IMAGE_TYPES else ""
    try:
        text = base64.b64decode(file.data or _blob(database, file.uri)).decode(errors="replace")
    except ValueError:
        text = ""
    return "\n".join([label, *[f"Description: {file.description}"] * bool(file.description), "", text])


def _add_reply(transcript: Transcript, database: sqlite3.Connection, message: _Message, parts: list[_Part]) -> None:
    """OpenCode sends a failed reply back too, as far as it came."""
    time = message.time.created / 1000
    text = "\n".join(part.text for part in parts if part.type == "text" and part.text.strip())
    tools = [part for part in parts if part.type == "tool" and not part.executed]
    calls = tuple(Call(part.name, as_object(part.state.input), part.id) for part in tools)
    if text or calls:
        reasoning = "\n".join(part.text for part in parts if part.type == "reasoning")
        transcript.events.append(Event(time, Reply(text, calls, reasoning, billed=billed_for(message.tokens))))
        transcript.model = as_text(message.model.get("id"))
        transcript.dialect = dialect_of(as_text(message.model.get("providerID")))
    done = [part for part in tools if part.state.status in ("completed", "error")]
    transcript.events += [Event(max(time, message.time.completed / 1000), _result(database, part)) for part in done]


def _result(database: sqlite3.Connection, part: _Part) -> Result:
    state = part.state
    texts = [as_text(state.error.get("message")), *(piece.text for piece in state.content)]
    return Result(part.id, "\n".join(filter(None, texts)), _images(database, state.content), state.status == "error")


def _images(database: sqlite3.Connection, files: list[_Content]) -> tuple[Image, ...]:
    images: list[Image] = []
    for file in files:
        if file.mime in _IMAGE_TYPES:
            data = file.data or _blob(database, file.uri)
            images += [Image(data, file.mime)] if data else images_at([file.uri])
    return tuple(images)


def _blob(database: sqlite3.Connection, uri: str) -> str:
    """With `experimental.media_blob`, files are kept in a table of their own."""
    rows = database.execute(_BLOB, [found[1]]) if (found := _MEDIA.fullmatch(uri)) else ()
    return next((base64.b64encode(data).decode() for (data,) in rows), "")
