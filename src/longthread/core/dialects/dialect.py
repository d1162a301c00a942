"""What the proxy needs to know about an API."""

import re
import secrets
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from longthread.core.dialects.content import Attachment, blocks_of, without
from longthread.core.dialects.rounds import Rounds
from longthread.core.folding.tail import Trim
from longthread.core.messages import Message
from longthread.core.turns import Turn
from longthread.jsontext import JsonObject, as_text

AS_ARRAY = "array"  # as the field `stream`: the events come in one JSON array


class Usage(NamedTuple):
    """In tokens. `input` is the whole prompt, cached or not. `written` is None where the API does not say.

    Where the provider made several passes for one answer, these are the figures of the one that read the view.
    """

    input: int
    read: int
    written: int | None
    output: int
    other_passes: tuple["Usage", ...] = ()


class CacheLife(NamedTuple):
    seconds: float
    write_price: float | None = None  # as a multiple of the input price, if this life has its own


@dataclass
class Answer:
    items: list[JsonObject] = field(default_factory=list)  # as a client would send them back; none if cut short
    usage: Usage | None = None
    error: JsonObject | None = None  # one that came inside a stream


class Dialect(ABC):
    name: str
    route: re.Pattern[str]
    # Routes that also take a history, and so get the view, though their answer is no step of the conversation.
    count_route: re.Pattern[str] | None = None
    compact_route: re.Pattern[str] | None = None
    key: str  # the field that holds the messages
    blocks_key = "content"  # the field of a message that holds its blocks
    rounds: type[Rounds]
    takes_text_as_history = False  # whether `key` may hold one text in place of a list
    optional_roles: tuple[bytes, ...] = ()  # names of the system role, if only some models take it inside the history
    regroups = False  # whether `regroup` ever changes anything
    setup_fields: tuple[str, ...]  # those that the model reads before the messages
    prompt_fields: tuple[str, ...] = ()  # those of them that hold the system prompt
    reply_limit_fields: tuple[str, ...]  # a dot leads into an object
    stateful_fields: tuple[str, ...] = ()  # with one of these the provider holds the history, and we never see it
    # Stream events that can come before the prompt has been accepted. None if no stream opens with a refusal.
    opening_events: tuple[str, ...] = ()

    def read_path(self, path: str) -> JsonObject:
        """The fields `model` and `stream`, if the API has them in the path and its query."""
        return {}

    def cache_life(self, fields: Mapping[str, bytes], last_messages: bytes) -> CacheLife | None:
        """The life that the request asks for its cache, if it names one."""
        return None

    def setup_as_cached(self, fields: Mapping[str, bytes]) -> bytes:
        """The envelope's prompt and tools, less whatever the model does not read and the cache does not depend on."""
        return b"".join(fields.get(name, b"") for name in self.setup_fields)

    def without_noise(self, json: bytes) -> bytes:
        """Part of a request, less any text in it that changes with each request and never reaches the model."""
        return json

    def prompt_texts(self, prompt: object) -> list[str]:
        """The texts in one of `prompt_fields`."""
        return [as_text(block.get("text")) for block in blocks_of(prompt)]

    def asks_for_history(self, fields: Mapping[str, bytes], agent: str) -> tuple[int, JsonObject] | None:
        """If the request leaves its history to the provider: an error that makes the client send all of it."""
        return None

    def regroup(self, items: list[JsonObject]) -> list[JsonObject]:
        """The same history in the one shape that `read` expects, if clients have several."""
        return items

    @abstractmethod
    def read(self, item: JsonObject) -> Message:
        """Never fails: what has an unexpected shape is read as unknown."""

    def blocks(self, item: JsonObject) -> list[JsonObject]:
        return blocks_of(item.get(self.blocks_key))

    def with_blocks(self, item: JsonObject, blocks: list[JsonObject]) -> JsonObject:
        return item | {self.blocks_key: blocks}

    def split_up(self, item: JsonObject) -> list[JsonObject]:
        """A message for each of its blocks, which can stand without the others."""
        return [{"role": item.get("role"), self.blocks_key: [block]} for block in self.blocks(item)]

    @abstractmethod
    def attachments(self, item: JsonObject) -> Iterator[Attachment]: ...

    def with_results_quoted(self, item: JsonObject, quotes: Mapping[str, str]) -> JsonObject:
        """A message in which the results of these calls are plain text. The default is for one result a message."""
        return self.message("user", list(quotes.values()))

    @abstractmethod
    def trim(self, item: JsonObject, trim: Trim) -> JsonObject: ...

    @abstractmethod
    def with_annotation(self, item: JsonObject, text: str) -> JsonObject:
        """A user-side message with our text at its end."""

    @abstractmethod
    def without_reasoning(self, item: JsonObject) -> JsonObject | None:
        """The item without its reasoning, or None if nothing else is in it."""

    @abstractmethod
    def message(self, role: str, texts: Sequence[str]) -> JsonObject: ...

    @abstractmethod
    def write(self, turns: Sequence[Turn], *, joins_user_turns: bool) -> list[tuple[int, JsonObject]]:
        """The messages that a client would send, each with the index of its first turn."""

    @abstractmethod
    def offer(self, tools: Sequence[tuple[JsonObject, JsonObject]]) -> list[JsonObject]:
        """Entries for a request's `tools`, from each tool's name and description, and its schema."""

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

    def without_marks(self, item: JsonObject) -> JsonObject:
        return item

    def with_marks(
        self, head: JsonObject, stable: int, fields: Mapping[str, bytes], before: bytes, after: Sequence[bytes]
    ) -> JsonObject:
        """A fold's message, marked so that the provider caches its first `stable` blocks by themselves."""
        return head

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
