"""What the folded tool calls have shown: the latest known text of files, and the output of commands."""

import posixpath
from collections.abc import Callable, Iterator
from copy import copy
from typing import TypeVar

from msgspec import Struct
from msgspec.structs import replace

from longthread.core import own_tools
from longthread.core.actions import (
    Absent,
    Change,
    Copy,
    Doubt,
    Edit,
    Enter,
    Failure,
    FileAction,
    Patch,
    Read,
    Run,
    Splice,
    Substitution,
    Write,
    mark_of,
)
from longthread.core.folding.known_file import Excerpt, KnownFile
from longthread.core.folding.outputs import Output, files_named
from longthread.core.folding.paths import at_or_below, list_paths, locate, may_be_one_file, seen_from
from longthread.core.folding.relevance import names_in
from longthread.core.folding.steps import Step
from longthread.core.messages import Call, Reasoning, Result, Text, arguments_text
from longthread.core.text import one_line
from longthread.core.tool_calls.notices import outside_changes, refers_to_earlier_read
from longthread.core.tool_calls.printed import printed

_MOST_FILES = _MOST_OUTPUTS = _MOST_REPLIES = 200
_MOST_FOUND = 500
_MOST_PATHS = _MOST_NAMES = 2_000
_LONGEST_OUTPUT = 100_000  # characters
_LONGEST_CALL = 240  # characters
_TELLING_LINE = 20  # characters; a shorter line may stand anywhere

_Value = TypeVar("_Value")


class WorkingSet(Struct):
    """Each table is in the order of the last touch. Paths are absolute where that is known."""

    files: dict[str, KnownFile] = {}
    changed: dict[str, int] = {}  # the ref of each file's last change
    folder: str = ""  # where the agent's shell has moved to, from the session's directory
    outputs: list[Output] = []
    read: dict[str, int] = {}  # the ref of each file's last read
    found: dict[str, tuple[int, float]] = {}  # files that searches have named: the last ref, and a weight
    stale: dict[str, int] = {}  # files whose text we dropped because it may have changed, and the ref of that text
    named: dict[str, int] = {}  # where the user or the agent last wrote each identifier or file name
    replies: list[int] = []  # the refs at which the latest replies start
    requests: list[int] = []  # and the user's latest messages

    def copy(self) -> "WorkingSet":
        tables = {name: copy(getattr(self, name)) for name in self.__struct_fields__}
        return replace(self, **tables | {"files": {key: file.copy() for key, file in self.files.items()}})

    def absorb(self, step: Step, directory: str) -> None:
        self._note_use(step)
        for result in step.message.results:
            actions = step.actions.get(result.id, [])
            for action in actions:
                if isinstance(action, FileAction):
                    self.apply(action, step.ref, directory, step.calls[result.id].name)
            is_conversation = any(result.text[:200] in said.text for said in step.says("report", "rules"))
            if any(isinstance(action, Run | Failure) for action in actions) and not (
                is_conversation or step.says("question")
            ):
                self._keep_output(step.calls[result.id], result, step.ref, directory)
        for doubt in outside_changes(step.message):
            self.apply(doubt, step.ref, directory)

    def _note_use(self, step: Step) -> None:
        """Keeps track of what the user and the agent are talking about, and of how much time has passed."""
        message = step.message
        if step.opens_reply:
            self.replies = [*self.replies[-_MOST_REPLIES:], step.ref]
        elif step.says("user", "command"):
            self.requests = [*self.requests[-_MOST_REPLIES:], step.ref]
        texts = [part.text for part in message.parts if isinstance(part, Text | Reasoning)]
        if message.role != "system":
            for name in sorted(names_in("\n".join([*texts, *map(arguments_text, message.calls)]))):
                _touch(self.named, name, step.ref, _MOST_NAMES)

    def apply(self, action: FileAction, ref: int, directory: str, tool: str = "") -> None:
        path = seen_from(self.folder, action.path)
        key = locate(path, directory)
        if isinstance(action, Enter):
            self.folder = path
        elif isinstance(action, Absent):
            if key in self.files and any(action.text in each.text for each in self.files[key].excerpts):
                self.doubt(key)
        elif isinstance(action, Doubt) or path.startswith("*"):
            self._drop_other_spellings(key, path)
            self.doubt(key, mark_of(action))
        elif isinstance(action, Read):
            file = self._known(key, path)
            file.read(action, ref)
            file.tool = tool
            _touch(self.read, key, ref, _MOST_PATHS)
        else:
            self._change(key, path, action, ref, directory)
            _touch(self.changed, key, ref, _MOST_PATHS)

    def doubt(self, pattern: str, mark: str = "") -> None:
        """Drops the text of the files at or below a path. With a mark, only the lines that hold it."""
        for key in list(filter(at_or_below(pattern), self.files)):
            if mark:
                self.files[key] = self.files[key].without_lines(mark)
            else:
                self._drop(key)
        self._outdate_outputs(pattern, [mark] if mark else None)

    def _drop(self, key: str) -> None:
        if excerpts := self.files.pop(key).excerpts:
            _touch(self.stale, key, max(excerpt.ref for excerpt in excerpts), _MOST_FILES)

    def forget_reads(self, unwanted: Callable[[int], bool]) -> None:
        self.outputs = [output for output in self.outputs if not unwanted(output.ref)]
        for key, file in list(self.files.items()):
            kept = [excerpt for excerpt in file.excerpts if not unwanted(excerpt.ref)]
            file.excerpts, file.whole = kept, file.whole and kept == file.excerpts
            if not kept:
                del self.files[key]

    def render_changed(self, tokens: int, directory: str) -> str:
        return list_paths(self.changed, tokens, directory)

    def _known(self, key: str, path: str) -> KnownFile:
        self.stale.pop(key, None)
        return _touch(self.files, key, self.files.get(key) or KnownFile(path), _MOST_FILES)

    def _drop_other_spellings(self, key: str, path: str) -> None:
        name = posixpath.basename(key).casefold().removeprefix("@")
        for other, file in list(self.files.items()):
            if other != key and other.casefold().endswith(name) and may_be_one_file(file.path, path):
                self._drop(other)

    def _change(self, key: str, path: str, action: FileAction, ref: int, directory: str) -> None:
        source = (
            self.files.get(locate(seen_from(self.folder, action.source), directory))
            if isinstance(action, Copy)
            else None
        )
        self._drop_other_spellings(key, path)
        if isinstance(action, Change | Copy):
            self.doubt(key, mark_of(action))
            if source:
                self.stale.pop(key, None)
                _touch(self.files, key, replace(source.copy(), path=path), _MOST_FILES)
            return
        file = self._known(key, path)
        self._outdate_outputs(key, _old_lines(action))
        match action:
            case Write():
                file.replace(action.text, ref)
            case Edit():
                file.edit(action, ref)
            case Patch():
                file.patch(action, ref)
            case Substitution():
                file.substitute(action, ref)
            case Splice():
                file.splice(action, ref)

    def _outdate_outputs(self, pattern: str, old_lines: list[str] | None) -> None:
        name = posixpath.basename(pattern.rstrip("/.")).rpartition("*")[2]

        def what_is_left(output: Output) -> Output:
            if not (output.quotes_files and output.mentions(name)):
                return output
            return output.without_file(name) if old_lines is None else output.without_text(old_lines)

        self.outputs = [output for output in map(what_is_left, self.outputs) if output.excerpts]

    def _keep_output(self, call: Call, result: Result, ref: int, directory: str) -> None:
        # Our own tools give old messages, which may hold old versions of files.
        if own_tools.calls_only(call) or refers_to_earlier_read(result):
            return
        what, text, quotes_files, folder, files = printed(call, result)
        kept = text if len(text) <= _LONGEST_OUTPUT else text[: text.rfind("\n", 0, _LONGEST_OUTPUT) + 1]
        if kept.strip():
            what, folder = one_line(what, _LONGEST_CALL), seen_from(self.folder, folder or ".")
            files = [seen_from(self.folder, path) for path in files]
            self._note_found(files_named(kept).most_common(_MOST_FILES), ref, locate(folder, directory))
            output = Output(ref, call.name, what, [Excerpt(1, kept, ref)], kept == text, quotes_files, folder, files)
            self.outputs = [*self.outputs[-_MOST_OUTPUTS:], output]

    def _note_found(self, files: list[tuple[str, int]], ref: int, folder: str) -> None:
        """A file stands out if it has many hits, in a search that names few others."""
        for path, hits in files:
            key = locate(seen_from(folder, path), "")
            weight = self.found.get(key, (0, 0.0))[1] + (hits / len(files)) ** 0.5
            _touch(self.found, key, (ref, round(weight, 3)), _MOST_FOUND)


def _touch(table: dict[str, _Value], key: str, value: _Value, most: int) -> _Value:
    table.pop(key, None)
    table[key] = value
    if len(table) > most:
        del table[next(iter(table))]
    return value


def _old_lines(action: FileAction) -> list[str] | None:
    """The lines by which the changed places can be found in a quotation of the file. None if they are not known."""
    if isinstance(action, Edit):
        pairs = [(action.old.split("\n"), action.new.split("\n"))]
    elif isinstance(action, Patch):
        pairs = [(hunk.old, hunk.new) for hunk in action.hunks]
    else:
        return None
    return [text for old, new in pairs for text in _telling(old, set(new))]


def _telling(old: list[str], new: set[str]) -> Iterator[str]:
    for line in old:
        text = line.strip()
        if len(text) >= _TELLING_LINE or (line not in new and any(map(str.isalnum, text))):
            yield text
