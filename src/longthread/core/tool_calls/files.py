"""The agents' own tools for reading, writing and editing a file."""

import re
from collections.abc import Iterable

from longthread.core.actions import Absent, Action, Change, Doubt, Edit, Read, Write
from longthread.core.messages import Call, Result
from longthread.core.text import encode
from longthread.core.tool_calls.outcome import is_refusal, was_skipped
from longthread.jsontext import JsonObject, as_count, as_objects, as_text

_PATH_KEYS = ("path", "file_path", "filePath", "notebook_path")
_EDIT_KEYS = (("oldText", "newText"), ("old_string", "new_string"), ("oldString", "newString"))
_NEVER_CUT_SILENTLY = 30_000  # bytes
_MOST_LINES = 2_000
_LONGEST_LINE = 2_000  # characters; agents cut a longer one, some without a mark

_NUMBERED_LINE = re.compile(r" *(\d{1,9})(?:\t|→|: ?|\| ?|$)(.*)")
_BEFORE_THE_LINES = re.compile(r"<path>[^\n]*\n<type>file</type>\n<content>\n|<file>\n|<system-reminder>[^\n]*>\n+")
_LONG_REFUSAL = re.compile(r"File not found: |Validation failed for|<tool_use_error>")
_NO_TEXT = re.compile(r"\[Line \d+ is |Read image file \[|\[Old tool result|\[longthread: ")
_LINES = re.compile(r"\blines?\b")
_ALTERED = re.compile(
    r"\A.{0,1000}?(?:user modified your proposed|User modified the `content`)"
    r"|(?:confirmation step|User) modified the `new_string` content|Applied fuzzy match at lines? \d"
    r"|the file had been modified on disk since",
    re.DOTALL,
)
_DONE = re.compile(
    r"\b(?:success\w*|wrote|written|created|updated|edited|applied|saved|replaced|inserted|deleted|moved|ok|done)\b"
    r"|#[0-9A-F]{4}\]",
    re.IGNORECASE,
)
_DENIAL = re.compile(r"\b(?:no|not|nothing|never|cannot|failed|error)\b|n't\b", re.IGNORECASE)
_GONE = re.compile(r"does not exist|(?:file|path)\b[^\n]{0,300} not found|no such file", re.IGNORECASE)
_NO_MATCH = re.compile(r"(?:string|replace) not found|(?:could not|failed to) find|\b0 occurrences", re.IGNORECASE)
_UNTOUCHED = re.compile(
    r"has not been read|must read|found (?:\d+|multiple) (?:occurrences|matches)|no changes|sibling tool call"
    r"|InputValidationError",
    re.IGNORECASE,
)
_EVERYWHERE_KEYS = ("replace_all", "replaceAll", "allow_multiple")


def path_of(args: JsonObject) -> str:
    return next((path for key in _PATH_KEYS if (path := as_text(args.get(key)))), "")


def read_failed(text: str) -> bool:
    """A file too may begin with "error", but a tool's message seldom has a second line."""
    return bool(_LONG_REFUSAL.match(text)) or was_skipped(text) or ("\n" not in text and is_refusal(text))


def after_failed_read(call: Call, result: Result) -> list[Action]:
    path = path_of(call.args)
    return [Doubt(path)] if path and _GONE.search(result.text[:500]) else []


def after_failed_change(call: Call, result: Result) -> list[Action]:
    """A write can fail half way, and an edit can fail because the file is not what we took it for."""
    path, message = path_of(call.args), result.text[:300]
    if path and _NO_MATCH.search(message):
        return [Absent(path, edits[0].old)] if len(edits := _edits(call)) == 1 else []
    return [Doubt(path)] if path and not (was_skipped(message) or _UNTOUCHED.search(message)) else []


def confirms(call: Call, result: Result) -> bool:
    """Whether a write or edit reports success. Most dialects have no error flag, and errors have any wording."""
    message = result.text[:2_000].replace(path_of(call.args) or "\0", "")[:400]
    done = _DONE.search(message)
    return not _DENIAL.search(message, 0, done.start()) if done else not message.strip()


def read(call: Call, result: Result) -> list[Action]:
    path = path_of(call.args)
    if not path or result.media or _NO_TEXT.match(result.text):
        return []
    start, limited = as_count(call.args.get("offset")) or 1, bool(call.args.get("limit"))
    if "path" in call.args:  # the tools that name their argument so give the text bare
        return [*_bare(path, result.text, start, limited)]
    return [*_numbered(path, result.text, limited)]


def runs(path: str, lines: Iterable[tuple[int, str]]) -> list[Read]:
    """One read for each stretch of consecutive line numbers."""
    reads: list[Read] = []
    stretch: list[str] = []
    expected = None
    for number, line in lines:
        if number != expected:
            reads.append(Read(path, stretch := [], number))
        stretch.append(line)
        expected = number + 1
    return reads


def _bare(path: str, text: str, start: int, limited: bool) -> list[Read]:
    body, gap, footer = text.rstrip().rpartition("\n\n[")
    if not (gap and footer.endswith("]") and "\n" not in footer and _LINES.search(footer)):
        return [Read(path, text.split("\n"), start, whole=start == 1 and not limited)]
    lines = enumerate(body.split("\n"), start)
    return runs(path, _uncut(lines) if "truncated" in footer else lines)


def _numbered(path: str, text: str, limited: bool) -> list[Read]:
    opening = _BEFORE_THE_LINES.match(text)
    rows = text[opening.end() if opening else 0 :].split("\n")
    lines: list[tuple[int, str]] = []
    for row in rows:
        if not (match := _NUMBERED_LINE.fullmatch(row)):
            break
        lines.append((int(match[1]), match[2]))
    after = "\n".join(rows[len(lines) :]).lstrip()
    if after.startswith("(End of file"):
        to_the_end = True
    else:
        short = len(lines) < _MOST_LINES and len(encode(text)) <= _NEVER_CUT_SILENTLY
        to_the_end = short and not limited and (not after or after.startswith("<"))
    reads = runs(path, _uncut(lines))
    if to_the_end and reads and reads[0].start == 1 and len(reads[0].lines) == len(lines):
        return [Read(path, reads[0].lines, whole=True)]
    return reads


def _uncut(lines: Iterable[tuple[int, str]]) -> list[tuple[int, str]]:
    return [each for each in lines if len(each[1]) < _LONGEST_LINE]


def write(call: Call, result: Result) -> list[Action]:
    path, content = path_of(call.args), call.args.get("content")
    followed = isinstance(content, str) and not _ALTERED.search(result.text)
    return [Write(path, as_text(content)) if followed else Change(path)] if path else []


def edit(call: Call, result: Result) -> list[Action]:
    path, edits = path_of(call.args), _edits(call)
    if not path:
        return []
    if not edits or _ALTERED.search(result.text):
        return [Change(path)]
    return [each if each.old else Write(path, each.new) for each in edits]  # no old text makes a new file


def _edits(call: Call) -> list[Edit]:
    return [
        Edit(path_of(call.args), as_text(each[old]), as_text(each[new]), any(map(each.get, _EVERYWHERE_KEYS)))
        for each in [call.args, *as_objects(call.args.get("edits"))]
        for old, new in _EDIT_KEYS
        if old in each and new in each
    ]
