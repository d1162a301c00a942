"""Claude Code's session files: a tree of entries, one for each content block. A subagent has a file of its own."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from itertools import groupby
from pathlib import Path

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
    folder,
)
from longthread.core.exposure import has_hosted_name
from longthread.core.turns import Billed, Call, Image, Reply, Result, User
from longthread.jsontext import JsonObject, as_object, as_objects, as_text

_SYNTHETIC = "<synthetic>"  # the model named in replies that Claude Code wrote itself
_KNOWN_BLOCKS = ("text", "image", "tool_use", "tool_result", "thinking", "redacted_thinking")
_HOSTED_ID = re.compile(r"(?:req|req_vrtx|msg_bdrk)_01[0-9A-Za-z]{22}")  # from Anthropic, Vertex AI or Bedrock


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
    request_id: object = None


def places() -> list[Path]:
    return [folder("CLAUDE_CONFIG_DIR", "~/.claude") / "projects"]


def sources(path: Path) -> list[Source]:
    if not (first := find_entry(path, lambda entry: "parentUuid" in entry and as_text(entry.get("sessionId")))):
        return []
    # The file's name is the surer id: older versions open a resumed session with entries under its former id.
    session = path.stem if _is_uuid(path.stem) else first["sessionId"]
    if first.get("isSidechain"):
        session = f"{first['sessionId']}/{as_text(first.get('agentId')) or path.stem}"
    role = "subagent" if first.get("isSidechain") else "main"
    return [file_source("claude", path, session, as_text(first.get("cwd")), role)]


def read(source: Source) -> Transcript:
    lines, problems = read_lines(source.path)
    transcript, *others = [*map(_read_branch, _branches(lines))] or [_read_branch([])]
    transcript.problems += problems
    for branch in others:
        transcript.add_branch(branch)
    notices = (line for line in lines if _as_message(line.entry).get("type") == "attachment")
    transcript.left_out |= {(LeftOut.AGENT_TEXT, line.number) for line in notices}
    return transcript


def _read_branch(lines: list[Line]) -> Transcript:
    transcript = Transcript(joins_user_turns=True)
    replies: dict[str, int] = {}  # from a message's id to its place among the events
    for number, raw in lines:
        if _is_message(raw):
            try:
                entry = msgspec.convert(_as_message(raw), _Entry)
                _add(transcript, entry, replies)
                transcript.left_out |= {(what, number) for what in _left_out(entry)}
            except ValueError as error:
                transcript.problems.append(Problem(number, str(error)))
    transcript.events = [event for event in transcript.events if not _is_silent(event)]
    return transcript


def _is_uuid(name: str) -> bool:
    return [len(group) for group in name.split("-")] == [8, 4, 4, 4, 12]


def _branches(lines: list[Line]) -> Iterator[list[Line]]:
    """Each with the calls and results that ran side by side and so hang off it. The agent would resume the first."""
    linked = [line for line in lines if "uuid" in line.entry]
    by_reply, by_call = defaultdict[str, list[Line]](list), defaultdict[str, list[Line]](list)
    for line in linked:
        by_reply[_reply_id(line.entry)].append(line)
        for call_id in _ids(line, "tool_use_id"):
            by_call[call_id].append(line)
    by_reply.pop("", None)
    taken: set[str] = set()
    # Older versions keep a subagent's entries among the parent's.
    for _, group in groupby(
        sorted(linked, key=lambda line: _is_sidechain(line) != _is_sidechain(linked[0])), _is_sidechain
    ):
        for shared, own in branches(list(group), "uuid", _parent, _is_reply, _is_message):
            if taken.issuperset(str(entry["uuid"]) for _, entry in own if _is_message(entry)):
                continue
            path = [*shared, *own]
            path += [line for reply in {_reply_id(entry) for _, entry in path} for line in by_reply.get(reply, ())]
            calls, answered = ({each for line in path for each in _ids(line, key)} for key in ("id", "tool_use_id"))
            path += [by_call[call_id][0] for call_id in calls - answered if call_id in by_call]
            found: dict[str, Line] = {}
            for line in sorted(path, key=lambda line: line.number):
                found.setdefault(str(line.entry["uuid"]), line)
            taken.update(found)
            yield list(found.values())


def _parent(entry: JsonObject) -> object:
    return entry.get("parentUuid") or entry.get("logicalParentUuid")


def _is_sidechain(line: Line) -> bool:
    return bool(line.entry.get("isSidechain"))


def _is_message(entry: JsonObject) -> bool:
    return _as_message(entry).get("type") in ("user", "assistant")


def _is_reply(entry: JsonObject) -> bool:
    content = as_object(entry.get("message")).get("content")
    speaks = as_text(content) or any(block.get("text") or block.get("name") for block in as_objects(content))
    return entry.get("type") == "assistant" and bool(speaks) and not entry.get("isApiErrorMessage")


def _ids(line: Line, key: str) -> Iterator[str]:
    blocks = as_objects(as_object(line.entry.get("message")).get("content"))
    return filter(None, (as_text(block.get(key)) for block in blocks))


def _reply_id(entry: JsonObject) -> str:
    return as_text(as_object(entry.get("message")).get("id"))


def _as_message(entry: JsonObject) -> JsonObject:
    """Of the attachments, these two come from the user: a file that they mentioned, and what they typed mid-turn."""
    attachment = as_object(entry.get("attachment"))
    if attachment.get("type") not in ("file", "queued_command"):
        return entry
    rendered = [block for piece in as_objects(entry.get("rendered")) for block in _raw_blocks(piece.get("content"))]
    typed = [
        block | {"text": f"<system-reminder>\n{text}\n</system-reminder>"} if (text := block.get("text")) else block
        for block in _raw_blocks(attachment.get("prompt"))
    ]
    if rendered and not any(block.get("type") == "image" for block in rendered):
        rendered += [block for block in typed if block.get("type") == "image"]
    return entry | {"type": "user", "message": {"content": rendered or typed}} if rendered or typed else entry


def _raw_blocks(content: object) -> list[JsonObject]:
    return [{"type": "text", "text": content}] if isinstance(content, str) else as_objects(content)


def _left_out(entry: _Entry) -> Iterator[LeftOut]:
    blocks = _blocks(entry.message.content)
    blocks = [*blocks, *(inner for block in blocks for inner in _blocks(block.content))]
    if entry.is_api_error_message:
        yield LeftOut.FAILED_REPLY
    if any(block.type not in _KNOWN_BLOCKS for block in blocks):
        yield LeftOut.OTHER_CONTENT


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
        if entry.message.model != _SYNTHETIC:
            has_id = any(map(_HOSTED_ID.fullmatch, (as_text(entry.request_id), entry.message.id)))
            transcript.note_provider(is_hosted=has_id and has_hosted_name(entry.message.model))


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
