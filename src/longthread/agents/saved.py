"""Reading the Markdown in which agents keep their own memories. We never write to their folders."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from longthread.config.files import decode_text
from longthread.redaction import shareable

_LARGEST, _MOST_FILES = 1_000_000, 500  # bytes; files in a folder
_FRONT_MATTER = re.compile(r"---\n(.*?)\n---(?:\n|\Z)", re.DOTALL)
_DESCRIPTION = re.compile(r"^description:(?: *+[>|][-+]?$)?(.*+(?:\n .*+)*+)", re.MULTILINE)
_HEADING = re.compile(r"(#{1,6}) ++(.*)")
_BULLET = re.compile(r"(?:[-*+]|\d{1,3}[.)]) ++")
_POINTER = re.compile(r"\[[^\[\]]*+\]\([\w./ -]+\.md\)")  # a line of an index, which opens with a link


class Entry(NamedTuple):
    file: Path
    text: str
    is_whole_file: bool = False  # then it stays the same memory when its text changes


class Saved(NamedTuple):
    """All that one agent has saved in one place. What is not among the entries has been deleted."""

    place: Path  # a folder or a file
    root: Path | None  # the folder in which the agent has these; None if they are the user's, for every project
    entries: list[Entry]


class Item(NamedTuple):
    heading: str
    text: str


def read_notes(folder: Path) -> list[Entry]:
    """A file with front matter is one memory. In any other, each bullet or paragraph is one."""
    entries = []
    for file in sorted(folder.iterdir())[:_MOST_FILES] if folder.is_dir() else ():
        text = read_markdown(file) if file.suffix == ".md" else ""
        if front := _FRONT_MATTER.match(text):
            found, body = _DESCRIPTION.search(front[1]), text[front.end() :].strip()
            description = " ".join(found[1].split()).strip("\"'").rstrip(".") if found else ""
            whole = body if description in body else f"{description}. {body}"
            entries.append(Entry(file, whole, is_whole_file=True))
        else:
            said = (item for item in items_in(text) if not _POINTER.match(item.text))
            entries += (Entry(file, ": ".join(filter(None, item))) for item in said)
    return entries


def read_markdown(file: Path) -> str:
    """Without secrets and private parts. Empty for a link, which could lead anywhere, and for a huge file."""
    if file.is_symlink() or not file.is_file() or file.stat().st_size > _LARGEST:
        return ""
    return "\n".join(shareable(decode_text(file.read_bytes(), "replace")).splitlines())


def items_in(markdown: str) -> Iterator[Item]:
    """Each bullet or paragraph, with what is nested in it and the heading above it. A title counts as no heading.

    A line that ends in a colon, such as "Never:", stays with its list.
    """
    heading, lines, is_fenced, is_open = "", list[str](), False, False
    for line in [*markdown.splitlines(), None]:
        if line is not None and (is_fenced or line.lstrip().startswith("```")):
            is_fenced ^= line.lstrip().startswith("```")
            lines.append(line)
            continue
        if line is not None and not line.strip():
            is_open = False
            continue
        title, bullet = _HEADING.match(line or ""), _BULLET.match(line or "")
        is_introduced = bool(lines and bullet and lines[0].endswith(":") and not _BULLET.match(lines[0]))
        if lines and (line is None or title or not (line[0].isspace() or is_introduced or (is_open and not bullet))):
            text = "\n".join(lines)
            yield Item(heading, text[start.end() :] if (start := _BULLET.match(text)) else text)
            lines = []
        if title:
            heading = title[2].strip() if len(title[1]) > 1 else ""
        elif line:
            lines.append(line.rstrip())
        is_open = not title
