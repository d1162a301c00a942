"""Turns in no particular dialect: transcripts are read into these, and requests are written from them.

The proxy reads the requests that it receives into `core.messages` instead.
"""

import json
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any


@dataclass(frozen=True)
class Image:
    data: str  # base64
    media_type: str = "image/png"

    @property
    def url(self) -> str:
        return f"data:{self.media_type};base64,{self.data}"


@dataclass(frozen=True)
class Tool:
    name: str
    description: str = ""
    schema: dict[str, Any] = field(default_factory=lambda: {"type": "object", "properties": {}})


@dataclass(frozen=True)
class Call:
    """A tool call. Free text for `arguments` makes it a custom tool call in Responses. The provider fills in `id`."""

    name: str
    arguments: dict[str, Any] | str = field(default_factory=dict)
    id: str = ""
    namespace: str = ""

    @property
    def input(self) -> dict[str, Any]:
        return {"input": self.arguments} if isinstance(self.arguments, str) else self.arguments

    @cached_property
    def json(self) -> str:
        return json.dumps(self.input, ensure_ascii=False)


@dataclass(frozen=True)
class User:
    text: str
    images: tuple[Image, ...] = ()


@dataclass(frozen=True)
class System:
    """An instruction inside the history."""

    text: str


@dataclass(frozen=True)
class Billed:
    """The input tokens that a real provider counted for one request."""

    tokens: int  # cached or not
    read: int = 0
    written: int = 0
    written_for_an_hour: int = 0


@dataclass(frozen=True)
class Reply:
    """What the model says. The provider signs `reasoning`; a client echoes it only with that `signature`."""

    text: str = ""
    calls: tuple[Call, ...] = ()
    reasoning: str = ""
    signature: str = ""
    billed: Billed | None = field(default=None, compare=False)  # for its request, if a transcript records that


@dataclass(frozen=True)
class Result:
    call_id: str
    text: str
    images: tuple[Image, ...] = ()
    is_error: bool = False


Turn = User | System | Reply | Result
