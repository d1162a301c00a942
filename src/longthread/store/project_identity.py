"""The marks by which a folder can be known again after a move, or as a copy of another. Each is `KIND:VALUE`."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

from longthread.git import digest, find_root, git

_COMMIT = "commit:"
_ADDRESS = re.compile(r"(?:[a-z+]+://(?:[^/]*@)?([^/:]+)(?::\d+)?/|(?:[^/@]*@)?([^/:]{2,}):(?!//))([^?#]+)", re.I)
_MOST_TRACES = 16


@dataclass(frozen=True)
class Identity:
    root: Path
    name: str
    places: tuple[str, ...]  # where it is, and where its main working tree is
    lineage: tuple[str, ...] = ()  # its first commit and its origin, which clones share
    traces: tuple[str, ...] = ()  # for want of a commit: its inodes, which a move keeps and a copy does not
    unreadable: bool = False  # it is a repository, but git is missing or refuses

    def holds_any(self, marks: Iterable[str]) -> bool:
        """Whether one of the marks is a commit of this repository, if only of another branch or before an amend."""
        return any(
            mark in self.lineage or git(self.root, "cat-file", "-e", mark.removeprefix(_COMMIT)) is not None
            for mark in commit_marks(marks)
        )


def commit_marks(marks: Iterable[str]) -> list[str]:
    return [mark for mark in marks if mark.startswith(_COMMIT)]


def origin_mark(url: str) -> str | None:
    """None unless it is the address of a remote on a host."""
    if not (address := _ADDRESS.match(url)):
        return None
    path = address[3].strip("/").removesuffix(".git")
    return f"origin:{address[1] or address[2]}/{path}".lower()


def identify(directory: Path) -> Identity:
    if not (root := find_root(directory)):
        return Identity(directory, directory.name, (f"path:{directory}",), traces=_traces(directory))
    if (common := git(root, "rev-parse", "--git-common-dir")) is None:
        return Identity(root, root.name, (f"path:{root}",), unreadable=True)
    shared = (root / common).resolve()
    main = shared.parent if shared.name == ".git" else shared
    first = _first_commit(root)
    return Identity(
        root,
        main.name,
        places=tuple(dict.fromkeys((f"path:{root}", f"path:{main}"))),
        lineage=tuple(dict.fromkeys(first + _origin(root))),
        traces=() if first else _traces(root),
    )


def _first_commit(root: Path) -> list[str]:
    """Along first parents, so that merging in another history changes nothing. A shallow clone gives its oldest."""
    commit = git(root, "rev-list", "--first-parent", "--max-parents=0", "HEAD", "--")
    return [_COMMIT + commit] if commit else []


def _origin(root: Path) -> list[str]:
    """It is all that ties a shallow clone to the others. Its protocol and credentials are left out."""
    if not (url := git(root, "config", "--get", "remote.origin.url")):
        return []
    if mark := origin_mark(url):
        return [mark]
    source = root / unquote(url.removeprefix("file://"))
    is_repository = find_root(source) == source or os.path.isfile(source / "HEAD")  # noqa: PTH113
    return _first_commit(source) if is_repository else []


def _traces(folder: Path) -> tuple[str, ...]:
    """An inode alone would not do: the next new folder often gets that of a deleted one."""
    traces = []
    with suppress(OSError):
        home = folder.stat()
        for entry in (folder, *sorted(folder.iterdir())[:_MOST_TRACES]):
            stat, name = entry.lstat(), "" if entry == folder else entry.name
            traces.append("trace:" + digest(f"{home.st_dev} {home.st_ino} {name} {stat.st_ino} {stat.st_mtime_ns}"))
    return tuple(traces)
