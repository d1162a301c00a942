"""OpenCode 2's ways of giving a file and a command's output."""

import re

from longthread.core.actions import Action, Read
from longthread.core.messages import Call, Result
from longthread.core.tool_calls import files
from longthread.core.tool_calls.outcome import Outcome

_READ = re.compile(r"Read (?:file|directory) [^\n]*, (?:(?:lines|entries) \d+-\d+|0 lines|0 entries)$", re.MULTILINE)
_LINE = re.compile(r"(\d{1,9}): (.*)")
_CUT_LINE = re.compile(r"\.\.\. \(line truncated to \d+ chars\)$")
_ENDING = re.compile(r"(?:Exited with code (?P<code>\S+)|Killed by \w+|Timed out before completion)\Z")
_CUT = re.compile(r"\[showing (?:0 )?lines[^\n]*; full output saved to ")


def is_read(result: Result) -> bool:
    return bool(_READ.match(result.text))


def read(call: Call, result: Result) -> list[Action]:
    if not result.text.startswith("Read file "):
        return []
    path, (_, *rows) = files.path_of(call.args), result.text.split("\n")
    lines = [(int(row[1]), row[2]) for row in map(_LINE.fullmatch, rows) if row and not _CUT_LINE.search(row[2])]
    reads = files.runs(path, lines)
    if reads and reads[0].start == 1 and len(reads[0].lines) == len(rows):
        return [Read(path, reads[0].lines, whole=True)]
    return [*reads]


def outcome(call: Call, result: Result) -> Outcome:
    ending = _ENDING.search(result.text, max(len(result.text) - 100, 0))
    if ending or result.failed or result.text.startswith('{"error":{"type":'):
        return Outcome(result.text, failed=True, finished=bool(ending and ending["code"]))
    return Outcome(result.text, finished=not (call.args.get("background") or _CUT.search(result.text)))
