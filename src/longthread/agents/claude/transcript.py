"""Claude Code's session files: a tree of entries, one for each content block. A subagent has a file of its own."""

from dataclasses import replace
from datetime import datetime
from pathlib import Path

import msgspec

from longthread.agents.transcripts.jsonl import Line, current_branch, file_source, find_entry, read_lines
from longthread.agents.transcripts.transcript import (
    Compaction,
    Event,
    Problem,
    Source,
    Transcript,
    billed_apart,
    folder,
)
from longthread.core.turns import Billed, Call, Image, Reply, Result, User
from longthread.jsontext import JsonObject, as_object, as_objects, as_text

_SYNTHETIC = "<synthetic>"  # the model named in replies that Claude Code wrote itself


class _Block(msgspec.Struct):
    type: str
    text: str = ""
    thinking: str = ""
    id: str = ""
    name: str = ""
    input: JsonObject = {}
    source: JsonObject | str = {}
    tool_use_id: str = ""
    content: "str | list[_Block] | JsonObject | None" = ""
    is_error: bool | None = False


class _Message(msgspec.Struct):
    content: str | list[_Block]
    id: str = ""
    model: str = ""
    usage: object = None


class _Entry(msgspec.Struct, rename="camel"):
    type: str
    timestamp: datetime
    message: _Message
    is_compact_summary: bool = False
    is_api_error_message: bool = False


def places() -> list[Path]:
    return [folder("CLAUDE_CONFIG_DIR", "~/.claude") / "projects"]


def sources(path: Path) -> list[Source]:
    if not (first := find_entry(path, lambda entry: "parentUuid" in entry and as_text(entry.get("sessionId")))):
        return []
    # The file's name is the surer id: older versions open a resumed session with entries under its former id.
    session = path.stem if _is_uuid(path.stem) else first["sessionId"]
    if first.get("isSidechain"):
        session = f"{first['sessionId']}/{as_text(first.get('agentId')) or path.stem}"
    return [file_source("claude", path, session, as_text(first.get("cwd")))]


def read(source: Source) -> Transcript:
    lines, problems = read_lines(source.path)
    transcript = Transcript(joins_user_turns=True, problems=problems)
    replies: dict[str, int] = {}  # from a message's id to its place among the events
    for number, raw in _conversation(lines):
        if (raw := _as_message(raw)).get("type") in ("user", "assistant"):
            try:
                _add(transcript, msgspec.convert(raw, _Entry), replies)
            except ValueError as error:
                transcript.problems.append(Problem(number, str(error)))
    transcript.events = [event for event in transcript.events if not _is_silent(event)]
    return transcript


def _is_uuid(name: str) -> bool:
    return [len(group) for group in name.split("-")] == [8, 4, 4, 4, 12]


def _conversation(lines: list[Line]) -> list[Line]:
    """The newest branch, with the calls and results that ran side by side and so hang off it."""
    linked = [line for line in lines if "uuid" in line.entry]
    # Older versions keep a subagent's entries among the parent's.
    linked = [
        line for line in linked if bool(line.entry.get("isSidechain")) == bool(linked[0].entry.get("isSidechain"))
    ]
    branch = current_branch(linked, "uuid", lambda entry: entry.get("parentUuid") or entry.get("logicalParentUuid"))
    wanted, replies = {line.number for line in branch}, {_reply_id(line.entry) for line in branch} - {""}
    calls: set[str] = set()
    found: dict[str, Line] = {}
    for line in linked:
        blocks = as_objects(as_object(line.entry.get("message")).get("content"))
        answers = any(as_text(block.get("tool_use_id")) in calls for block in blocks)
        if line.number in wanted or _reply_id(line.entry) in replies or answers:
            calls.update(filter(None, (as_text(block.get("id")) for block in blocks)))
            found.setdefault(str(line.entry["uuid"]), line)
    return list(found.values())


def _reply_id(entry: JsonObject) -> str:
    return as_text(as_object(entry.get("message")).get("id"))


def _as_message(entry: JsonObject) -> JsonObject:
    """Of the attachments, these two come from the user: a file that they mentioned, and what they typed mid-turn."""
    attachment = as_object(entry.get("attachment"))
    if attachment.get("type") not in ("file", "queued_command"):
        return entry
    texts = [as_text(piece.get("content")) for piece in as_objects(entry.get("rendered"))]
    if not texts and (prompt := as_text(attachment.get("prompt"))):
        texts = [f"<system-reminder>\n{prompt}\n</system-reminder>"]
    return entry | {"type": "user", "message": {"content": [{"type": "text", "text": text} for text in texts]}}


def _add(transcript: Transcript, entry: _Entry, replies: dict[str, int]) -> None:
    time, blocks, events = entry.timestamp.timestamp(), _blocks(entry.message.content), transcript.events
    if entry.is_compact_summary:
        transcript.compactions.append(Compaction(time, _text(blocks)))
    elif entry.type == "user":
        events += [Event(time, _result(block)) for block in blocks if block.type == "tool_result"]
        turns = [User(block.text, _images([block])) for block in blocks]
        events += [Event(time, turn) for turn in turns if turn.text.strip() or turn.images]
    elif not entry.is_api_error_message:
        place = replies.setdefault(entry.message.id, len(events)) if entry.message.id else len(events)
        if place == len(events):
            events.append(Event(time, Reply(billed=_billed(as_object(entry.message.usage)))))
        asked_at, so_far = events[place]
        assert isinstance(so_far, Reply)
        events[place] = Event(asked_at, _extended(so_far, blocks))
        if entry.message.model not in ("", _SYNTHETIC):
            transcript.model = entry.message.model


def _billed(usage: JsonObject) -> Billed | None:
    return billed_apart(
        usage.get("input_tokens"),
        usage.get("cache_read_input_tokens"),
        usage.get("cache_creation_input_tokens"),
        as_object(usage.get("cache_creation")).get("ephemeral_1h_input_tokens"),
    )


def _extended(reply: Reply, blocks: list[_Block]) -> Reply:
    return replace(
        reply,
        text="\n".join(filter(None, [reply.text, _text(blocks)])),
        calls=(
            *reply.calls,
            *(Call(block.name, block.input, block.id) for block in blocks if block.type == "tool_use"),
        ),
        reasoning="\n".join(filter(None, [reply.reasoning, *(block.thinking for block in blocks)])),
    )


def _is_silent(event: Event) -> bool:
    return isinstance(event.turn, Reply) and not (event.turn.text.strip() or event.turn.calls)


def _result(block: _Block) -> Result:
    content = _blocks(block.content)
    return Result(block.tool_use_id, _text(content), _images(content), bool(block.is_error))


def _blocks(content: str | list[_Block] | JsonObject | None) -> list[_Block]:
    return [_Block("text", content)] if isinstance(content, str) else content if isinstance(content, list) else []


def _text(blocks: list[_Block]) -> str:
    return "\n".join(block.text for block in blocks if block.text)


def _images(blocks: list[_Block]) -> tuple[Image, ...]:
    found = [as_object(block.source) for block in blocks if block.type == "image"]
    return tuple(
        Image(data, as_text(image.get("media_type"))) for image in found if (data := as_text(image.get("data")))
    )
