"""What a session hands back. These are released: a field may be added, but none renamed or removed."""

from dataclasses import dataclass
from typing import Literal

Kind = Literal["message", "block", "memory", "note", "commit"]


@dataclass(frozen=True, kw_only=True)
class ToolResult:
    """What to tell the model after a call of a `ctx_*` tool."""

    text: str
    is_error: bool
    images: tuple[str, ...]  # data: URLs


@dataclass(frozen=True, kw_only=True)
class Memory:
    """One lasting fact, and how far the working tree still bears it out."""

    id: int
    text: str
    state: Literal["unmapped", "anchored", "independent", "doubtful"]
    files: tuple[str, ...]
    checked: bool = True  # false if it is tied to no code, or that code is out of reach


@dataclass(frozen=True, kw_only=True)
class Hit:
    """One match of a search."""

    kind: Kind
    session: str | None  # its id, as `longthread sessions` lists it
    ref: str  # of a message or block; a memory's or note's id; a commit's hash
    text: str
    score: float
    caveat: str = ""  # says so if a memory is doubtful, or could not be checked
