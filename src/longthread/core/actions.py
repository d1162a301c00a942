"""What a tool call did, in terms that hold for every agent."""

import re

from msgspec import Struct


class Read(Struct, frozen=True):
    path: str
    lines: list[str]
    start: int = 1
    whole: bool = False
    roughly: bool = False  # blank lines may be missing at either end, so line numbers may be off


class Write(Struct, frozen=True):
    path: str
    text: str


class Edit(Struct, frozen=True):
    path: str
    old: str
    new: str
    everywhere: bool = False


class Hunk(Struct):
    """Lines that replace the first `old` lines below the hunk before, and below each line of `after` in turn."""

    after: list[str] = []
    old: list[str] = []
    new: list[str] = []
    at_end: bool = False


class Patch(Struct, frozen=True):
    path: str
    hunks: list[Hunk]


class Substitution(Struct, frozen=True):
    """Each match of a regular expression gave way to `new`. No match or new text holds a line break."""

    path: str
    pattern: str
    new: str


class Splice(Struct, frozen=True):
    """From line `start` on, `count` lines gave way to these."""

    path: str
    start: int
    count: int
    lines: list[str]


class Change(Struct, frozen=True):
    """A file or folder was changed, moved or removed, and its new text is not known."""

    path: str
    mark: str = ""  # if given, only lines that hold this text were changed


class Doubt(Struct, frozen=True):
    """Files may have changed. In the path, `*` stands for any text."""

    path: str
    mark: str = ""


class Absent(Struct, frozen=True):
    """An edit failed because the file does not hold this text."""

    path: str
    text: str


class Copy(Struct, frozen=True):
    """A file took the text of another. A move is this and a change of the source."""

    path: str
    source: str


class Enter(Struct, frozen=True):
    """Later paths are relative to this folder. A `*` in it says that it is not known."""

    path: str


class Plan(Struct, frozen=True):
    text: str


class Task(Struct, frozen=True):
    """One item of the plan is added or changed. An empty field stays as it was."""

    number: str
    subject: str
    status: str

    def applied_to(self, plan: str) -> str:
        lines = plan.split("\n") if plan else []
        label = f"#{self.number} "
        at = next((at for at, line in enumerate(lines) if line.startswith(label)), len(lines))
        before = re.match(r"\S+ \[(\w*)\] (.*)", "".join(lines[at : at + 1]))
        status, subject = before.groups() if before else ("", "")
        line = f"{label}[{self.status or status}] {' '.join(self.subject.split()) or subject}"
        lines[at : at + 1] = [] if self.status == "deleted" else [line]
        return "\n".join(lines)


class Run(Struct, frozen=True):
    """A command, or a call of any other tool."""

    what: str


class Failure(Struct, frozen=True):
    what: str
    why: str


FileAction = Read | Write | Edit | Patch | Substitution | Splice | Change | Doubt | Absent | Copy | Enter
Action = FileAction | Plan | Task | Run | Failure


def mark_of(action: FileAction) -> str:
    return action.mark if isinstance(action, Change | Doubt) else ""
