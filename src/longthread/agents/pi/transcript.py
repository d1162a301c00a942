"""Pi's session files: a header, then entries that form a list (version 1) or a tree (later versions).

The kinds of message that Oh My Pi has added are read here too.
"""

import os
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Any

import msgspec

from longthread.agents.transcripts.entry_tree import branches
from longthread.agents.transcripts.jsonl import Line, file_source, find_entry, read_lines
from longthread.agents.transcripts.transcript import (
    Compaction,
    Event,
    LeftOut,
    Problem,
    Source,
    Transcript,
    billed_apart,
)
from longthread.core.turns import Call, Image, Reply, Result, Turn, User
from longthread.jsontext import JsonObject, as_object, as_text

_SEEN_BY_MODEL = ("message", "custom_message", "branch_summary", "compaction")  # other entries are bookkeeping
_KNOWN_BLOCKS = ("text", "image", "toolCall", "thinking", "redactedThinking")
_FAILED = ("aborted", "error")
_DIALECTS = {
    "openai-completions": "chat",
    "openai-responses": "responses",
    "openai-codex-responses": "responses",
    "azure-openai-responses": "responses",
}


class _Block(msgspec.Struct, rename="camel"):
    type: str
    text: str = ""
    thinking: str = ""
    data: str = ""
    mime_type: str = "image/png"
    id: str = ""
    name: str = ""
    arguments: dict[str, Any] = {}


class _Mention(msgspec.Struct):
    path: str
    content: str = ""
    image: _Block | None = None


class _Message(msgspec.Struct, rename="camel"):
    role: str
    content: str | list[_Block] = ""
    timestamp: float | None = None  # milliseconds
    model: str = ""
    api: str = ""
    stop_reason: str = ""
    usage: object = None
    tool_call_id: str = ""
    is_error: bool = False
    command: str = ""
    code: str = ""
    output: str = ""
    files: list[_Mention] = []
    exclude_from_context: bool = False


class _Entry(msgspec.Struct):
    type: str
    timestamp: datetime
    message: _Message | None = None
    summary: str = ""
    content: str | list[_Block] = ""


def places() -> list[Path]:
    return places_if_moved() or [Path.home() / ".pi/agent/sessions"]


def places_if_moved() -> list[Path]:
    if sessions := os.environ.get("PI_CODING_AGENT_SESSION_DIR"):
        return [Path(sessions).expanduser()]
    return [Path(agent, "sessions").expanduser()] if (agent := os.environ.get("PI_CODING_AGENT_DIR")) else []


def sources(path: Path) -> list[Source]:
    """By the header, or by a message if the header is damaged."""
    if header := find_entry(path, lambda entry: entry.get("type") == "session" and "cwd" in entry):
        return [file_source("pi", path, as_text(header.get("id")) or path.stem, as_text(header["cwd"]))]
    if find_entry(path, lambda entry: entry.get("type") == "message" and "role" in as_object(entry.get("message"))):
        return [file_source("pi", path, path.stem.rpartition("_")[2], "")]
    return []


def read(source: Source) -> Transcript:
    return read_entries(*read_lines(source.path))


def read_entries(lines: list[Line], problems: list[Problem]) -> Transcript:
    # Going back in the tree may add nothing but bookkeeping, so any entry can be the newest of its branch.
    found = branches(lines, "id", lambda entry: entry.get("parentId", ""), _is_reply, lambda entry: True)
    transcript = _read_branch(next(found, ([], []))[1])
    transcript.problems += problems
    for shared, own in found:
        if any(entry.get("type") in _SEEN_BY_MODEL for _, entry in own):
            transcript.add_branch(_read_branch([*shared, *own]))
    return transcript


def _read_branch(lines: list[Line]) -> Transcript:
    transcript = Transcript()
    for number, raw in lines:
        if raw.get("type") in _SEEN_BY_MODEL:
            try:
                _add(transcript, entry := msgspec.convert(raw, _Entry))
                transcript.left_out |= {(what, number) for what in _left_out(entry.message)}
            except ValueError as error:
                transcript.problems.append(Problem(number, str(error)))
    return transcript


def _is_reply(entry: JsonObject) -> bool:
    try:
        return isinstance(_turn(msgspec.convert(entry.get("message"), _Message)), Reply)
    except ValueError:
        return False


def _left_out(message: _Message | None) -> Iterator[LeftOut]:
    if not message:
        return
    if message.stop_reason in _FAILED:
        yield LeftOut.FAILED_REPLY
    elif (message.content or message.output) and not _turn(message) and message.role != "assistant":
        yield LeftOut.AGENT_TEXT
    if isinstance(message.content, list) and any(block.type not in _KNOWN_BLOCKS for block in message.content):
        yield LeftOut.OTHER_CONTENT


def _add(transcript: Transcript, entry: _Entry) -> None:
    if entry.type == "compaction":
        transcript.compactions.append(Compaction(entry.timestamp.timestamp(), entry.summary))
        return
    if entry.type == "message" and entry.message is None:
        raise ValueError("a message entry without its message")
    message = entry.message or _Message("custom", entry.summary or entry.content)
    for turn in filter(None, map(_turn, _unpacked(message))):
        time = message.timestamp / 1000 if message.timestamp else entry.timestamp.timestamp()
        transcript.events.append(Event(time, turn))
        transcript.model = message.model or transcript.model
        if message.api:
            transcript.dialect = _DIALECTS.get(message.api, "anthropic")


def _unpacked(message: _Message) -> list[_Message]:
    """The files that the user named go out as one message of texts, and one of images."""
    if message.role != "fileMention":
        return [message]
    texts, images = list[_Block](), list[_Block]()
    for file in message.files:
        label = _Block("text", f'<file path="{file.path}">\n{file.content}\n</file>')
        (images if file.image else texts).extend(filter(None, [label, file.image]))
    return [_Message("user", texts), _Message("user", images)]


def _turn(message: _Message) -> Turn | None:
    blocks = [_Block("text", message.content)] if isinstance(message.content, str) else message.content
    text = "\n".join(block.text for block in blocks if block.text)
    images = tuple(Image(block.data, block.mime_type) for block in blocks if block.type == "image" and block.data)
    match message.role:
        case "assistant" if message.stop_reason not in _FAILED:  # Pi never sends those back
            calls = tuple(Call(b.name, b.arguments, _call_id(b.id)) for b in blocks if b.type == "toolCall")
            reasoning = "\n".join(block.thinking for block in blocks if block.thinking)
            billed = billed_apart(
                *map(as_object(message.usage).get, ("input", "cacheRead", "cacheWrite", "cacheWrite1h"))
            )
            return Reply(text, calls, reasoning, billed=billed) if text.strip() or calls else None
        case "toolResult":
            return Result(_call_id(message.tool_call_id), text, images, message.is_error)
        case "bashExecution" if not message.exclude_from_context:
            return User(f"$ {message.command}\n{message.output}")
        case "pythonExecution" if not message.exclude_from_context:
            return User(f">>> {message.code}\n{message.output}")
        case "user" | "developer" | "custom" | "hookMessage" if text.strip() or images:
            return User(text, images)
    return None


def _call_id(stored: str) -> str:
    """For the Responses API, Pi stores the id of the item after that of the call."""
    return stored.partition("|")[0]
