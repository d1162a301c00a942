"""The lines of a file that a pipeline printed."""

import re
import sys
from typing import NamedTuple

from longthread.core.actions import Read
from longthread.core.tool_calls.files import runs
from longthread.core.tool_calls.shell_syntax import Command, Script, pipelines_of

_END = sys.maxsize
_NUMBER = r"([1-9]\d{0,8})"
_SED = re.compile(rf"sed -n (?:-e )?{_NUMBER}(?:,(?:{_NUMBER}|(\$)))?p")
_SED_RANGES = re.compile(r"sed -n (?:\d+(?:,\d+)?p;? ?)+")
_HEAD = re.compile(rf"head(?: -(?:n ?)?{_NUMBER})?")
_TAIL = re.compile(rf"tail -n ?\+{_NUMBER}")
_NUMBERING = ("cat -n", "nl -ba", "nl -b a")
_NUMBERED_LINE = re.compile(r" *([1-9]\d{0,8})(?:\t|$)(.*)")


class Window(NamedTuple):
    first: int = 1
    last: int = _END

    def then(self, inner: "Window") -> "Window":
        return Window(self.first + inner.first - 1, min(self.last, self.first + inner.last - 1))


def reads_of(pipeline: list[Command], output: str) -> list[Read]:
    path, stages = _stages(pipeline)
    if not (stages and output.strip()):
        return []
    lines = output.removesuffix("\n").split("\n")
    if stages[0] in _NUMBERING:
        return _numbered(path, lines, stages[1:])
    window = _overall(stages)
    return _bare(path, lines, window, trimmed=not output.endswith("\n")) if window else []


def share_out(pipelines: list[list[Command]], output: str) -> list[str]:
    """What each pipeline printed, or nothing if that cannot be told.

    Several ranges can be told apart only if the output has every line that they ask for.
    """
    if len(pipelines) == 1:
        return [output]
    lines, shares, at = output.removesuffix("\n").split("\n"), [], 0
    for pipeline in pipelines:
        _, stages = _stages(pipeline)
        window = _overall(stages[1:] if stages[0] in _NUMBERING else stages) if stages else None
        if not window:
            return []
        start, at = at, at + max(window.last - window.first + 1, 0)
        shares.append("".join(f"{line}\n" for line in lines[start:at]))
    return shares if at == len(lines) else []


def files_read(command: str) -> list[str]:
    """The files whose lines the command prints, if it prints nothing else."""
    paths = []
    for pipeline in pipelines_of(Script(command).commands):
        path, stages = _stages(pipeline)
        if stages and len(pipeline) == 1 and pipeline[0].name == "cat" and " -" not in stages[0]:
            paths += pipeline[0].arguments[:-1]
        elif not (
            stages and all(each in _NUMBERING or _window(each) or _SED_RANGES.fullmatch(each) for each in stages)
        ):
            return []
        paths.append(path)
    return paths


def _stages(pipeline: list[Command]) -> tuple[str, list[str]]:
    """The file that a pipeline reads, and its commands without that file."""
    source, *filters = pipeline
    if len(source.words) < 2 or not all(map(_is_plain, pipeline)):
        return "", []
    *options, path = source.arguments
    if path.startswith(("-", "/dev/", "/proc/")):
        return "", []
    first = " ".join([source.name, *options]).removesuffix(" --")
    return path, [first, *(" ".join([each.name, *each.arguments]) for each in filters)]


def _overall(stages: list[str]) -> Window | None:
    window = Window()
    for stage in stages:
        if not (inner := _window(stage)):
            return None
        window = window.then(inner)
    return window


def _is_plain(command: Command) -> bool:
    only_errors_move = all(operator in ("2>", "2>&") for operator, _ in command.redirects)
    return only_errors_move and not command.document and all(word.exact for word in command.words)


def _window(stage: str) -> Window | None:
    if match := _SED.fullmatch(stage):
        return Window(int(match[1]), _END if match[3] else max(int(match[1]), int(match[2] or 0)))
    if match := _HEAD.fullmatch(stage):
        return Window(1, int(match[1] or 10))
    if match := _TAIL.fullmatch(stage):
        return Window(int(match[1]))
    return Window() if stage == "cat" else None


def _bare(path: str, lines: list[str], window: Window, trimmed: bool) -> list[Read]:
    """An agent that trims output drops blank lines at both ends, so a short one says little about its place."""
    missing = window.last - window.first + 1 - len(lines)
    if missing <= 0:
        return [] if missing else [Read(path, lines, window.first)]
    if trimmed:
        return [Read(path, lines, window.first, whole=window == Window(), roughly=True)]
    return [Read(path, [*lines, ""], whole=True) if window.first == 1 else Read(path, lines, window.first)]


def _numbered(path: str, rows: list[str], filters: list[str]) -> list[Read]:
    matches = [match for row in rows if (match := _NUMBERED_LINE.fullmatch(row))]
    if len(matches) < len(rows) or not all(_window(each) or _SED_RANGES.fullmatch(each) for each in filters):
        return []
    reads = runs(path, ((int(match[1]), match[2]) for match in matches))
    return reads if filters or len(reads) > 1 else [Read(path, reads[0].lines, whole=True)]
