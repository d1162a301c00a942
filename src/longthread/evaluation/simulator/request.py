"""A request as the provider understands it: a flat run of parts, in the order in which the model reads them."""

import base64
import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

import xxhash

from longthread.core.turns import User
from longthread.evaluation.simulator.codec import encode

Json = dict[str, Any]
Kind = Literal["tools", "settings", "text", "image", "document", "call", "result", "reasoning", "other"]


class Refusal(Exception):
    """A request that a real provider would not accept."""

    def __init__(self, message: str, status: int = 400, code: str | None = None) -> None:
        super().__init__(message)
        self.message, self.status, self.code = message, status, code


@dataclass(frozen=True)
class Native(User):
    """Messages or items that only one dialect has. A client sends them as they are, or `text` in another dialect."""

    dialect: str = ""
    items: tuple[Json, ...] = ()


@dataclass(slots=True)
class Part:
    """One block of the prompt."""

    kind: Kind
    role: str
    text: str
    source: Any  # everything that makes this part itself; any change breaks the cache and signatures from here on
    call_id: str = ""
    name: str = ""
    images: int = 0
    mark: str | None = None  # the lifetime that an Anthropic cache mark on this part asks for
    pages: int = 0


@dataclass
class Request:
    dialect: str
    json: Json
    parts: list[Part]
    tools: list[str]  # names of the tools on offer
    path: str = ""
    headers: Mapping[str, str] = field(default_factory=dict)  # names in lower case
    needs_beta: str = ""  # which the `anthropic-beta` header must then name
    dropped_reasoning: int = 0  # invalid blocks that were taken out of `parts`, as the caller preferred to a refusal
    unloaded: list[str] = field(default_factory=list)  # deferred tools that nothing in the history has loaded
    effort: str | None = None  # in force at the end of the history

    @property
    def model(self) -> str:
        return str(self.json["model"])

    @property
    def stream(self) -> bool:
        return bool(self.json.get("stream"))

    @cached_property
    def text(self) -> str:
        """All that the model can read."""
        return "\n".join(part.text for part in self.parts if part.text)

    @property
    def results(self) -> list[Part]:
        return [part for part in self.parts if part.kind == "result"]

    @property
    def last_result(self) -> str | None:
        """The newest tool result, if it came after the model last spoke."""
        for part in reversed(self.parts):
            if part.kind == "result":
                return part.text
            if part.role == "assistant":
                break
        return None

    @property
    def last_user_text(self) -> str:
        return next((part.text for part in reversed(self.parts) if (part.kind, part.role) == ("text", "user")), "")

    @cached_property
    def digests(self) -> list[bytes]:
        return [digest(part.role, part.source) for part in self.parts]


def digest(*values: Any) -> bytes:
    return xxhash.xxh3_128_digest(encode(values, sort_keys=True))


def chain(prefix: bytes, link: bytes) -> bytes:
    return xxhash.xxh3_128_digest(prefix + link)


def as_text(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


def tool_names(tools: Iterable[Json]) -> list[str]:
    """Names in any dialect's tool list, with those inside namespaces."""
    names = []
    for tool in tools:
        if "tools" in tool:
            names += tool_names(tool["tools"])
        else:
            names.append(tool.get("function", tool).get("name") or tool["type"])
    return names


def pdf_pages(data: str) -> int:
    """`data` is base64, or a data URL."""
    return len(re.findall(rb"/Type ?/Page\b", base64.b64decode(data.rpartition(",")[2]))) or 1


def pieces(text: str) -> list[str]:
    """Cut text into a few deltas, so that whoever reads a stream has to join them."""
    size = max(4, len(text) // 5)
    return [text[start : start + size] for start in range(0, len(text), size)]
