"""The files of one checkout. Answers are cached, so make a new `WorkingTree` for each piece of work."""

import math
import os
import time
from collections.abc import Iterator
from functools import cached_property
from itertools import islice, takewhile
from pathlib import Path

from longthread.git import digest, find_root, git
from longthread.knowledge.code.symbols import find_symbols

_LARGEST_FILE = 2_000_000  # bytes
_MOST_LOOSE_FILES = 5_000  # a folder without git may be a whole home directory
_NOT_SOURCE = {"node_modules", "__pycache__", "venv", "target", "dist", "build"}
_MOST_RENAMES = 20


class WorkingTree:
    """Paths are from the root, with forward slashes. `patience` bounds the seconds spent searching."""

    def __init__(self, directory: Path, patience: float = math.inf) -> None:
        self.directory = directory.resolve()
        root = find_root(self.directory)
        self.root, self.has_git = root or self.directory, root is not None
        self.gave_up = 0  # how often a search has run out of patience
        self._patience = patience
        self._answers: dict[tuple[str, ...], str] = {}
        self._digests: dict[str, str | None] = {}
        self._symbols: dict[str, dict[str, str]] = {}

    @cached_property
    def head(self) -> str:
        """The current commit. Empty before the first commit, and without git."""
        return (git(self.root, "rev-parse", "--verify", "--quiet", "HEAD") if self.has_git else "") or ""

    @cached_property
    def tracked(self) -> frozenset[str]:
        """The files that git tracks. Without git, those that are neither hidden nor built."""
        if self.has_git:
            return frozenset(filter(None, (git(self.root, "ls-files", "-z") or "").split("\0")))
        return frozenset(islice(self._walk(), _MOST_LOOSE_FILES))

    @property
    def present(self) -> frozenset[str]:
        """The tracked files, and the new ones that git does not ignore."""
        return self.tracked | self._untracked()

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

    def text_at(self, path: str, symbol: str) -> str | None:
        """The text of a definition or, with no symbol, of the whole file."""
        return self.symbols(path).get(symbol) if symbol else self.read(path)

    def committed(self, commit: str, path: str) -> str | None:
        """A file's text at a commit, as `read` would give it."""
        text = self._ask("cat-file", "blob", f"{commit}:{path}", whole=True) if commit.isalnum() else ""
        return text.removeprefix("\ufeff").replace("\r\n", "\n") if 0 < len(text) <= _LARGEST_FILE else None

    def has_folder(self, path: str) -> bool:
        return self._inside(self.root / path) == path.rstrip("/") and (self.root / path).is_dir()

    def files_with(self, text: str) -> list[str]:
        """The present files that have this text, in any case."""
        if self.has_git:
            found = self._ask("grep", "-lzIiF", "--untracked", "-e", text, "--").split("\0")
            # A hidden file that is not tracked, such as .env, is the user's own.
            return sorted(path for path in found if path and ("/." not in f"/{path}" or path in self.tracked))
        paths = takewhile(lambda _: self.has_time(), sorted(self.tracked))
        return [path for path in paths if text.lower() in (self.read(path) or "").lower()]

    def untracked_copy(self, file_digest: str) -> str | None:
        """Where a file went that was moved without telling git."""
        paths = takewhile(lambda _: self.has_time(), sorted(self._untracked() if self.has_git else self.tracked))
        return next((path for path in paths if self.digest(path) == file_digest), None)

    def has_time(self, seconds: float = 0) -> bool:
        """Whether a search may go on. The clock starts with the first search."""
        is_late = time.monotonic() + seconds >= self._deadline
        self.gave_up += is_late
        return not is_late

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

    def _untracked(self) -> frozenset[str]:
        others = self._ask("ls-files", "-z", "--others", "--exclude-standard") if self.has_git else ""
        return frozenset(filter(None, others.split("\0")))

    @cached_property
    def _deadline(self) -> float:
        return time.monotonic() + self._patience

    def _ask(self, *arguments: str, whole: bool = False) -> str:
        if arguments not in self._answers:
            answer = git(self.root, *arguments, timeout=min(self._deadline - time.monotonic(), 60), whole=whole)
            if answer is None and not self.has_time():
                return ""
            self._answers[arguments] = answer or ""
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
