"""Reading an agent's own configuration. Only `install` writes to it."""

import json
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from longthread.errors import UserError

Table = dict[str, Any]


def read_json(path: Path) -> Table:
    """The file's object; empty if there is no such file."""
    return parse_json(_read(path), str(path))


def read_toml(path: Path) -> Table:
    """The file's table; empty if there is no such file."""
    return _parse(tomllib.loads, _read(path), str(path))


def parse_json(text: str, source: str) -> Table:
    return _parse(json.loads, text, source)


def table_at(table: Table, *keys: str) -> Table:
    """The nested table under `keys`; empty if anything else is there, which is for the agent to complain about."""
    for key in keys:
        value = table.get(key)
        table = value if isinstance(value, dict) else {}
    return table


def _read(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except (FileNotFoundError, NotADirectoryError):
        return ""
    except (OSError, UnicodeDecodeError) as error:
        raise UserError(f"Cannot read {path}: {error}. Make it a readable UTF-8 file.") from error


def _parse(loads: Callable[[str], object], text: str, source: str) -> Table:
    # A broken file may name a private gateway, so carrying on without it could send code and keys elsewhere.
    try:
        table = loads(text) if text.strip() else {}
    except ValueError as error:
        raise UserError(f"Cannot parse {source}: {error}. Correct it and run again.") from error
    if not isinstance(table, dict):
        raise UserError(f"{source} must hold a JSON object. Correct it and run again.")
    return table


def merge(below: Table, above: Table) -> Table:
    """Table by table, with the values of `above` winning."""
    return below | {
        key: merge(table_at(below, key), value) if isinstance(value, dict) else value for key, value in above.items()
    }
