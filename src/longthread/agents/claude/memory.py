"""Claude Code's own memory: a folder for each repository, which its worktrees share."""

import re
from collections.abc import Iterator
from pathlib import Path

from longthread.agents.config_files import read_json
from longthread.agents.saved import Saved, read_notes
from longthread.agents.transcripts.transcript import folder
from longthread.git import find_root, main_worktree


def saved(directory: Path) -> Iterator[Saved]:
    home = folder("CLAUDE_CONFIG_DIR", "~/.claude")
    root = main_worktree(top) if (top := find_root(directory)) else directory
    # Only from the user's own settings. Those in a repository could name any folder.
    moved = read_json(home / "settings.json").get("autoMemoryDirectory")
    if isinstance(moved, str) and (moved.startswith("~/") or Path(moved).is_absolute()):
        place = Path(moved).expanduser()
    else:
        place = home / "projects" / re.sub(r"[^a-zA-Z0-9]", "-", str(root)) / "memory"
    yield Saved(place, root, read_notes(place))
