"""OpenCode's database: sessions, their messages, and the parts of those as JSON. It is only ever opened to read."""

import os
import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TypeVar

import msgspec

from longthread.agents.transcripts.transcript import Event, Problem, Source, Transcript, folder, images_at
from longthread.errors import UserError
from longthread.jsontext import JsonObject, as_object, as_text, loads
from longthread.simulator.turns import Call, Reply, Result, User

_SQLITE_HEADER = b"SQLite format 3\0"
_TABLES = {"session", "message", "part"}
# A subagent's session sorts before its parent's, which goes on after it.
_SESSIONS = """
    SELECT session.id, directory, revert, max(message.time_updated) AS changed, count(*),
        (SELECT max(time_updated) FROM part WHERE part.session_id = session.id)
    FROM session JOIN message ON message.session_id = session.id GROUP BY session.id ORDER BY changed
"""
_MESSAGES = "SELECT rowid, id, CAST(data AS BLOB) FROM message WHERE session_id = ? ORDER BY time_created, id"
_PARTS = "SELECT rowid, message_id, CAST(data AS BLOB) FROM part WHERE session_id = ? ORDER BY id"
_Row = TypeVar("_Row")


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


class _Times(msgspec.Struct):
    created: float  # milliseconds
    completed: float = 0


class _Message(msgspec.Struct):
    role: str
    time: _Times
    model_id: str = msgspec.field(name="modelID", default="")
    provider_id: str = msgspec.field(name="providerID", default="")
    summary: bool | JsonObject = False  # true on the reply that a compaction produced
    error: JsonObject = {}


def places() -> list[Path]:
    data = folder("XDG_DATA_HOME", "~/.local/share") / "opencode"
    return [data / name] if (name := os.environ.get("OPENCODE_DB")) else sorted(data.glob("opencode*.db"))


def sources(path: Path) -> list[Source]:
    if not _is_database(path):
        return []
    with _opened(path) as database:
        if not {name for (name,) in database.execute("SELECT name FROM sqlite_master")} >= _TABLES:
            return []
        return [
            Source("opencode", path, session, as_text(directory), f"{changed}:{count}:{part}:{bool(undone)}", True)
            for session, directory, undone, changed, count, part in database.execute(_SESSIONS)
            if as_text(session)
        ]


def read(source: Source) -> Transcript:
    transcript = Transcript(joins_user_turns=True)
    parts: defaultdict[str, list[_Part]] = defaultdict(list)
    with _opened(source.path) as database:
        database.execute("BEGIN")  # one snapshot, though OpenCode may be writing
        undone_from = _first_undone(database, source.id)
        for message_id, part in _rows(database.execute(_PARTS, [source.id]), _Part, "part", transcript):
            parts[message_id].append(part)
        for message_id, message in _rows(database.execute(_MESSAGES, [source.id]), _Message, "message", transcript):
            if message_id == undone_from:
                break
            _add(transcript, message, parts[message_id])
    return transcript


def _is_database(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            return file.read(len(_SQLITE_HEADER)) == _SQLITE_HEADER
    except OSError:  # the next reader says why
        return False


@contextmanager
def _opened(path: Path) -> Iterator[sqlite3.Connection]:
    try:
        with closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)) as database:
            yield database
    except (sqlite3.Error, UnicodeError) as error:  # SQLite's own message may quote damaged bytes
        raise UserError(f"Cannot read {path}: {error}. Check that OpenCode itself can open it.") from None


def _first_undone(database: sqlite3.Connection, session: str) -> str | None:
    query = "SELECT json_extract(revert, '$.messageID') FROM session WHERE id = ? AND json_valid(revert)"
    return next((message_id for (message_id,) in database.execute(query, [session])), None)


def _rows(rows: sqlite3.Cursor, kind: type[_Row], table: str, transcript: Transcript) -> Iterator[tuple[str, _Row]]:
    for number, message_id, data in rows:
        try:
            yield message_id, msgspec.convert(as_object(loads(data)), kind)
        except (ValueError, RecursionError):
            transcript.problems.append(Problem(number, f"a damaged row of the table `{table}`"))


def _add(transcript: Transcript, message: _Message, parts: list[_Part]) -> None:
    time, events = message.time.created / 1000, transcript.events
    texts = [part.text for part in parts if part.type == "text" and part.text.strip() and not part.ignored]
    if message.role == "user":
        if (images := images_at([part.url for part in parts])) or texts:
            events.append(Event(time, User("\n".join(texts), images)))
    elif message.summary is True:
        transcript.summaries += ["\n".join(texts)] if texts else []
    elif as_text(message.error.get("name")) in ("", "MessageAbortedError"):  # OpenCode sends no other failure back
        tools = [part for part in parts if part.type == "tool"]
        calls = tuple(Call(part.tool, part.state.input, part.call_id) for part in tools)
        reasoning = "\n".join(part.text for part in parts if part.type == "reasoning")
        if texts or calls:
            events.append(Event(time, Reply("\n".join(texts), calls, reasoning)))
            transcript.model, transcript.dialect = message.model_id, _dialect(message)
        done = [part for part in tools if part.state.status in ("completed", "error")]
        events += [Event(max(time, message.time.completed / 1000), _result(part)) for part in done]


def _result(part: _Part) -> Result:
    state = part.state
    images = images_at([file.url for file in state.attachments])
    return Result(part.call_id, state.output or state.error, images, state.status == "error")


def _dialect(message: _Message) -> str:
    """The database does not say, so this goes by the provider."""
    if message.provider_id in ("openai", "azure"):
        return "responses"
    return "anthropic" if "anthropic" in message.provider_id else "chat"
