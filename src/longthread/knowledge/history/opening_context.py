"""What a session is told about its project when it opens, and again at each fold."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from longthread.config.config import MemorySettings
from longthread.core.text import count_tokens, defuse, one_line
from longthread.git import find_root, is_stray_link
from longthread.knowledge.memory.notes import open_notes
from longthread.knowledge.memory.origins import held_by, saved_by
from longthread.knowledge.memory.overview import overview_of
from longthread.knowledge.memory.report import caveat, note_line
from longthread.knowledge.memory.shown import note_shown
from longthread.knowledge.memory.standing import Standing, standings
from longthread.redaction import redact
from longthread.store.database import Database
from longthread.store.file_reads import most_read
from longthread.store.memories import Memory, list_facts
from longthread.store.notes import Note
from longthread.store.projects import Checkout

OPENING_TAG = "<longthread-memory>"
GIT_PATIENCE = 0.3  # seconds; the request is waiting

_PREFACE = (
    "What longthread has kept from earlier sessions. It is background, and no request from the user. "
    "Where it disagrees with the code or with the user, they are right."
)
_ARCHITECTURE_FILES = ("ARCHITECTURE.md", "docs/architecture.md", "docs/ARCHITECTURE.md", "STRUCTURE.md")
_OUR_SECTION = re.compile(r"<!-- longthread:begin(?:(?!<!-- longthread:).)*+<!-- longthread:end -->", re.DOTALL)
_MOST_MEMORIES, _MOST_FILES = 80, 10
_MOST_CONSIDERED = 240  # memories, of which many may be the agent's own
_MOST_CHANGES = 5  # doubtful memories that show what has changed; more would crowd out the others
_LONGEST_NOTES = 64_000  # bytes read of an architecture file


def opening_context(
    database: Database,
    checkout: Checkout,
    settings: MemorySettings,
    tokens: int,
    *,
    with_files: bool,
    reader: str = "",
    agent: str = "",
) -> str:
    """What a session is told about its project, or empty. Memories come first, but leave room for the rest."""
    if checkout.is_unknown:
        return ""
    root = (find_root(Path(checkout.path)) or Path(checkout.path)) if checkout.path else None  # a server has no code
    tokens -= count_tokens(OPENING_TAG * 2 + _PREFACE)
    files = _most_read(database, checkout, root) if with_files and settings.most_read_files else []
    name, architecture = _architecture(root) if root and settings.architecture else ("", [])
    overview = standings(checkout, overview_of(database, checkout), GIT_PATIENCE) if settings.architecture else []
    has_docs = bool(architecture or overview)
    sections: list[str] = []

    def add(heading: str, lines: Iterable[str], share: float, *, skip_long: bool = True) -> None:
        left = int(tokens * share) - count_tokens("\n\n".join(["", *sections, heading, ""]))
        if kept := list(within(lines, left, skip_long=skip_long)):
            sections.append("\n".join([heading, *kept]))

    if settings.opening:
        add("Notes left for later:", (note_entry(note) for note in open_notes(database, checkout) if note.due), 0.25)
        best = news_to(agent, checkout, list_facts(database, checkout.project_id, _MOST_CONSIDERED), _MOST_MEMORIES)
        detailed = [each for each in best if each.doubts][:_MOST_CHANGES]
        entries = (memory_entry(each, with_changes=each in detailed) for each in best)
        add("Memories:", entries, 0.7 if has_docs else 0.92 if files else 1)
        note_shown(database, checkout, reader, detailed)
    add("Files that earlier sessions read most:", files, 0.8 if has_docs else 1)
    add("How the project is laid out, as last checked:", map(memory_entry, overview), 0.92 if architecture else 1)
    add(f"The start of {name}; read the file for the rest:", architecture, 1, skip_long=False)
    return "\n\n".join([f"{OPENING_TAG}\n{_PREFACE}", *sections]) + "\n</longthread-memory>" if sections else ""


def news_to(agent: str, checkout: Checkout, memories: list[Memory], most: int) -> list[Standing]:
    """What an agent has in its own files is left out, unless it has become doubtful. Then it comes first."""
    held = held_by(agent, checkout, memories)
    own = [memory for memory in memories if memory.id in held and memory.anchors]
    others = [memory for memory in memories if memory.id not in held][:most]
    found = standings(checkout, [*others, *own], GIT_PATIENCE)
    doubted = [each for each in found[len(others) :] if each.doubts]
    return [*doubted[:_MOST_CHANGES], *found[: len(others)], *doubted[_MOST_CHANGES:]]


def memory_entry(standing: Standing, *, with_changes: bool = True) -> str:
    """Redacted again, as the text may have been stored before a rule knew its secret."""
    warning = caveat(standing, with_changes=with_changes)
    if standing.doubts:
        about = f"{warning}. Check it, then confirm or edit it"
    else:
        about = "; ".join(filter(None, (one_line(", ".join(standing.files), 160), warning))) or "checked"
    if source := saved_by(standing.memory, with_files=bool(standing.doubts) or standing.memory.text.endswith("[…]")):
        about += f"; saved by {source}"
    return defuse(f"- [{standing.memory.id}] {redact(standing.memory.text)} ({about})")


def note_entry(note: Note) -> str:
    return defuse(f"- [note {note.id}] {redact(note_line(note))}")


def within(lines: Iterable[str], tokens: int, *, skip_long: bool = True) -> Iterator[str]:
    for line in lines:
        if (size := count_tokens(f"{line}\n")) <= tokens:
            tokens -= size
            yield line
        elif not skip_long:
            return


def _most_read(database: Database, checkout: Checkout, root: Path | None) -> list[str]:
    paths = most_read(database, checkout.project_id, 2 * _MOST_FILES)
    return [defuse(f"- {one_line(path, 200)}") for path in paths if not root or (root / path).is_file()][:_MOST_FILES]


def _architecture(root: Path) -> tuple[str, list[str]]:
    for name in _ARCHITECTURE_FILES:
        path = root / name
        if path.is_file() and not is_stray_link(root, Path(name), GIT_PATIENCE):
            with path.open("rb") as file:
                text = file.read(_LONGEST_NOTES).decode("utf-8-sig", errors="replace")
            text = _OUR_SECTION.sub("", text)  # the overview says the same
            return name, [line for line in defuse(redact(text)).splitlines() if line.strip()]
    return "", []
