"""The files of one checkout. Answers are cached, so make a new `WorkingTree` for each piece of work."""

import os
import time
from collections.abc import Iterator
from functools import cached_property
from itertools import islice
from pathlib import Path

from longthread.git import digest, find_root, git
from longthread.knowledge.code.symbols import find_symbols

_LARGEST_FILE = 2_000_000  # bytes
_MOST_LOOSE_FILES = 5_000  # a folder without git may be a whole home directory
_NOT_SOURCE = {"node_modules", "__pycache__", "venv", "target", "dist", "build"}
_MOST_RENAMES = 20


class WorkingTree:
    """Paths are from the root, with forward slashes. `patience` bounds the seconds spent following renames."""

    def __init__(self, directory: Path, patience: float = 60) -> None:
        self.directory = directory.resolve()
        root = find_root(self.directory)
        self.root, self.has_git = root or self.directory, root is not None
        self._patience = patience
        self._answers: dict[tuple[str, ...], str] = {}
        self._digests: dict[str, str | None] = {}
        self._symbols: dict[str, dict[str, str]] = {}

    @cached_property
    def head(self) -> str:
        """Empty before the first commit, and without git."""
        return (git(self.root, "rev-parse", "--verify", "--quiet", "HEAD") if self.has_git else "") or ""

    @cached_property
    def tracked(self) -> frozenset[str]:
        """Without git: the files that are neither hidden nor built."""
        if self.has_git:
            return frozenset(filter(None, (git(self.root, "ls-files", "-z") or "").split("\0")))
        return frozenset(islice(self._walk(), _MOST_LOOSE_FILES))

    def locate(self, name: str) -> str | None:
        """The tracked file that a user means by a path: absolute, from the directory, or from the root."""
        for base in (self.directory, self.root):
            if (path := self._inside(base / name)) in self.tracked:
                return path
        return None

    def read(self, path: str) -> str | None:
        """The text, whatever its BOM and line ends. None if it is missing, huge, or reached through a link."""
        file = self.root / path
        try:
            if self._inside(file) != path or not file.is_file() or file.stat().st_size > _LARGEST_FILE:
                return None
            return file.read_bytes().decode("utf-8-sig", errors="surrogateescape").replace("\r\n", "\n")
        except OSError:
            return None

    def digest(self, path: str) -> str | None:
        if path not in self._digests:
            text = self.read(path)
            self._digests[path] = None if text is None else digest(text)
        return self._digests[path]

    def symbols(self, path: str) -> dict[str, str]:
        """The text of each definition, by its dotted name."""
        if path not in self._symbols:
            self._symbols[path] = find_symbols(path, self.read(path) or "")
        return self._symbols[path]

    def follow(self, path: str, commit: str) -> str | None:
        """Where the file that had this path at the commit is now."""
        if self.digest(path):
            return path
        if not self.has_git:
            return None
        # Step by step, because a file that was renamed and later rewritten no longer resembles its old self.
        step: str | None = path
        for _ in range(_MOST_RENAMES):
            if not step or not (step := self._next_name(step)):
                break
            if self.digest(step):
                return step
        # This checkout may be older than the commit, or on another branch.
        step = self._renames("diff-index", "--cached", commit).get(path) if commit.isalnum() else None
        return step if step and self.digest(step) else None

    def _next_name(self, path: str) -> str | None:
        if staged := self._renames("diff-index", "--cached", "HEAD").get(path):
            return staged
        removal = self._ask("rev-list", "-1", "HEAD", "--", path)
        return self._renames("diff-tree", "-r", f"{removal}^", removal).get(path) if removal else None

    def _renames(self, command: str, *arguments: str) -> dict[str, str]:
        fields = self._ask(command, "-M", "--diff-filter=R", "--name-status", "-z", *arguments, "--").split("\0")
        return dict(zip(fields[1::3], fields[2::3], strict=True))

    def _ask(self, *arguments: str) -> str:
        if arguments not in self._answers:
            start = time.monotonic()
            self._answers[arguments] = git(self.root, *arguments, timeout=self._patience) or ""
            self._patience -= time.monotonic() - start
        return self._answers[arguments]

    def _inside(self, file: Path) -> str | None:
        try:
            return file.resolve().relative_to(self.root).as_posix()
        except (OSError, ValueError, RuntimeError):  # outside, not a possible name, or a loop of links
            return None

    def _walk(self) -> Iterator[str]:
        for folder, folders, files in islice(os.walk(self.root), _MOST_LOOSE_FILES):
            folders[:] = sorted(name for name in folders if not name.startswith(".") and name not in _NOT_SOURCE)
            inside = Path(folder).relative_to(self.root)
            yield from ((inside / name).as_posix() for name in sorted(files) if not name.startswith("."))
