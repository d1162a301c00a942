"""One message model for every dialect. It is read from the wire and never written back to it."""

from enum import IntEnum
from typing import Literal, NamedTuple

import xxhash
from msgspec import Struct

from longthread.core.text import count_tokens, encode
from longthread.jsontext import JsonObject, dumps

Role = Literal["user", "assistant", "system"]

_TOKENS_PER_PART = 4
_ENDING = 80  # characters


class Keep(IntEnum):
    """Whether a fold keeps a part as it came. When there are too many, the lower numbers go first into the view."""

    SUMMARY = 0  # the provider's own. It opens the view, because the provider ignores whatever comes before it.
    SETTING = 1  # it changes what later replies can do: the effort, a loaded tool
    TASK = 2  # from another agent
    OTHER = 3
    NEVER = 4  # a tool's traffic, or of no use away from its place


class Text(Struct, frozen=True):
    """What the user, the model or an instruction says."""

    text: str


class Context(Struct, frozen=True):
    """Text that the agent put in a user message: reminders, project rules, a command's output."""

    text: str


class Reasoning(Struct, frozen=True):
    text: str


class Media(Struct, frozen=True):
    kind: str
    digest: str
    size: int
    tokens: int


class Call(Struct, frozen=True):
    id: str
    name: str
    args: JsonObject
    runner: str = ""  # if running code made the call: the id of the call that started that code


class Result(Struct, frozen=True):
    id: str
    text: str
    failed: bool = False
    media: tuple[Media, ...] = ()
    is_sealed: bool = False  # no text may be added to it
    keep: Keep = Keep.NEVER
    loads: tuple[str, ...] = ()  # deferred tools, which the request has to declare


class Unknown(Struct, frozen=True):
    """A block that we do not read, as canonical JSON, with what its dialect can tell about it."""

    text: str
    keep: Keep = Keep.OTHER
    slot: str = ""  # a newer block in the same slot replaces this one
    call_id: str = ""  # if it is a call that the provider runs itself
    answers: str = ""  # if it is the result of one
    loads: tuple[str, ...] = ()
    refers_to: str = ""  # if it only stands for an item that the provider holds


Part = Text | Context | Reasoning | Media | Call | Result | Unknown


class Message(Struct, frozen=True):
    """Tool results count as user-side, whatever role the dialect gives them."""

    role: Role
    parts: tuple[Part, ...]

    @property
    def text(self) -> str:
        """The speaker's own words."""
        return "\n".join(part.text for part in self.parts if isinstance(part, Text))

    @property
    def calls(self) -> list[Call]:
        return [part for part in self.parts if isinstance(part, Call)]

    @property
    def results(self) -> list[Result]:
        return [part for part in self.parts if isinstance(part, Result)]

    @property
    def speaker(self) -> str:
        return "tool" if self.results and not self.text else self.role

    @property
    def only_reasons(self) -> bool:
        return bool(self.parts) and all(isinstance(part, Reasoning) for part in self.parts)

    @property
    def continues(self) -> bool:
        """True for a reply that is only valid after an earlier one, which started a server tool or running code."""
        if self.role != "assistant":
            return False
        needed = {part.runner if isinstance(part, Call) else answered_id(part) for part in self.parts}
        return bool(needed.difference([""], map(asked_id, self.parts)))

    def tokens(self) -> int:
        return sum(map(part_tokens, self.parts))

    def identity(self) -> int:
        """A hash of the content, less reasoning: agents drop that when they resume."""
        parts = self.parts if self.only_reasons else [part for part in self.parts if not isinstance(part, Reasoning)]
        return _hash(self.role, *map(_canonical, parts))

    def gist(self) -> int:
        """A hash of what stays the same when an agent rewrites an old message; 0 if nothing does."""
        if self.role == "system":
            return 0
        marks = list(map(_mark, self.calls)) or ["".join(self.text.split())]
        if self.role == "assistant" and not self.calls:
            # After a change of model, agents put the old model's reasoning ahead of its words, as text.
            last = next((part.text for part in reversed(self.parts) if isinstance(part, Text)), "")
            marks = ["".join(last.split())[-_ENDING:]]
        marks += [result.id for result in self.results]
        # A tool's images come and go with its result, also where the agent sends them under a caption of its own.
        if not self.results and (self.text or not any(isinstance(part, Context) for part in self.parts)):
            marks += [part.digest for part in self.parts if isinstance(part, Media)]
        return _hash(self.role, *filter(None, marks)) if any(marks) else 0


class Entry(NamedTuple):
    """A message of the journal."""

    ref: int
    message: Message


def asked_id(part: Part) -> str:
    """The id of a call, whoever runs it. Empty for any other part."""
    return part.id if isinstance(part, Call) else part.call_id if isinstance(part, Unknown) else ""


def answered_id(part: Part) -> str:
    return part.id if isinstance(part, Result) else part.answers if isinstance(part, Unknown) else ""


def part_tokens(part: Part) -> int:
    if isinstance(part, Media):
        return part.tokens
    if isinstance(part, Call):
        return _TOKENS_PER_PART + count_tokens(part.name + arguments_text(part))
    attached = sum(media.tokens for media in part.media) if isinstance(part, Result) else 0
    return _TOKENS_PER_PART + count_tokens(part.text) + attached


def arguments_text(call: Call) -> str:
    """A call's arguments, with strings as they are and not escaped."""
    return "\n".join(
        f"{name}: {value if isinstance(value, str) else dumps(value).decode()}" for name, value in call.args.items()
    )


def plain_text(message: Message) -> str:
    """Everything in a message, for reading. A lone text or result is given exactly, with no label."""
    match message.parts:
        case (Text(text) | Result(text=text, media=()),):
            return text
    return "\n".join(map(_labelled, message.parts))


def _labelled(part: Part) -> str:
    match part:
        case Call():
            return f"[call {part.id}: {part.name}]\n{arguments_text(part)}"
        case Result():
            return "\n".join([f"[result of {part.id}]", part.text, *map(_labelled, part.media)])
        case Reasoning():
            return f"[reasoning]\n{part.text}\n[end of reasoning]"
        case Media():
            return f"[{part.kind}, {part.size:,} bytes]"
    return part.text


def _mark(call: Call) -> str:
    """An id that only counts the uses of a tool in its reply does not tell two calls apart."""
    return _canonical(call) if call.id.startswith(f"{call.name}#") else call.id + call.name


def _canonical(part: Part) -> str:
    match part:
        case Call():
            # Agents fill in defaults when they send a call back.
            given = {name: value for name, value in part.args.items() if value is not None and value is not False}
            return f"call\0{part.id}\0{part.name}\0{dumps(given, sort=True).decode()}"
        case Result():
            return "\0".join(["result", part.id, part.text, *map(_canonical, part.media)])
        case Media():
            return f"media\0{part.digest}"
    return f"text\0{part.text}"


def _hash(*texts: str) -> int:
    # 63 bits fit a signed column. A hash is only ever compared with those of one session's siblings.
    return xxhash.xxh3_64_intdigest(encode("\1".join(texts))) >> 1 or 1
