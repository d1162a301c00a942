"""Comparing and listing the paths that tool calls name, without the disk. A `*` stands for unknown text."""

import posixpath
import re
from collections import Counter
from collections.abc import Callable, Sequence
from fnmatch import fnmatchcase

from longthread.core.refs import ref_name
from longthread.core.text import count_tokens, defuse

_SAMPLE = 50  # paths
_LONGEST_ROOT, _WORTH_A_LINE = 300, 100  # characters
_DRIVE = re.compile(r"[A-Za-z]:[\\/]")


def locate(path: str, directory: str) -> str:
    """The absolute path, if the directory is known."""
    if path.startswith("*"):
        return path
    if _DRIVE.match(path) or _DRIVE.match(directory):
        path, directory = path.replace("\\", "/"), "" if _DRIVE.match(path) else directory.replace("\\", "/")
    return posixpath.normpath(path if path.startswith("~/") else posixpath.join(directory, path))


def seen_from(folder: str, path: str) -> str:
    """A path that was given after the shell had moved to `folder`."""
    if not folder or path.startswith(("/", "*", "~/")) or _DRIVE.match(path):
        return path
    return "*/" + posixpath.basename(path) if "*" in folder else locate(path, folder)


def at_or_below(pattern: str) -> Callable[[str], bool]:
    """All from the first `*` to the last matches anything."""
    start, star, rest = pattern.partition("*")
    if star:
        end = rest.rpartition("*")[2].rstrip("/.") + "/"
        return lambda path: path.startswith(start) and end in f"/{path}/"
    folder = pattern.rstrip("/") + "/"
    return lambda path: pattern == "." or f"{path}/".startswith(folder)


def may_be_one_file(first: str, second: str) -> bool:
    """Whether one spelling ends with the other, as with `~`, another case, a linked `/tmp` or another start folder."""
    shorter, longer = sorted((_ending(first), _ending(second)), key=len)
    return longer.endswith(shorter)


def matches(path: str, patterns: Sequence[str]) -> bool:
    """A relative pattern may match from any folder on. `**/` may be no folder, and `docs/` is all that it holds."""
    globs = (each + "*" if each.endswith("/") else each for each in patterns)
    forms = (form for each in globs for form in (each, each.replace("**/", "")))
    return any(fnmatchcase(path, each) or fnmatchcase(path, "*/" + each.removeprefix("./")) for each in forms)


def list_paths(refs: dict[str, int], tokens: int, directory: str) -> str:
    """The last that fit, grouped by folder, since long paths mostly repeat each other."""
    inside = directory.rstrip("/") + "/" if directory else ""
    paths = [(path.removeprefix(inside), ref) for path, ref in reversed(refs.items())]
    root = _shared_root([path for path, _ in paths[:_SAMPLE] if path.startswith("/")])
    folders: dict[str, list[str]] = {}
    tokens, listed = tokens - count_tokens(root), 0
    for path, ref in paths:
        folder, name = posixpath.split(path)
        folder, item = f"{folder or '.'}/", f"{name} ({ref_name(ref)})"
        tokens -= count_tokens(item if folder in folders else folder.removeprefix(root) + item) + 1
        if tokens < 0:
            break
        folders.setdefault(folder, []).append(item)
        listed += 1
    below = [folder for folder in folders if root and folder.startswith(root)]
    lines = [f"{folder}: {', '.join(names)}" for folder, names in folders.items() if folder not in below]
    if below:
        lines += [f"in {root}", *(f"  {each.removeprefix(root) or './'}: {', '.join(folders[each])}" for each in below)]
    if unlisted := len(refs) - listed:
        lines.append(f"and at least {unlisted} more")
    return defuse("\n".join(lines))


def _shared_root(paths: Sequence[str]) -> str:
    """The folder whose name it saves the most to write only once, such as a worktree's."""
    folders = {posixpath.dirname(path)[:_LONGEST_ROOT] + "/" for path in paths}
    counts = Counter(folder[: slash.end()] for folder in sorted(folders) for slash in re.finditer("/", folder))
    saved, root = max((((count - 1) * len(root), root) for root, count in counts.items()), default=(0, ""))
    return root if saved > _WORTH_A_LINE else ""


def _ending(path: str) -> str:
    path = posixpath.normpath(path.replace("\\", "/").casefold().removeprefix("@"))
    return "/" + path.rpartition("../")[2].lstrip("~/")
