"""Comparing the paths that tool calls name, without a look at the disk. A `*` stands for unknown text."""

import posixpath
import re
from collections.abc import Callable, Sequence
from fnmatch import fnmatchcase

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
    """A relative pattern may match from any folder on."""
    return any(fnmatchcase(path, each) or fnmatchcase(path, "*/" + each.removeprefix("./")) for each in patterns)


def _ending(path: str) -> str:
    path = posixpath.normpath(path.replace("\\", "/").casefold().removeprefix("@"))
    return "/" + path.rpartition("../")[2].lstrip("~/")
