"""Files of one JSON object a line, as they are after a crash or a trip through an editor."""

import io
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import webencodings
import zstandard

from longthread.agents.transcripts.transcript import Problem, Source
from longthread.errors import UserError
from longthread.jsontext import JsonObject, loads

_OPENING_LINES = 200


class Line(NamedTuple):
    number: int
    entry: JsonObject


def read_lines(path: Path) -> tuple[list[Line], list[Problem]]:
    lines = list(_parsed(path))
    return [line for line in lines if isinstance(line, Line)], [line for line in lines if isinstance(line, Problem)]


def find_entry(path: Path, wanted: Callable[[JsonObject], object]) -> JsonObject:
    """The first such entry near the top of the file, or an empty one."""
    opening = islice(_parsed(path), _OPENING_LINES)
    return next((line.entry for line in opening if isinstance(line, Line) and wanted(line.entry)), {})


def file_source(agent: str, path: Path, session: str, directory: str, role: str = "unknown") -> Source:
    status = path.stat()
    return Source(agent, path, session, directory, version=f"{status.st_size}:{status.st_mtime_ns}", role=role)


def _parsed(path: Path) -> Iterator[Line | Problem]:
    for number, raw in enumerate(_raw_lines(path), 1):
        if not raw.strip():
            continue
        try:
            entry = loads(raw)
        except (ValueError, RecursionError):
            entry = None
        yield Line(number, entry) if isinstance(entry, dict) else Problem(number, "not a JSON object in UTF-8")


def _raw_lines(path: Path) -> Iterator[bytes]:
    try:
        with path.open("rb") as file:
            chunks: Iterable[bytes] = file
            if file.peek().startswith(zstandard.FRAME_HEADER):  # Codex compresses old sessions
                chunks = io.BufferedReader(zstandard.ZstdDecompressor().stream_reader(file, read_across_frames=True))
            unfinished = b""
            for text in webencodings.iter_decode(chunks, "utf-8", "surrogateescape")[0]:
                # Split bytes, not text: `str.splitlines` also breaks at U+2028, which JSON allows inside a string.
                whole, line_end, rest = text.encode(errors="surrogateescape").rpartition(b"\n")
                if line_end:
                    yield from (unfinished + whole + line_end).splitlines()
                unfinished = rest if line_end else unfinished + rest
            yield from unfinished.splitlines()
    except (OSError, UnicodeError, zstandard.ZstdError) as error:
        cause = getattr(error, "strerror", error)
        raise UserError(f"Cannot read {path}: {cause}. Give the path of a transcript file.") from error
