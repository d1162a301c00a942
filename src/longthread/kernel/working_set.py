"""The files that the agent is working on, so that it can edit them after their reads are folded."""

import posixpath
from collections.abc import Callable, Iterable, Iterator

from msgspec import Struct

from longthread.kernel.actions import Edit, FileAction, Read, Write
from longthread.kernel.known_file import UNPLACED, Excerpt, KnownFile
from longthread.kernel.refs import ref_name
from longthread.kernel.text import count_tokens, defuse, one_line

_MOST_FILES = 200
_MOST_CHANGED = 2_000
_LABEL_TOKENS = 20
_SMALLEST_EXCERPT = 150  # tokens; a smaller scrap of a larger text helps nobody


class WorkingSet(Struct):
    """Both tables are in the order of the last touch, and keyed by absolute path where that is known."""

    files: dict[str, KnownFile] = {}
    changed: dict[str, int] = {}

    def apply(self, action: FileAction, ref: int, directory: str) -> None:
        key = locate(action.path, directory)
        file = self.files[key] = self.files.pop(key, KnownFile(action.path))
        match action:
            case Read():
                file.read(action, ref)
            case Write():
                file.replace(action.text, ref)
            case Edit():
                file.edit(action, ref)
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

    def render_files(self, tokens: int, later: Iterable[FileAction], directory: str) -> list[str]:
        """The files that fit. `later` is what the tail does: it shows which files matter, and repeats some."""
        files = dict(self.files)
        for action in later:
            key = locate(action.path, directory)
            file = files.pop(key, None)
            if file and not (isinstance(action, Write) or (isinstance(action, Read) and action.whole)):
                files[key] = file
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
    return posixpath.normpath(posixpath.join(directory, path))


def _within(files: Iterable[tuple[str, KnownFile]], tokens: int) -> Iterator[tuple[str, KnownFile]]:
    """Files in the given order until the budget is spent, the newest excerpts of each first."""
    for key, file in files:
        tokens -= _LABEL_TOKENS + count_tokens(file.path)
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
            where = f"an excerpt, {'about ' * file.drifted}lines {excerpt.start}-{excerpt.end - 1}"
        lines += [f"[longthread: {where}, last seen in {ref_name(excerpt.ref)}]", defuse(excerpt.text)]
    return "\n".join([*lines, "</longthread-file>"])
