"""Checking and changing the user's config.toml. Nothing is saved that would not load."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import tomlkit
from filelock import FileLock

from longthread.background.dreamer.settings import settings_of
from longthread.background.dreamer.table import TASKS
from longthread.config.config import Config, parse_config, parse_toml, read_text
from longthread.config.files import replace_file
from longthread.config.home import Home
from longthread.config.keys import Key, dotted, place, suggestion
from longthread.errors import UserError


def check_config(text: str, file: object = "config.toml") -> Config:
    """Stricter than loading, which leaves the dreamer's tasks to the dreamer. A fault is a UserError."""
    config = parse_config(text, file)
    for name in config.background.tasks:
        if name not in TASKS:
            raise UserError(unknown_task(file, text, name))
    for name in TASKS:
        settings_of(config, name)
    return config


def unknown_task(file: object, text: str, name: str) -> str:
    where = place(file, text, ("background", "tasks", name))
    return f"{where}: there is no task {name[:60]!r}. {suggestion(name, TASKS)}"


def save_config(home: Home, text: str, *, replacing: str | None = None) -> Config:
    """Save the text as it is. With `replacing`, only if the file still holds that text."""
    config = check_config(text, home.config_file)
    with _lock(home):
        if replacing is not None and read_text(home.config_file) != replacing:
            raise UserError(f"{home.config_file} has changed since you opened it. Load it again and repeat your edit.")
        _write(home.config_file, text)
    return config


def set_keys(home: Home, values: Mapping[Key, Any]) -> Config:
    """Set keys, or remove those whose value is None. Comments, layout and line ends stay."""
    with _lock(home):
        before = read_text(home.config_file)
        parse_toml(before, home.config_file)
        document = tomlkit.parse(before.replace("\r\n", "\n"))
        for key, value in values.items():
            _set(document, key, value)
        text = document.as_string().replace("\n", "\r\n" if "\r\n" in before else "\n")
        config = check_config(text, home.config_file)
        if text != before:
            _write(home.config_file, text)
    return config


def _set(table: Any, key: Key, value: Any) -> None:
    for depth, name in enumerate(key[:-1], 1):
        if name not in table:
            if value is None:
                return
            is_inline = isinstance(table, tomlkit.items.InlineTable)
            table[name] = tomlkit.inline_table() if is_inline else tomlkit.table(depth < len(key) - 1)
        if not isinstance(table := table[name], Mapping):
            raise UserError(f"{dotted(key[:depth])} is not a table, so {dotted(key)} cannot be set.")
    if value is None:
        table.pop(key[-1], None)
    elif table.get(key[-1]) != value or isinstance(value, bool):
        table[key[-1]] = value


def _lock(home: Home) -> FileLock:
    return FileLock(home.data / "config.lock", mode=0o600)


def _write(path: Path, text: str) -> None:
    try:
        replace_file(path, text)
    except (OSError, UnicodeError) as fault:
        raise UserError(f"Cannot write {path}: {fault}. The file is as it was.") from None
