"""Asking git, without letting it write, fetch or prompt."""

import os
import subprocess
from pathlib import Path

import xxhash

_QUIET = {"GIT_OPTIONAL_LOCKS": "0", "GIT_NO_LAZY_FETCH": "1", "GIT_TERMINAL_PROMPT": "0", "GIT_LITERAL_PATHSPECS": "1"}
# Inside a git hook these point at the hook's repository, whatever the directory.
_REDIRECTIONS = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY")


def git(directory: Path, *arguments: str, timeout: float = 60, whole: bool = False) -> str | None:
    """The output less its last newline unless `whole`, or None if git is missing, fails or takes too long."""
    if timeout <= 0:
        return None
    environment = {name: value for name, value in os.environ.items() if name not in _REDIRECTIONS} | _QUIET
    command = ["git", "-c", "core.fsmonitor=false", *arguments]
    try:
        done = subprocess.run(
            command, cwd=directory, env=environment, input=b"", capture_output=True, check=True, timeout=timeout
        )
    except (OSError, ValueError, subprocess.SubprocessError):
        return None
    return os.fsdecode(done.stdout if whole else done.stdout.removesuffix(b"\n"))


def find_root(directory: Path) -> Path | None:
    """The top of the working tree that holds the directory. It starts no process."""
    return next((folder for folder in (directory, *directory.parents) if _is_root(folder)), None)


def main_worktree(root: Path) -> Path:
    """The working tree to which this one is linked, or else itself. It starts no process."""
    try:
        own = (root / (root / ".git").read_text("utf-8").removeprefix("gitdir:").strip()).resolve()
        # An unpacked archive can hold any `.git` file, so the repository has to point back.
        is_linked = (own / (own / "gitdir").read_text("utf-8").strip()).resolve() == root / ".git"
    except (OSError, ValueError):
        return root
    return own.parents[2] if is_linked and own.parts[-3:-1] == (".git", "worktrees") else root


def is_stray_link(directory: Path, path: Path, timeout: float = 60) -> bool:
    """Whether a path in the checkout around `directory` leads, through a link, to anything but a tracked file of it.

    A clone can hold such a link, aimed at `.env` or at a file elsewhere. Git is asked only if there is a link.
    """
    root = find_root(directory := directory.resolve()) or directory
    named = Path(os.path.normpath(directory / path))
    if not named.is_relative_to(root) or (target := Path(os.path.realpath(named))) == named:
        return False
    return not (target.is_relative_to(root) and git(root, "ls-files", "--", str(target), timeout=timeout))


def _is_root(folder: Path) -> bool:
    # Unlike Path's methods, these take a folder that may not be read for one without git.
    return os.path.isfile(folder / ".git") or os.path.isfile(folder / ".git" / "HEAD")  # noqa: PTH113


def digest(text: str) -> str:
    return xxhash.xxh3_64_hexdigest(text.encode(errors="surrogateescape"))
