"""Gemini CLI's own memory: a private folder for each project, and one section of the user's GEMINI.md."""

from collections.abc import Iterator
from pathlib import Path

from longthread.agents.saved import Entry, Saved, items_in, read_markdown, read_notes
from longthread.agents.transcripts.transcript import folder
from longthread.git import find_root

_SECTION = "Gemini Added Memories"  # the rest of that file is the user's instructions to Gemini CLI


def saved(directory: Path) -> Iterator[Saved]:
    home = folder("GEMINI_CLI_HOME", "~") / ".gemini"
    root = find_root(directory) or directory
    for marker in sorted(home.glob("tmp/*/.project_root")):
        project = Path(marker.read_text(encoding="utf-8-sig", errors="replace").strip())
        if project == root or (project.is_relative_to(root) and find_root(project) == root):
            yield Saved(place := marker.with_name("memory"), root, read_notes(place))
    items = items_in(read_markdown(file := home / "GEMINI.md"))
    yield Saved(file, None, [Entry(file, item.text) for item in items if item.heading == _SECTION])
