"""Files of one JSON object a line, as they are after a crash or a trip through an editor."""

import codecs
import json
from pathlib import Path
from typing import Any, NamedTuple

from longthread.agents.transcripts.transcript import Problem
from longthread.errors import UserError


class Line(NamedTuple):
    number: int
    entry: dict[str, Any]


def read_lines(path: Path) -> tuple[list[Line], list[Problem]]:
    try:
        data = path.read_bytes()
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}. Give the path of a transcript file.") from error
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        data = data.decode("utf-16", errors="replace").encode()
    lines, problems = [], []
    # Split bytes, not text: `str.splitlines` also breaks at U+2028, which JSON allows inside a string.
    for number, raw in enumerate(data.removeprefix(codecs.BOM_UTF8).splitlines(), 1):
        if not raw.strip():
            continue
        try:
            entry = json.loads(raw)
        except (ValueError, RecursionError):
            entry = None
        if isinstance(entry, dict):
            lines.append(Line(number, entry))
        else:
            problems.append(Problem(number, "not a JSON object in UTF-8"))
    return lines, problems
