"""The code that holds for everyone: the tip of the default branch, whatever is checked out or being edited."""

import hashlib
from functools import cached_property
from pathlib import Path

from longthread.git import git
from longthread.knowledge.code.working_tree import WorkingTree

_USUAL_NAMES = ("main", "master", "trunk")
_LARGEST_FILE = 2_000_000  # as in a working tree
_SHA1_LENGTH = 40
_PLAIN_FILES = ("100644", "100755")  # git's modes; the others are links and submodules


class CommitTree(WorkingTree):
    """The files of one commit."""

    def __init__(self, directory: Path, commit: str, branch: str = "") -> None:
        super().__init__(directory)
        self.head, self.branch = commit, branch
        self._texts: dict[str, str | None] = {}

    @cached_property
    def tracked(self) -> frozenset[str]:
        return frozenset(self._blobs)

    def has_folder(self, path: str) -> bool:
        return any(each.startswith(path) for each in self.tracked)

    def files_with(self, text: str) -> list[str]:
        found = self._ask("grep", "-lzIiF", "-e", text, self.head, "--").split("\0")
        return [path.partition(":")[2] for path in found if path]

    def locate(self, name: str) -> str | None:
        return name if name in self.tracked else None

    def read(self, path: str) -> str | None:
        if path not in self._texts:
            self._texts[path] = self._read(path) if path in self._blobs else None
        return self._texts[path]

    def follow(self, path: str, commit: str) -> str | None:
        if path in self.tracked:
            return path
        renamed = self._renames("diff-tree", "-r", commit, self.head).get(path) if commit.isalnum() else None
        return renamed if renamed in self.tracked else None

    def _untracked(self) -> frozenset[str]:
        return frozenset()

    def _read(self, path: str) -> str | None:
        # Where the checkout has the same text, which is nearly everywhere, this saves a process.
        text = super().read(path)
        return text if text is not None and _is_blob(text, self._blobs[path]) else text_at(self.root, self.head, path)

    @cached_property
    def _blobs(self) -> dict[str, str]:
        entries = (entry.split("\t", 1) for entry in self._ask("ls-tree", "-r", "-z", self.head).split("\0") if entry)
        return {path: facts.split()[2] for facts, path in entries if facts.startswith(_PLAIN_FILES)}


def text_at(root: Path, commit: str, path: str) -> str | None:
    """A file's text at a commit, as `WorkingTree.read` would give it."""
    text = git(root, "cat-file", "blob", f"{commit}:{path}", whole=True)
    if text is None or len(text) > _LARGEST_FILE:
        return None
    return text.removeprefix("\ufeff").replace("\r\n", "\n")


def landed_tree(directory: Path) -> CommitTree | None:
    """The default branch's code. None without git, before the first commit, or if the default branch is unclear."""
    if not (name := _default_name(directory)):
        return None
    local, remote = (_tip(directory, f"refs/{place}/{name}") for place in ("heads", "remotes/origin"))
    # The local branch counts while it is ahead. Once it is behind or has diverged, the shared one speaks for everyone.
    if local and (not remote or git(directory, "merge-base", local, remote) == remote):
        return CommitTree(directory, local, name)
    return CommitTree(directory, remote, f"origin/{name}") if remote else None


def _default_name(directory: Path) -> str | None:
    if pointer := git(directory, "symbolic-ref", "--quiet", "refs/remotes/origin/HEAD"):
        name = pointer.removeprefix("refs/remotes/origin/")
        if _tip(directory, pointer):
            return name
    refs = (git(directory, "for-each-ref", "--format=%(refname)", "refs/heads", "refs/remotes/origin") or "").split()
    names = {ref.removeprefix("refs/heads/").removeprefix("refs/remotes/origin/") for ref in refs}
    likely = (git(directory, "config", "--get", "init.defaultBranch"), *_USUAL_NAMES)
    return next((name for name in likely if name in names), names.pop() if len(names) == 1 else None)


def _tip(directory: Path, ref: str) -> str | None:
    return git(directory, "rev-parse", "--verify", "--quiet", f"{ref}^{{commit}}")


def _is_blob(text: str, name: str) -> bool:
    data = text.encode(errors="surrogateescape")
    algorithm = "sha1" if len(name) == _SHA1_LENGTH else "sha256"
    return hashlib.new(algorithm, b"blob %d\0%b" % (len(data), data), usedforsecurity=False).hexdigest() == name
