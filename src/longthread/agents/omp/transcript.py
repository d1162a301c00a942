"""Oh My Pi's session files. They are Pi's, but for a few more kinds of entry, and large images kept apart as blobs."""

import base64
import os
import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from longthread.agents.pi import transcript as pi
from longthread.agents.transcripts.jsonl import Line, find_entry, read_lines
from longthread.agents.transcripts.transcript import Problem, Source, Transcript, folder
from longthread.jsontext import JsonObject, as_object, as_objects, as_text

_BLOB = re.compile(r"blob:sha256:([0-9a-f]{64})")


def places() -> list[Path]:
    """It heeds Pi's variables too."""
    return [*(data / "sessions" for data in _data_folders()), *pi.places_if_moved()]


def sources(path: Path) -> list[Source]:
    return [replace(source, agent="omp") for source in pi.sources(path)] if find_entry(path, _is_its_own) else []


def read(source: Source) -> Transcript:
    lines, problems = read_lines(source.path)
    folders = [*source.path.resolve().parents, *_data_folders()]
    for line in lines:
        problems += _put_images_back(line, folders)
    return pi.read_entries(lines, problems)


def _data_folders() -> list[Path]:
    """Of every profile, before and after a move to the XDG folders."""
    home = Path.home() / (os.environ.get("PI_CONFIG_DIR") or ".omp").lstrip("/")
    moved = folder("XDG_DATA_HOME", "~/.local/share") / "omp"
    return [home / "agent", *sorted(home.glob("profiles/*/agent")), moved, *sorted(moved.glob("profiles/*"))]


def _is_its_own(entry: JsonObject) -> bool:
    """Older files have no title line. Pi writes a change of model as `modelId`."""
    kind = entry.get("type")
    return (kind == "title" and "pad" in entry) or (kind == "model_change" and "model" in entry)


def _put_images_back(line: Line, folders: list[Path]) -> list[Problem]:
    holder = as_object(line.entry.get("message")) or line.entry
    mentioned = [as_object(file.get("image")) for file in as_objects(holder.get("files"))]
    problems = []
    for block in [*as_objects(holder.get("content")), *mentioned]:
        if found := _BLOB.fullmatch(as_text(block.get("data"))):
            block["data"] = _blob(found[1], folders)
            if not block["data"]:
                problems.append(Problem(line.number, f"its image alone, since the file blobs/{found[1]} is gone"))
    return problems


def _blob(name: str, folders: list[Path]) -> str:
    for each in folders:
        with suppress(OSError):
            return base64.b64encode((each / "blobs" / name).read_bytes()).decode()
    return ""
