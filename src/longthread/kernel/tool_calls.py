"""Reading a tool call and its result as actions. Tools are known by their names and arguments."""

import re
from collections.abc import Callable

from longthread.jsontext import JsonObject, as_count, as_objects, as_text
from longthread.kernel.actions import Action, Edit, Failure, Plan, Read, Run, Write
from longthread.kernel.messages import Call, Result, arguments_text

_PATH_KEYS = ("path", "file_path", "filePath")
_EDIT_KEYS = (("oldText", "newText"), ("old_string", "new_string"), ("oldString", "newString"))
_NEVER_CUT_SILENTLY = 30_000  # characters

_NUMBERED_LINE = re.compile(r"^ *(\d{1,9})(?:\t|→|: ?|\| ?)(.*)$", re.MULTILINE)
_MORE_LINES = re.compile(r"\n\n\[[^\n]*\blines?\b[^\n]*\]\s*\Z")
_BAD_EXIT = re.compile(r"^(?:Exit code:?|(?:Command|Process) exited with code) -?[1-9]\d*\s*$", re.MULTILINE)
_REFUSAL = re.compile(
    r"\s*(?:<tool_use_error>|(?:error|failed|cannot|could not|unable to|no changes|enoent|eisdir|eacces"
    r"|(?:file|path|\w+string) not found|found (?:\d+|multiple) (?:occurrences|matches)|offset \d+ is"
    r"|permission denied|validation failed|operation aborted|the user (?:rejected|doesn't))\b)",
    re.IGNORECASE,
)


def understand(call: Call, result: Result) -> list[Action]:
    reader = _READERS.get(call.name.lower().replace("_", ""))
    if _failed(result):
        return [Failure(_describe(call), _cause(result.text))]
    return (reader(call, result) if reader else []) or [Run(_describe(call))]


def _failed(result: Result) -> bool:
    """Only one dialect has a flag for it, so the wording counts too."""
    text = result.text
    return result.failed or bool(_BAD_EXIT.search(f"{text[:200]}\n{text[-200:]}") or _REFUSAL.match(text[:200]))


def _cause(text: str) -> str:
    lines = [line for line in text[:20_000].splitlines() if line.strip()]
    telling = (line for line in lines if re.search(r"\b(?:\w*error|failed|fatal)\b", line, re.IGNORECASE))
    return next(telling, lines[0] if lines else "no output")


def _describe(call: Call) -> str:
    command = as_text(call.args.get("command") or call.args.get("cmd"))
    return command or f"{call.name} {_path(call.args) or arguments_text(call)}"


def _path(args: JsonObject) -> str:
    return next((path for key in _PATH_KEYS if (path := as_text(args.get(key)))), "")


def _read(call: Call, result: Result) -> list[Action]:
    path = _path(call.args)
    if not path or result.media:
        return []
    partial = bool(call.args.get("limit") or as_count(call.args.get("offset")) > 1)
    if "path" in call.args:  # the tools that name their argument so give the text bare
        text, footers = _MORE_LINES.subn("", result.text)
        start = as_count(call.args.get("offset")) or 1
        return [Read(path, text.split("\n"), start, whole=not (partial or footers))]
    numbered = _NUMBERED_LINE.findall(result.text)
    if not numbered:
        return []
    start = int(numbered[0][0])
    lines = [line for index, (number, line) in enumerate(numbered) if int(number) == start + index]
    cut = "Use offset=" in result.text[-300:] or len(result.text) > _NEVER_CUT_SILENTLY
    return [Read(path, lines, start, whole=start == 1 and not (partial or cut))]


def _write(call: Call, result: Result) -> list[Action]:
    path, content = _path(call.args), call.args.get("content")
    return [Write(path, content)] if path and isinstance(content, str) else []


def _edit(call: Call, result: Result) -> list[Action]:
    path = _path(call.args)
    return [
        Edit(path, as_text(edit[old]), as_text(edit[new]), bool(edit.get("replace_all") or edit.get("replaceAll")))
        for edit in [call.args, *as_objects(call.args.get("edits"))]
        for old, new in _EDIT_KEYS
        if path and old in edit and new in edit
    ]


def _plan(call: Call, result: Result) -> list[Action]:
    return [Plan(arguments_text(call))] if call.args else []


_READERS: dict[str, Callable[[Call, Result], list[Action]]] = {
    "read": _read,
    "readfile": _read,
    "write": _write,
    "writefile": _write,
    "edit": _edit,
    "editfile": _edit,
    "multiedit": _edit,
    "todowrite": _plan,
    "updateplan": _plan,
    "exitplanmode": _plan,
}
