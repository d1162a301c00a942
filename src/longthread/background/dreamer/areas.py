"""Cutting a repository into the few folders that deserve a note each."""

from collections import Counter
from collections.abc import Iterable
from pathlib import PurePosixPath

from longthread.background.dreamer.default_branch import CommitTree
from longthread.git import git

ROOT = "."
_MOST_AREAS, _LARGE = 24, 40  # folders; files
_NOT_SOURCE = {"node_modules", "vendor", "third_party", "dist", "fixtures", "testdata"}
_NOT_OPENED = {"test", "tests", "docs", "examples"}


def areas_of(paths: Iterable[str]) -> list[str]:
    """The top folders, with large ones opened for as long as there is room."""
    sizes = Counter(folder for path in paths for folder in PurePosixPath(path).parents)
    children: dict[PurePosixPath, list[PurePosixPath]] = {}
    for folder in sorted(sizes, key=lambda folder: (-sizes[folder], folder)):
        if folder.name and folder.name[0] != "." and folder.name not in _NOT_SOURCE and _is_plain(folder.name):
            children.setdefault(folder.parent, []).append(folder)
    areas = children.get(PurePosixPath(ROOT), [])[:_MOST_AREAS]
    for folder in areas:  # it grows meanwhile
        inner = children.get(folder, [])
        if sizes[folder] > _LARGE and folder.name not in _NOT_OPENED and len(areas) + len(inner) <= _MOST_AREAS:
            areas += inner
    # A folder that only holds another says nothing of its own.
    return sorted(str(a) for a in areas if not any(b in areas and sizes[b] == sizes[a] for b in children.get(a, [])))


def folder_hashes(tree: CommitTree) -> dict[str, str]:
    """Git's name for the content of each folder."""
    listing = git(tree.root, "ls-tree", "-r", "-d", "-z", tree.head) or ""
    entries = (entry.split("\t", 1) for entry in listing.split("\0") if entry)
    hashes = {path: facts.split()[2] for facts, path in entries}
    return hashes | {ROOT: git(tree.root, "rev-parse", f"{tree.head}^{{tree}}") or ""}


def changed_files(tree: CommitTree, area: str, old: str, new: str) -> list[str] | None:
    """Between two hashes of an area. None if git no longer has the old one."""
    names = git(tree.root, "diff-tree", "-r", "--name-only", "-z", old, new) if old.isalnum() else None
    return None if names is None else [str(PurePosixPath(area, name)) for name in names.split("\0") if name]


def _is_plain(name: str) -> bool:
    return name.isprintable() and "`" not in name
