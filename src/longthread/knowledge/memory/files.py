"""Memories as files: Markdown to review and commit, JSON lines for programs, and plain lines."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from longthread.config.files import decode_text
from longthread.errors import UserError
from longthread.knowledge.memory.changes import check_labels
from longthread.knowledge.memory.draft import Draft
from longthread.knowledge.memory.wording import clean, without_injected
from longthread.redaction import redact
from longthread.store.database import Database
from longthread.store.memories import Anchor, Memory, list_memories
from longthread.store.projects import Checkout

HEADINGS = {
    "rules": "Project rules",
    "architecture": "Architecture",
    "constraints": "Constraints",
    "config": "Config values",
    "naming": "Naming",
    "overview": "Overview",
    "primers": "Primers",
}
_CATEGORIES = {name.lower(): category for category, heading in HEADINGS.items() for name in (category, heading)}

_TITLE = "# Project memory from longthread"
_OPENING = f"""\
{_TITLE}

Each bullet is one memory. Edit, move or add bullets, then run `longthread memory import` on this file.
"""
_BULLET = re.compile(r"\s*+(?:[-*+\u2022]|\d++[.)])(?:\s++|$)(.*)")
_HEADING = re.compile(r"\s*+#++\s(.*)")
_DETAILS = re.compile(r"\s*<!--\s*longthread\b(.*)")
_FENCE = re.compile(r"\s*(```|~~~)")
_RULER = re.compile(r"\s*(?:[-*_]{3,}|(?:[-*_] ){2,}[-*_])\s*")


def exportable(database: Database, checkout: Checkout, *, everything: bool) -> list[Memory]:
    if everything:
        return list_memories(database, checkout.project_id, ("active", "archived"))
    return [each for each in list_memories(database, checkout.project_id) if each.shareable and each.scope == "project"]


def write_export(file: Path, text: str) -> None:
    """Write an export. It may replace an earlier export, but no other file."""
    if file.is_symlink():  # a clone could aim it at the instructions of your agent
        raise UserError(f"{file} is a link, and an export is not written through one. Name the file that it leads to.")
    try:
        old = decode_text(file.read_bytes(), "replace").lstrip() if file.is_file() else ""
        if old and not old.startswith((_TITLE, '{"text": ')):
            raise UserError(f"{file} exists and is not an export of memories. Choose another name, or remove it.")
        file.write_bytes(text.encode())
    except OSError as fault:
        raise UserError(f"Cannot write {file}: {fault.strerror}. Check the path.") from None


def as_json_lines(memories: Sequence[Memory]) -> str:
    records = (
        {"text": redact(memory.text), "category": memory.category}
        | _details(memory)
        | {"sources": msgspec.to_builtins(memory.sources), "created_at": memory.created_at}
        for memory in sorted(memories, key=lambda memory: memory.id)
    )
    return "".join(json.dumps(record) + "\n" for record in records)


def as_markdown(memories: Sequence[Memory]) -> str:
    """Sorted by text and free of ids and times, so that everyone's export of the same memories is the same."""
    lines = [_OPENING]
    for category, heading in HEADINGS.items():
        if section := sorted((each for each in memories if each.category == category), key=lambda each: each.text):
            lines.append(f"## {heading}\n")
            for memory in section:
                details = json.dumps(_details(memory)).replace(">", "\\u003e")
                lines.append(f"- {redact(memory.text)}\n  <!-- longthread {details} -->")
            lines.append("")
    return "\n".join(lines)


def read_export(data: bytes) -> list[Draft]:
    """Either format. One bad line refuses the whole file."""
    lines = _lines(data)
    if conflict := next((number for number, line in enumerate(lines, 1) if line.startswith("<<<<<<< ")), None):
        raise UserError(f"Line {conflict} opens a merge conflict. Resolve it first. Nothing was added.")
    if next(filter(None, map(str.strip, lines)), "").startswith("{"):
        return [_draft(number, line) for number, line in enumerate(lines, 1) if line.strip()]
    drafts = list(_read_markdown(without_injected("\n".join(lines)).split("\n")))
    if not drafts and any(map(str.strip, lines)) and _TITLE not in lines:
        raise UserError("The file has no bullets and no JSON lines. For a memory a line, use `memory add --stdin`.")
    return drafts


def read_plain_lines(data: bytes) -> list[str]:
    texts = []
    for number, line in enumerate(without_injected("\n".join(_lines(data))).split("\n"), 1):
        if line.strip():
            with _at_line(number):
                texts.append(clean(line))
    return texts


def _details(memory: Memory) -> dict[str, Any]:
    unusual = {
        "scope": memory.scope == "user" and "user",
        "pinned": memory.pinned,
        "archived": memory.status == "archived",
        "independent": memory.independent,
        "anchors": list(map(_without_code, memory.anchors)),
    }
    private = {} if memory.shareable and memory.scope == "project" else {"shareable": memory.shareable}
    usual = {"key": memory.fingerprint, "importance": memory.importance}
    return usual | private | {name: value for name, value in unusual.items() if value}


def _without_code(anchor: Anchor) -> dict[str, Any]:
    basis = {
        name: value for name in ("basis", "meaning", "names", "lines", "confirmed") if (value := getattr(anchor, name))
    }
    return {"path": anchor.path, "symbol": anchor.symbol, "digest": anchor.digest} | basis


def _lines(data: bytes) -> list[str]:
    try:
        text = decode_text(data)
    except UnicodeDecodeError as fault:
        line = data.count(b"\n", 0, fault.start) + 1
        raise UserError(f"Line {line} is not UTF-8. Save the file as UTF-8. Nothing was added.") from None
    if "\0" in text:
        raise UserError("The input is not UTF-8 text. Save it as UTF-8. Nothing was added.")
    return re.split(r"(?<!\r)\r*+\n|\r", text.replace("\ufeff", "").removesuffix("\x1a"))


def _read_markdown(lines: list[str]) -> Iterator[Draft]:
    category = None
    for number, first, rest in _paragraphs(lines):
        if heading := _HEADING.fullmatch(first):
            category = _CATEGORIES.get(heading[1].rstrip(" \t#:").strip().lower())
        elif (bullet := _BULLET.fullmatch(first)) and bullet[1]:
            text = " ".join([bullet[1], *(line.strip() for line in rest if not _DETAILS.match(line))])
            details = next((found[1] for found in map(_DETAILS.match, rest) if found), "{}")
            yield _draft(number, details.strip().removesuffix("-->"), text=text, category=category)


def _paragraphs(lines: list[str]) -> list[tuple[int, str, list[str]]]:
    """Each paragraph's line number, first line and other lines. Code blocks and comments are skipped."""
    found: list[tuple[int, str, list[str]]] = []
    closer, is_open = "", False
    for number, line in enumerate(lines, 1):
        if closer:
            closer = "" if closer in line else closer
        elif _DETAILS.match(line):
            for _, _, rest in found[-1:]:
                rest.append(line)
            is_open = False
        elif fence := _FENCE.match(line):
            closer, is_open = fence[1], False
        elif line.lstrip().startswith("<!--"):
            closer = "" if "-->" in line else "-->"
        elif not line.strip() or _RULER.fullmatch(line):
            is_open = False
        elif is_open and not _BULLET.fullmatch(line) and not _HEADING.fullmatch(line):
            found[-1][2].append(line)
        else:
            found.append((number, line, []))
            is_open = not _HEADING.fullmatch(line)
    return found


def _draft(number: int, details: str, **fields: str | None) -> Draft:
    with _at_line(number):
        draft = replace(msgspec.json.decode(details, type=Draft, strict=False), **fields)
        check_labels(draft.category, draft.importance)
        return replace(draft, text=clean(draft.text))


@contextmanager
def _at_line(number: int) -> Iterator[None]:
    try:
        yield
    except (UserError, msgspec.DecodeError, RecursionError) as fault:
        raise UserError(f"The memory at line {number}: {str(fault).rstrip('.')}. Nothing was added.") from None
