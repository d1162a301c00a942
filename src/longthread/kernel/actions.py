"""What a tool call did, in terms that hold for every agent."""

from msgspec import Struct


class Read(Struct, frozen=True):
    path: str
    lines: list[str]
    start: int = 1
    whole: bool = False


class Write(Struct, frozen=True):
    path: str
    text: str


class Edit(Struct, frozen=True):
    path: str
    old: str
    new: str
    everywhere: bool = False


class Plan(Struct, frozen=True):
    text: str


class Run(Struct, frozen=True):
    """A command, or a call of any other tool."""

    what: str


class Failure(Struct, frozen=True):
    what: str
    why: str


FileAction = Read | Write | Edit
Action = FileAction | Plan | Run | Failure
