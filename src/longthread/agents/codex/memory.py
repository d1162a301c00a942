"""Codex's own memory: one handbook for all projects, in groups that each name their working directory."""

import re
from collections.abc import Iterator
from pathlib import Path

from longthread.agents.saved import Entry, Saved, items_in, read_markdown
from longthread.agents.transcripts.transcript import folder
from longthread.git import find_root

_GROUP = re.compile(r"^# Task Group\b", re.MULTILINE)
_APPLIES_TO = re.compile(r"^applies_to: *+cwd=([^;\n]++)", re.MULTILINE)
_BETWEEN_PATHS = re.compile(r",| and | or ")
_CITATION = re.compile(r" ?\[Task \d++\]")
_LASTING = ("User preferences", "Reusable knowledge", "Failures and how to do differently")


def saved(directory: Path) -> Iterator[Saved]:
    file, root = folder("CODEX_HOME", "~/.codex") / "memories" / "MEMORY.md", find_root(directory) or directory
    groups = (group for group in _GROUP.split(read_markdown(file)) if _applies(group, root))
    items = (item for group in groups for item in items_in(group) if item.heading in _LASTING)
    yield Saved(file, root, [Entry(file, _CITATION.sub("", item.text)) for item in items])


def _applies(group: str, root: Path) -> bool:
    found = _APPLIES_TO.search(group)
    names = {found[1], *_BETWEEN_PATHS.split(found[1])} if found else set()
    paths = (Path(name.strip(" `\"'")) for name in names)
    return any(path == root or (path.is_relative_to(root) and find_root(path) == root) for path in paths)
