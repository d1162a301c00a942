"""Codex's rollout files: a header, then the items of the Responses API among events for the screen."""

from dataclasses import replace
from datetime import datetime
from pathlib import Path

import msgspec

from longthread.agents.transcripts.jsonl import Line, file_source, find_entry, read_lines
from longthread.agents.transcripts.transcript import (
    Compaction,
    Event,
    LeftOut,
    Problem,
    Source,
    Transcript,
    billed_in_all,
    folder,
    images_at,
)
from longthread.core.dialects.content import read_arguments
from longthread.core.exposure import has_hosted_name
from longthread.core.turns import Call, Reply, Result, User
from longthread.jsontext import JsonObject, as_count, as_object, as_text

_FOLDERS = ("sessions", "archived_sessions")
_UUID_LENGTH = 36
_KNOWN_BLOCKS = ("text", "input_text", "output_text", "reasoning_text", "input_image")


class _Block(msgspec.Struct):
    text: str = ""
    image_url: str = ""
    type: str = "text"


class _Item(msgspec.Struct):
    type: str
    role: str = ""
    content: str | list[_Block] | None = None
    summary: list[_Block] = []
    call_id: str | None = None
    name: str = ""
    namespace: str | None = None
    arguments: str | JsonObject = ""
    input: str | None = None
    action: JsonObject | None = None
    output: str | list[_Block] | None = None


class _Entry(msgspec.Struct):
    timestamp: datetime
    payload: _Item


def places() -> list[Path]:
    return [folder("CODEX_HOME", "~/.codex") / name for name in _FOLDERS]


def sources(path: Path) -> list[Source]:
    """By the header, or by the settings of a turn if the header is damaged."""
    if not (first := find_entry(path, lambda entry: entry.get("type") in ("session_meta", "turn_context"))):
        return []
    payload = as_object(first.get("payload"))
    session = as_text(payload.get("id")) or path.name.partition(".")[0][-_UUID_LENGTH:]
    return [file_source("codex", path, session, as_text(payload.get("cwd")), _role(payload.get("source")))]


def _role(source: object) -> str:
    if source in ("cli", "exec", "vscode"):
        return "main"
    return "subagent" if "subagent" in as_object(source) else "unknown"


def read(source: Source) -> Transcript:
    lines, problems = read_lines(source.path)
    reader = _Reader(Transcript(dialect="responses", problems=problems))
    for number, entry in [*_inherited(source.path, lines, problems, {source.path}), *lines]:
        try:
            reader.add(entry)
        except ValueError as error:
            problems.append(Problem(number, str(error)))
    return reader.transcript


def _inherited(path: Path, lines: list[Line], problems: list[Problem], seen: set[Path]) -> list[Line]:
    """A fork's file holds only what came after the fork, and names the file that holds the rest."""
    base = as_object(as_object(lines[0].entry.get("payload")).get("history_base")) if lines else {}
    if not (thread := as_text(base.get("thread_id"))):
        return []
    home = next((above.parent for above in path.absolute().parents if above.name in _FOLDERS), None)
    near = [file for name in _FOLDERS for file in (home / name).rglob("rollout-*")] if home else path.parent.iterdir()
    parent = next((file for file in near if f"{thread}.jsonl" in file.name and file not in seen), None)
    if not parent:
        problems.append(Problem(lines[0].number, "the session that this one was forked from is gone"))
        return []
    end = as_count(base.get("end_ordinal_exclusive"))
    shared = [line for line in read_lines(parent)[0] if as_count(line.entry.get("ordinal")) < end]
    return [*_inherited(parent, shared, problems, seen | {parent}), *shared]


class _Reader:
    def __init__(self, transcript: Transcript) -> None:
        self.transcript = transcript
        self._reasoning: list[str] = []  # that waits for its reply
        self._turn_starts: list[int] = []

    def add(self, entry: JsonObject) -> None:
        transcript, payload = self.transcript, as_object(entry.get("payload"))
        match entry.get("type"), payload.get("type"):
            case "response_item", _ if not as_object(entry.get("metadata")).get("compaction_output"):
                parsed = msgspec.convert(entry, _Entry)
                self._add_item(parsed.timestamp.timestamp(), parsed.payload)
            case "turn_context", _:
                transcript.model = as_text(payload.get("model")) or transcript.model
                if not has_hosted_name(transcript.model):
                    transcript.note_provider(is_hosted=False)
            case "compacted", _:
                time = msgspec.convert(entry.get("timestamp"), datetime).timestamp()
                transcript.compactions.append(Compaction(time, as_text(payload.get("message"))))
            case "event_msg", "token_count":
                self._add_usage(info := as_object(payload.get("info")))
                if info:  # only a ChatGPT subscription reports how much of it is used
                    transcript.note_provider(is_hosted=bool(as_object(payload.get("rate_limits")).get("primary")))
            case "event_msg", "task_started":
                self._turn_starts.append(len(transcript.events))
            case "event_msg", "thread_rolled_back" if (
                turns := as_count(payload.get("num_turns"))
            ) and self._turn_starts:
                transcript.rewind(self._turn_starts[-turns:][0])
                del self._turn_starts[-turns:]

    def _add_usage(self, info: JsonObject) -> None:
        """It follows its reply and that reply's results, and may be repeated."""
        transcript, usage = self.transcript, as_object(info.get("last_token_usage"))
        transcript.window = as_count(info.get("model_context_window")) or transcript.window
        for at in reversed(range(len(transcript.events))):
            time, turn = transcript.events[at]
            if isinstance(turn, Reply):
                billed = turn.billed or billed_in_all(usage.get("input_tokens"), usage.get("cached_input_tokens"))
                transcript.events[at] = Event(time, replace(turn, billed=billed))
            if not isinstance(turn, Result):
                return

    def _add_item(self, time: float, item: _Item) -> None:
        events, content = self.transcript.events, item.output or item.content or []
        blocks = [_Block(content)] if isinstance(content, str) else content
        text = "\n".join(block.text for block in blocks if block.text)
        images = images_at([block.image_url for block in blocks])
        if item.type == "reasoning":
            self._reasoning += [block.text for block in (*item.summary, *blocks)]
        elif item.call_id and item.type.endswith("_output"):
            events.append(Event(time, Result(item.call_id, text, images)))
        elif item.call_id:
            arguments = read_arguments(item.arguments or item.action) if item.input is None else item.input
            self._add_call(time, Call(item.name or item.type, arguments, item.call_id, item.namespace or ""))
        elif item.role == "assistant" and text.strip():
            events.append(Event(time, Reply(text, reasoning=self._take_reasoning())))
        elif item.role == "user" and (text.strip() or images):
            events.append(Event(time, User(text, images)))
        elif item.type == "agent_message":  # mail between agents must not pass for the user's words
            events.append(Event(time, User(f"<subagent_notification>\n{text}\n</subagent_notification>")))
        elif item.role in ("developer", "system"):
            self._leave_out(LeftOut.AGENT_TEXT)
        elif not item.role:  # such as a web search that the provider ran
            self._leave_out(LeftOut.OTHER_CONTENT)
        if any(block.type not in _KNOWN_BLOCKS for block in blocks):
            self._leave_out(LeftOut.OTHER_CONTENT)

    def _leave_out(self, what: LeftOut) -> None:
        self.transcript.left_out.add((what, len(self.transcript.left_out)))

    def _add_call(self, time: float, call: Call) -> None:
        events = self.transcript.events
        if events and isinstance(reply := events[-1].turn, Reply):
            reasoning = reply.reasoning + self._take_reasoning()
            events[-1] = Event(events[-1].time, replace(reply, calls=(*reply.calls, call), reasoning=reasoning))
        else:
            events.append(Event(time, Reply(calls=(call,), reasoning=self._take_reasoning())))

    def _take_reasoning(self) -> str:
        text, self._reasoning = "\n".join(self._reasoning), []
        return text
