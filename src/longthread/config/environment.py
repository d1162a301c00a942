"""Settings from the environment, such as LONGTHREAD_BACKGROUND__MODEL. They outrank both files."""

import os
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from longthread.config.folders import CONFIG_FILE, user_folders
from longthread.config.keys import Key, Table
from longthread.config.validation import kind_of

LAST_GOOD = "config.good.toml"  # in the data folder: a copy of the last config.toml that loaded
_PREFIX = "LONGTHREAD_"
_TOP_LEVEL = ("port", "max_body_mib")


def is_users_own(config_file: Path) -> bool:
    return config_file.name == LAST_GOOD or config_file == user_folders()[0] / CONFIG_FILE


def variables_for(path: Path) -> dict[Key, str]:
    """The settings in the environment. A scratch home, such as a replay's, gets none, and so no paid model."""
    return variables() if is_users_own(path) else {}


def variables() -> dict[Key, str]:
    """The name of each variable that is set, by its key."""
    return dict(_variables())


def _variables() -> Iterator[tuple[Key, str]]:
    for name in sorted(name for name in os.environ if name.startswith(_PREFIX)):
        key = tuple(name.removeprefix(_PREFIX).lower().split("__"))
        if key[:2] == ("background", "tasks") and len(key) > 2:  # a variable's name can hold no hyphen
            key = (*key[:2], key[2].replace("_", "-"), *key[3:])
        if len(key) > 1 or key[0] in _TOP_LEVEL:
            yield key, name


def read_value(text: str, root: type, key: Key) -> Any:
    """Parse a value as typed in a shell: text needs no quotes, and anything else is written as in TOML."""
    with suppress(msgspec.ValidationError):
        return msgspec.convert(text, kind_of(root, key))
    try:
        table: Table = tomllib.loads(f"value = {text}")
    except tomllib.TOMLDecodeError:
        return text
    return table["value"]
