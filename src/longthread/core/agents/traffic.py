"""The terms in which an agent's file describes its traffic: who says what, and where."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from longthread.core.messages import Call, Result
from longthread.core.text import one_line
from longthread.jsontext import JsonObject, as_object, as_objects, as_text, loads

Voice = Literal[
    "user",  # a message that the user typed
    "decision",  # the user's words elsewhere: an answer to a question tool, the reason for refusing a call
    "unsure",  # the user's or the program's; kept like the user's words, without their authority
    "command",  # the prompt that a slash command expands to
    "question",  # what the model put to the user, to which a decision replies
    "event",  # our own short note of something that the user did, such as interrupting
    "answer",  # the model's text at the end of a turn
    "remark",  # the model's text between tool calls
    "report",  # from a subagent or a background task
    "rules",  # a skill, project rules, the environment
    "notice",  # anything else that the agent's program adds
    "approved-plan",
    "proposed-plan",
]
_PRINT_NOTHING = ("edit", "multiedit", "write", "notebookedit", "exitplanmode", "askuserquestion", "question")


class Said(NamedTuple):
    voice: Voice
    text: str


class Started(NamedTuple):
    """Work that goes on in the background."""

    id: str
    what: str


class Ended(NamedTuple):
    id: str


Event = Said | Started | Ended
TextReader = Callable[[str], Sequence[Event]]
ResultReader = Callable[[Call, Result], Iterator[Event]]


@dataclass(frozen=True)
class Traffic:
    # For text in a user message: a pattern for how it opens, and its voice or a function that reads it.
    texts: Mapping[str, Voice | TextReader] = field(default_factory=dict)
    # By the tool's name, in lower case and without underscores.
    results: Mapping[str, ResultReader] = field(default_factory=dict)
    # For what the agent may put into the result of any tool.
    any_result: Sequence[ResultReader] = ()
    # A pattern for its request for compaction, from the end of any history in it up to the user's own text.
    compaction_focus: str = ""


def between(text: str, opening: str, closing: str) -> str:
    """The text from the first opening to the last closing, so that text inside cannot end it early."""
    return text.partition(opening)[2].rpartition(closing)[0].strip()


def json_object(text: str) -> JsonObject:
    try:
        return as_object(loads(text))
    except (ValueError, RecursionError):
        return {}


def purpose(call: Call) -> str:
    """What a call was for, in its own words."""
    keys = ("command", "cmd", "description", "message", "prompt", "input")
    return next((text for key in keys if (text := as_text(call.args.get(key)))), call.name)


def report(call: Call, result: Result) -> Iterator[Event]:
    if not result.failed:
        yield Said("report", result.text)


def skill(call: Call, result: Result) -> Iterator[Event]:
    if not result.failed:
        yield Said("rules", result.text)


def question(asked: JsonObject) -> Said:
    """A question with its options, since the answer is often only the label of one."""
    lines = [as_text(asked.get("question"))]
    for option in as_objects(asked.get("options")):
        lines.append("- " + ": ".join(filter(None, (as_text(option.get(key)) for key in ("label", "description")))))
    return Said("question", "\n".join(lines))


def unparsed_answers(call: Call, result: Result) -> Iterator[Event]:
    """Read a question tool's result that is in a form we do not know."""
    if not result.failed and not result.text.startswith("The user "):  # such as a refusal, which has its own reader
        yield from map(question, as_objects(call.args.get("questions")) or [call.args])
        yield Said("unsure", result.text)


def quoted_answers(call: Call, result: Result) -> Iterator[Event]:
    """Reads `"question"="answer", ...`. The call's own questions say where each answer starts."""
    text, found, at = result.text.partition("\n\n<system-reminder>")[0], [], 0
    for asked in as_objects(call.args.get("questions")):
        label = f'"{as_text(asked.get("question"))}"='
        if (start := text.find(label, at)) >= 0:
            at = start + len(label)
            found.append((asked, start, at))
    if result.failed or not found:
        yield from unparsed_answers(call, result)
        return
    closing = text.rfind(". You can now continue", at)
    ends = [*(start for _, start, _ in found[1:]), closing if closing >= 0 else len(text)]
    for (asked, _, start), end in zip(found, ends, strict=True):
        answer = text[start:end].rstrip(", .")
        yield question(asked)
        if whole := re.fullmatch(r'"(.*)"', answer, re.DOTALL):
            yield Said("decision", whole[1])
        else:  # the agent has added to it, such as the preview of an option
            yield Said("unsure", answer)


def interruption(text: str) -> list[Event]:
    return [Said("event", "The user interrupted you")]


def refusal(call: Call, result: Result, reason: str) -> Iterator[Event]:
    """That the user refused a call, and their reason if they gave one.

    A file or a server can give the same text as its output. That is ruled out where the agent's own tool failed, or
    is one that passes on no outside text.
    """
    certain = call.name.lower() in _PRINT_NOTHING or (result.failed and not call.name.startswith("mcp"))
    subject = next((text for key in ("file_path", "filePath") if (text := as_text(call.args.get(key)))), purpose(call))
    outcome = "The user refused this call" if certain else "Its result says that the user refused this call"
    yield Said("event", f"{outcome}: {call.name} {one_line(subject.removeprefix(call.name), 200)}".rstrip())
    yield Said("decision" if certain else "unsure", reason)
