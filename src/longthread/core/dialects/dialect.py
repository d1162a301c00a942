"""What the proxy needs to know about an API."""

import re
import secrets
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from longthread.core.dialects.content import without
from longthread.core.folding.tail import Trim
from longthread.core.messages import Message
from longthread.jsontext import JsonObject

AS_ARRAY = "array"  # as the field `stream`: the events come in one JSON array


class Usage(NamedTuple):
    """In tokens. `input` is the whole prompt, cached or not. `written` is None where the API does not say."""

    input: int
    read: int
    written: int | None
    output: int


@dataclass
class Answer:
    items: list[JsonObject] = field(default_factory=list)  # as a client would send them back; none if cut short
    usage: Usage | None = None
    error: JsonObject | None = None  # one that came inside a stream


class Dialect(ABC):
    name: str
    route: re.Pattern[str]
    key: str  # the field that holds the messages
    regroups = False  # whether `regroup` ever changes anything
    setup_fields: tuple[str, ...]  # those that the model reads before the messages
    reply_limit_fields: tuple[str, ...]  # a dot leads into an object
    stateful_fields: tuple[str, ...] = ()  # with one of these the provider holds the history, and we never see it
    # Stream events that can come before the prompt has been accepted. None if no stream opens with a refusal.
    opening_events: tuple[str, ...] = ()

    def read_path(self, path: str) -> JsonObject:
        """The fields `model` and `stream`, if the API has them in the path and its query."""
        return {}

    def regroup(self, items: list[JsonObject]) -> list[JsonObject]:
        """The same history in the one shape that `read` expects, if clients have several."""
        return items

    @abstractmethod
    def read(self, item: JsonObject) -> Message:
        """Never fails: what has an unexpected shape is read as unknown."""

    @abstractmethod
    def trim(self, item: JsonObject, trim: Trim) -> JsonObject: ...

    @abstractmethod
    def with_annotation(self, item: JsonObject, text: str) -> JsonObject:
        """A user-side message with our text at its end."""

    @abstractmethod
    def without_reasoning(self, item: JsonObject) -> JsonObject | None:
        """None if nothing else is in it."""

    @abstractmethod
    def message(self, role: str, texts: Sequence[str]) -> JsonObject: ...

    def join_instructions(self, items: list[JsonObject]) -> list[JsonObject]:
        """System messages that a fold has brought next to each other."""
        return items

    def binds_reasoning(self, model: str) -> bool:
        """Whether a change to earlier messages breaks the signatures of this model's reasoning.

        A wrong "no" costs one refused request, which is retried without the reasoning.
        """
        return "claude" in model and not is_early_claude(model)

    def without_logins(self, tool: JsonObject) -> JsonObject:
        """An entry of `tools`, fit to be stored."""
        return without(tool, "authorization", "headers")

    def spare_cache_mark(self, before: Sequence[bytes], tail: Sequence[bytes], top_level: object) -> JsonObject | None:
        """A cache mark that may be added ahead of the tail, if the API has marks and one is to spare."""
        return None

    @abstractmethod
    def read_answer(self, answer: JsonObject) -> Answer: ...

    @abstractmethod
    def read_stream(self, events: list[JsonObject]) -> Answer: ...

    @abstractmethod
    def own_answer(
        self, text: str, model: str, asked: JsonObject, now: float
    ) -> tuple[JsonObject, list[JsonObject | str]]:
        """A reply of our own to the message `asked`: whole, and as the events of a stream."""

    def error(self, status: int, message: str) -> JsonObject:
        kind = "server_error" if status >= 500 else "invalid_request_error"
        return {"error": {"message": message, "type": kind, "param": None, "code": None}}


def is_early_claude(model: str) -> bool:
    """These models do not bind their reasoning, and want that of the current tool round kept."""
    return bool(re.search(r"claude-(?:3|(?:opus|sonnet|haiku)-4)", model))


def own_id(prefix: str) -> str:
    return f"{prefix}longthread{secrets.token_hex(8)}"
