"""Gemini CLI's sessions: `PROJECT/chats/session-*.jsonl`, and its subagents' in a folder named after their parent."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import zip_longest
from pathlib import Path

from longthread.agents.gemini.transcript_log import Log, Message, ToolCall, parts_of
from longthread.agents.transcripts.jsonl import file_source, find_entry, read_lines
from longthread.agents.transcripts.transcript import Event, LeftOut, Source, Transcript, billed_in_all, folder
from longthread.core.dialects.gemini.parts import CALL, RESULT, inline_data, text_key
from longthread.core.turns import Call, Image, Reply, Result, Turn, User
from longthread.jsontext import JsonObject, as_object, as_objects, as_text, dumps

_CONTEXT = ("<session_context>", "<hook_context>")  # the CLI drops these when it resumes
_COMMANDS = ("/", "?")


def places() -> list[Path]:
    home = folder("GEMINI_CLI_HOME", "~")
    # The second is for its sandbox on macOS.
    return [chats for root in (".gemini", ".cache/.gemini") for chats in sorted((home / root).glob("tmp/*/chats"))]


def sources(path: Path) -> list[Source]:
    """By the header, or by a reply if the header is damaged. Each resume names the session again."""
    header = find_entry(path, lambda entry: "sessionId" in entry and "projectHash" in entry)
    if not header and not find_entry(path, lambda entry: entry.get("type") == "gemini" and "id" in entry):
        return []
    named = header or find_entry(path, lambda entry: "sessionId" in as_object(entry.get("$set"))).get("$set", {})
    session = as_text(named.get("sessionId")) or path.stem
    if header.get("kind") == "subagent":
        session = f"{path.resolve().parent.name}/{session}"  # as our script labels its requests
    return [file_source("gemini", path, session, _directory(path))]


def read(source: Source) -> Transcript:
    lines, problems = read_lines(source.path)
    log = Log(lines)
    transcript = Transcript(dialect="gemini", compactions=log.compactions, problems=problems + log.problems)
    transcript.events, *transcript.branches = map(_events, [list(log.messages.values()), *filter(None, log.branches)])
    for message in log.messages.values():
        transcript.model = message.model or transcript.model
        if message.type != "gemini" and (message.type != "user" or message.text.lstrip().startswith(_CONTEXT)):
            transcript.left_out.add((LeftOut.AGENT_TEXT, message.id))
        if any(inline_data(part)[1] and not _images([part]) for part in parts_of(message.content)):
            transcript.left_out.add((LeftOut.OTHER_CONTENT, message.id))
    return transcript


def _events(messages: list[Message]) -> list[Event]:
    return [
        Event(message.timestamp.timestamp(), turn)
        for message, following in zip_longest(messages, messages[1:])
        for turn in (_reply if message.type == "gemini" else _said)(message, following)
    ]


def _directory(path: Path) -> str:
    """The file has only a hash of it."""
    for project in path.resolve().parents[1:3]:
        with suppress(OSError):
            return (project / ".project_root").read_text(encoding="utf-8-sig", errors="replace").strip()
    return ""


def _said(message: Message, following: Message | None) -> Iterator[Turn]:
    """A turn for each part, since the proxy tells attached files from the user's words by their parts."""
    is_command = message.text.lstrip().startswith(_COMMANDS) and not (following and following.type == "gemini")
    if message.type != "user" or is_command or message.text.lstrip().startswith(_CONTEXT):
        return
    for part in parts_of(message.content):
        if (text := as_text(part.get("text"))).strip() or _images([part]):
            yield User(text, _images([part]))


def _reply(message: Message, following: Message | None) -> Iterator[Turn]:
    """With its results. They are in the next message, and beside their calls; a crash can leave only the latter."""
    parts = parts_of(message.content)
    calls = message.tool_calls or [
        ToolCall(as_text(use.get("name")), as_text(use.get("id")), as_object(use.get("args")))
        for part in parts
        if (use := as_object(part.get(CALL)))
    ]
    if not (message.text.strip() or calls):
        return
    thoughts = [as_text(part.get("text")) for part in parts if part.get("thought")] or [
        f"{as_text(thought.get('subject'))} {as_text(thought.get('description'))}".strip()
        for thought in message.thoughts
    ]
    billed = billed_in_all(*map(as_object(message.tokens).get, ("input", "cached")))
    made = tuple(Call(call.name, call.args, call.id) for call in calls)
    yield Reply(message.text, made, "\n".join(thoughts), billed=billed)
    sent = parts_of(following.content) if following else []
    for call in calls:
        results = (as_object(part.get(RESULT)) for part in [*sent, *parts_of(call.result)])
        if found := next((result for result in results if result.get("id") == call.id), None):
            yield _result(call.id, found)
        elif isinstance(call.result, str):
            yield Result(call.id, call.result)


def _result(call_id: str, result: JsonObject) -> Result:
    response = as_object(result.get("response"))
    text = dumps(response).decode() if (key := text_key(response)) is None else response[key]
    return Result(call_id, text, _images(as_objects(result.get("parts"))), bool(response.get("error")))


def _images(parts: list[JsonObject]) -> tuple[Image, ...]:
    return tuple(Image(data, kind) for kind, data in map(inline_data, parts) if data and kind.startswith("image/"))
