"""Pi's session files: a header, then entries that form a list (version 1) or a tree (later versions)."""

from datetime import datetime
from typing import Any

import msgspec

from longthread.agents.transcripts.jsonl import Line
from longthread.agents.transcripts.transcript import Event, Problem, Transcript
from longthread.simulator.turns import Call, Image, Reply, Result, Turn, User

WHERE = "~/.pi/agent/sessions"

_ROLES = ("user", "assistant", "toolResult")


class _Block(msgspec.Struct, rename="camel"):
    type: str
    text: str = ""
    thinking: str = ""
    data: str = ""
    mime_type: str = "image/png"
    id: str = ""
    name: str = ""
    arguments: dict[str, Any] = {}


class _Message(msgspec.Struct, rename="camel"):
    role: str
    content: str | list[_Block] = ""
    timestamp: float | None = None  # milliseconds
    model: str = ""
    stop_reason: str = ""
    tool_call_id: str = ""
    is_error: bool = False
    command: str = ""
    output: str = ""
    exclude_from_context: bool = False


class _Entry(msgspec.Struct):
    type: str
    timestamp: datetime
    message: _Message | None = None
    summary: str = ""
    content: str | list[_Block] = ""


def recognises(lines: list[Line]) -> bool:
    """By the header, or by a message if the header is damaged."""
    return any(
        (entry.get("type") == "session" and "cwd" in entry)
        or (
            entry.get("type") == "message"
            and isinstance(entry.get("message"), dict)
            and entry["message"].get("role") in _ROLES
        )
        for _, entry in lines
    )


def read(lines: list[Line]) -> Transcript:
    transcript = Transcript()
    for number, raw in _current_branch(lines):
        if raw.get("type") not in ("message", "custom_message", "branch_summary", "compaction"):
            continue  # bookkeeping that the model never sees
        try:
            _add(transcript, msgspec.convert(raw, _Entry))
        except ValueError as error:
            transcript.problems.append(Problem(number, str(error)))
    return transcript


def _current_branch(lines: list[Line]) -> list[Line]:
    """The path from the root to the newest entry, which is where Pi would resume."""
    position: dict[str, int] = {}
    parents = []
    for index, (_, entry) in enumerate(lines):
        parent = entry.get("parentId", "")
        # In version 1, or where the parent's line is damaged, an entry follows the one above it.
        parents.append(-1 if parent is None else position.get(str(parent), index - 1))
        position[str(entry.get("id"))] = index
    branch, index = [], len(lines) - 1
    while index >= 0:
        branch.append(lines[index])
        index = parents[index]
    return branch[::-1]


def _add(transcript: Transcript, entry: _Entry) -> None:
    if entry.type == "compaction":
        transcript.summaries.append(entry.summary)
        return
    if entry.type == "message" and entry.message is None:
        raise ValueError("a message entry without its message")
    message = entry.message or _Message("custom", entry.summary or entry.content)
    if turn := _turn(message):
        time = message.timestamp / 1000 if message.timestamp else entry.timestamp.timestamp()
        transcript.events.append(Event(time, turn))
        transcript.model = message.model or transcript.model


def _turn(message: _Message) -> Turn | None:
    blocks = [_Block("text", message.content)] if isinstance(message.content, str) else message.content
    text = "\n".join(block.text for block in blocks if block.text)
    images = tuple(Image(block.data, block.mime_type) for block in blocks if block.type == "image")
    match message.role:
        case "assistant" if message.stop_reason not in ("aborted", "error"):  # Pi never sends those back
            calls = tuple(Call(block.name, block.arguments, block.id) for block in blocks if block.type == "toolCall")
            reasoning = "\n".join(block.thinking for block in blocks if block.thinking)
            return Reply(text, calls, reasoning) if text.strip() or calls else None
        case "toolResult":
            return Result(message.tool_call_id, text, images, message.is_error)
        case "bashExecution" if not message.exclude_from_context:
            return User(f"$ {message.command}\n{message.output}")
        case "user" | "custom" | "hookMessage" if text.strip() or images:
            return User(text, images)
    return None
