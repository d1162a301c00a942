"""What a folder is known by. Each fact is written as a mark, `KIND:VALUE`, which the store ties to one project.

| Kind | Value |
|---|---|
| `origin` | The address of the remote `origin`. It decides wherever there is one. |
| `path` | A working tree, or the repository on this machine from which one was cloned. |
| `commit` | A first commit. It only confirms other marks, since all repositories from one template share it. |
| `born` | When the repository at a path was made. It tells a new clone from the one that was there before. |
| `trace` | Inodes, which a move keeps and a copy does not. |
| `chosen`, `joined` | A repository, or an origin, that the user has put into a project. |
"""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import unquote

from longthread.git import digest, find_root, git
from longthread.store.packing import storable

_ADDRESS = re.compile(r"(?:[a-z+]++://(?:[^/]*@)?([^/:]++)(?::\d++)?/|(?:[^/@]*+@)?([^/:]{2,}+):(?!//))([^?#]+)", re.I)
_LONGEST_ADDRESS = 2_000
_MOST_TRACES = 16
_MOST_CLONES = 4  # of clones, followed back to their origin


@dataclass(frozen=True)
class Identity:
    root: Path
    main: Path  # the main working tree, which all worktrees share
    origin: str = ""  # a mark; that of its source, if it was cloned from a folder
    sources: tuple[Path, ...] = ()  # without an origin: the folders from which it was cloned
    commits: tuple[str, ...] = ()  # its first, and that of its source
    born: int = 0
    traces: tuple[str, ...] = ()
    unreadable: bool = False  # it is a repository, but git is missing or refuses

    @property
    def name(self) -> str:
        return storable(self.main.name)

    @property
    def places(self) -> list[str]:
        return list(dict.fromkeys(map(path_mark, (self.root, self.main))))

    @property
    def lineage(self) -> list[str]:
        """The marks by which another machine can recognise the repository."""
        return [self.origin] if self.origin else [f"commit:{commit}" for commit in self.commits]

    @property
    def birth(self) -> str:
        return f"born:{digest(str(self.main))}:{self.born}"

    @property
    def choices(self) -> list[str]:
        """The marks for the user's choice of project. One survives a move, and the other a restore from backup.

        Neither survives a change of origin.
        """
        return [f"chosen:{mark} {self.origin}" for mark in (self.birth, *(self.traces if self.commits else ()))]

    def marks(self) -> list[str]:
        """The marks that no other repository can have."""
        commits = [f"commit:{commit}:{digest(str(self.main))}" for commit in self.commits]
        return [*self.places, *commits, *self.traces, *([self.birth] if self.born else [])]

    def shared_marks(self) -> list[str]:
        """The marks that its clones have too."""
        return [self.origin] if self.origin else list(map(path_mark, self.sources))

    def holds_any(self, commits: Iterable[str]) -> bool:
        """Whether this repository has any of these commits, even on another branch or from before an amend."""
        return any(
            commit in self.commits or (commit.isalnum() and git(self.root, "cat-file", "-e", commit) is not None)
            for commit in commits
        )

    def is_clone_of(self, other: "Identity") -> bool:
        if self.origin or other.origin:
            return self.origin == other.origin
        return not {self.main, *self.sources}.isdisjoint([other.main, *other.sources])


def path_mark(folder: Path) -> str:
    return storable(f"path:{folder}")


def of_kind(kind: str, marks: Iterable[str]) -> set[str]:
    return {mark for mark in marks if mark.startswith(f"{kind}:")}


def commits_in(marks: Iterable[str]) -> set[str]:
    return {mark.split(":")[1] for mark in of_kind("commit", marks)}


def origin_mark(url: str) -> str | None:
    """None unless it is the address of a remote on a host. Its protocol and credentials are left out."""
    if not (address := _ADDRESS.match(url[:_LONGEST_ADDRESS])):
        return None
    path = address[3].strip("/").removesuffix(".git")
    return storable(f"origin:{address[1] or address[2]}/{path}".lower())


def identify(directory: Path) -> Identity:
    if root := find_root(directory):
        return _repository(root, _MOST_CLONES)
    return Identity(directory, directory, traces=_traces(directory))


def _repository(root: Path, depth: int) -> Identity:
    if (common := git(root, "rev-parse", "--git-common-dir")) is None:
        return Identity(root, root, unreadable=True)
    shared = (root / common).resolve()
    # Along first parents, so that merging in another history changes nothing. A shallow clone gives its oldest.
    first = git(root, "rev-list", "--first-parent", "--max-parents=0", "HEAD", "--")
    born, inode = _birth(shared)
    traces = (f"trace:{digest(f'{born} {inode}')}",) if born else ()
    identity = Identity(
        root,
        shared.parent if shared.name == ".git" else shared,
        commits=(first,) if first else (),
        born=born,
        traces=traces if first else _traces(root),
    )
    url = git(root, "config", "--get", "remote.origin.url") or ""
    if origin := origin_mark(url):
        return replace(identity, origin=origin)
    if not (url and depth and (folder := _local_repository(root, url))):
        return identity
    source = _repository(folder, depth - 1)
    return replace(
        identity,
        origin=source.origin,
        sources=() if source.origin else (source.main, *source.sources),
        commits=tuple(dict.fromkeys(identity.commits + source.commits)),
    )


def _local_repository(root: Path, url: str) -> Path | None:
    folder = Path(os.path.realpath(root / unquote(url.removeprefix("file://"))))
    return folder if find_root(folder) == folder or os.path.isfile(folder / "HEAD") else None  # noqa: PTH113


def _birth(git_folder: Path) -> tuple[int, int]:
    """When the repository was made, from a file that git writes only once. Python cannot read birth times on Linux."""
    with suppress(OSError):
        stat = (git_folder / "description").stat()
        return stat.st_mtime_ns, stat.st_ino
    return 0, 0


def _traces(folder: Path) -> tuple[str, ...]:
    """Marks that survive a move. An inode alone is not enough, since a new folder often reuses a deleted one's."""
    traces = []
    with suppress(OSError):
        home = folder.stat()
        for entry in (folder, *sorted(folder.iterdir())[:_MOST_TRACES]):
            stat, name = entry.lstat(), "" if entry == folder else entry.name
            traces.append("trace:" + digest(f"{home.st_dev} {home.st_ino} {name} {stat.st_ino} {stat.st_mtime_ns}"))
    return tuple(traces)
