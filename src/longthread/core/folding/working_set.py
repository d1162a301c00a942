"""The files that the agent is working on, so that it can edit them after their reads are folded."""

import posixpath
from collections.abc import Callable, Iterable, Iterator

from msgspec import Struct

from longthread.core.actions import (
    Absent,
    Change,
    Copy,
    Doubt,
    Edit,
    Enter,
    FileAction,
    Patch,
    Read,
    Splice,
    Substitution,
    Write,
    mark_of,
)
from longthread.core.folding.known_file import UNPLACED, Excerpt, KnownFile
from longthread.core.folding.steps import Step
from longthread.core.refs import ref_name
from longthread.core.text import count_tokens, defuse, one_line

_MOST_FILES = 200
_MOST_CHANGED = 2_000
_FRAME_TOKENS, _LABEL_TOKENS = 20, 10  # of a file, and of an excerpt
_GLIMPSE = 1_000  # tokens
_SMALLEST_EXCERPT = 150  # tokens; a smaller scrap of a larger text helps nobody


class WorkingSet(Struct):
    """Both tables are in the order of the last touch, and keyed by absolute path where that is known."""

    files: dict[str, KnownFile] = {}
    changed: dict[str, int] = {}
    folder: str = ""  # where the agent's shell has moved to, from the session's directory

    def copy(self) -> "WorkingSet":
        return WorkingSet({key: file.copy() for key, file in self.files.items()}, dict(self.changed), self.folder)

    def absorb(self, step: Step, directory: str) -> None:
        for actions in step.actions.values():
            for action in actions:
                if isinstance(action, FileAction):
                    self.apply(action, step.ref, directory)

    def apply(self, action: FileAction, ref: int, directory: str) -> None:
        path = _from(self.folder, action.path)
        key = locate(path, directory)
        if isinstance(action, Enter):
            self.folder = path
            return
        if isinstance(action, Absent):
            if key in self.files and any(action.text in each.text for each in self.files[key].excerpts):
                del self.files[key]
            return
        if isinstance(action, Doubt) or path.startswith("*"):
            self.files = _unaffected(self.files, key, mark_of(action))
            return
        if isinstance(action, Change):
            self.files = _unaffected(self.files, key, action.mark)
        elif isinstance(action, Copy):
            source = self.files.get(locate(_from(self.folder, action.source), directory))
            self.files = _unaffected(self.files, key, "")
            if source:
                self.files[key] = KnownFile(path, source.copy().excerpts, source.whole, source.drifted)
        else:
            file = self.files[key] = self.files.pop(key, KnownFile(path))
            _learn(file, action, ref)
        if not isinstance(action, Read):
            self.changed.pop(key, None)
            self.changed[key] = ref
        for table, most in (self.files, _MOST_FILES), (self.changed, _MOST_CHANGED):
            if len(table) > most:
                del table[next(iter(table))]

    def forget_reads(self, unwanted: Callable[[int], bool]) -> None:
        for key, file in list(self.files.items()):
            kept = [excerpt for excerpt in file.excerpts if not unwanted(excerpt.ref)]
            file.excerpts, file.whole = kept, file.whole and kept == file.excerpts
            if not kept:
                del self.files[key]

    def forget_beyond(self, tokens: int) -> None:
        self.files = dict(reversed(list(_within(reversed(self.files.items()), tokens))))

    def render_files(self, tokens: int, filled: int, later: Iterable[FileAction], directory: str) -> list[str]:
        """The files that fit. `later` is what the tail does: it shows which files matter, and repeats some."""
        files, folder = dict(self.files), self.folder
        for action in later:
            path = _from(folder, action.path)
            key = locate(path, directory)
            if isinstance(action, Enter):
                folder = path
            elif isinstance(action, Write | Change | Doubt | Copy) or (isinstance(action, Read) and action.whole):
                files = _unaffected(files, key, mark_of(action))
            elif key in files:
                files[key] = files.pop(key)
        tokens = _worth_spending(reversed(files.values()), tokens, filled)
        return [_render(file) for _, file in _within(reversed(files.items()), tokens)]

    def render_changed(self, tokens: int, directory: str) -> str:
        """Grouped by folder, since long paths mostly repeat each other."""
        folders: dict[str, list[str]] = {}
        listed = 0
        for path, ref in reversed(self.changed.items()):
            folder, name = posixpath.split(path.removeprefix(directory.rstrip("/") + "/") if directory else path)
            item = f"{name} ({ref_name(ref)})"
            tokens -= count_tokens(item if folder in folders else folder + item) + 1
            if tokens < 0:
                break
            folders.setdefault(folder, []).append(item)
            listed += 1
        lines = [f"{folder or '.'}/: {', '.join(names)}" for folder, names in folders.items()]
        if unlisted := len(self.changed) - listed:
            lines.append(f"and at least {unlisted} more, changed earlier")
        return defuse("\n".join(lines))


def locate(path: str, directory: str) -> str:
    return path if path.startswith("*") else posixpath.normpath(posixpath.join(directory, path))


def _from(folder: str, path: str) -> str:
    if not folder or path.startswith(("/", "*")):
        return path
    return "*/" + posixpath.basename(path) if "*" in folder else locate(path, folder)


def _learn(file: KnownFile, action: Read | Write | Edit | Patch | Substitution | Splice, ref: int) -> None:
    match action:
        case Read():
            file.read(action, ref)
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


def _unaffected(files: dict[str, KnownFile], pattern: str, mark: str) -> dict[str, KnownFile]:
    """What a change at or below a path leaves. All from the first `*` to the last matches anything."""
    start, star, rest = pattern.partition("*")
    end = rest.rpartition("*")[2].rstrip("/.")

    def affected(key: str) -> bool:
        if star:
            return key.startswith(start) and f"{end}/" in f"/{key}/"
        return pattern == "." or f"{key}/".startswith(pattern.rstrip("/") + "/")

    return {
        key: file.without_lines(mark) if affected(key) else file
        for key, file in files.items()
        if mark or not affected(key)
    }


def _worth_spending(files: Iterable[KnownFile], tokens: int, filled: int) -> int:
    """Beyond `filled` tokens, the first file that does not fit gets just a glimpse, unless it is the one in use.

    A large piece of a file that the agent has left costs rent on every request, and is seldom the piece that it needs.
    """
    whole = 0
    for file in files:
        size = _FRAME_TOKENS + count_tokens(file.path)
        size += sum(_LABEL_TOKENS + count_tokens(excerpt.text) for excerpt in file.excerpts)
        if whole + size > tokens:
            return min(max(whole + _GLIMPSE, filled), tokens) if whole else tokens
        whole += size
    return tokens


def _within(files: Iterable[tuple[str, KnownFile]], tokens: int) -> Iterator[tuple[str, KnownFile]]:
    """Files in the given order until the budget is spent, the newest excerpts of each first."""
    for key, file in files:
        tokens -= _FRAME_TOKENS + count_tokens(file.path)
        kept: dict[int, Excerpt] = {}
        for index, excerpt in sorted(enumerate(file.excerpts), key=lambda item: -item[1].ref):
            if count_tokens(excerpt.text) + _LABEL_TOKENS <= tokens:
                kept[index] = excerpt
            elif tokens >= _SMALLEST_EXCERPT and (part := excerpt.around_focus(tokens - _LABEL_TOKENS)):
                kept[index] = part
            else:
                continue
            tokens -= count_tokens(kept[index].text) + _LABEL_TOKENS
        if excerpts := [kept[index] for index in sorted(kept)]:
            yield key, KnownFile(file.path, excerpts, file.whole and excerpts == file.excerpts, file.drifted)
        if tokens < _SMALLEST_EXCERPT:
            return


def _render(file: KnownFile) -> str:
    lines = [f'<longthread-file path="{defuse(one_line(file.path, 500))}">']
    for excerpt in file.excerpts:
        if file.whole:
            where = "the whole file"
        elif excerpt.start == UNPLACED:
            where = "an excerpt"
        else:
            where = f"{'about ' * file.drifted}lines {excerpt.start}-{excerpt.end - 1}"
        lines += [f"[{where}, {ref_name(excerpt.ref)}]", defuse(excerpt.text)]
    return "\n".join([*lines, "</longthread-file>"])
