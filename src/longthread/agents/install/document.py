"""A config file's text, edited by key. Its comments, byte order mark and line ends stay."""

import tomllib
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import tomlkit

from longthread.agents.config_files import Table
from longthread.agents.install import jsonc
from longthread.agents.install.jsonc import Keys
from longthread.errors import UserError

_BOM = "\ufeff"


@dataclass(frozen=True)
class Document:
    path: Path
    text: str

    def table(self) -> Table:
        try:
            table = (tomllib.loads if self._is_toml else jsonc.loads)(self._plain)
        except (ValueError, RecursionError) as fault:
            raise self.refusal(f"it does not parse ({fault})") from None
        if not isinstance(table, dict):
            raise self.refusal("it must hold a JSON object")
        return table

    def get(self, keys: Keys) -> Any:
        """None if there is nothing under these keys."""
        value: Any = self.table()
        for key in keys:
            value = value.get(key) if isinstance(value, dict) else None
        return value

    def put(self, keys: Keys, value: object) -> Self:
        """All keys but the last must exist."""
        if not self._is_toml:
            return self._with(jsonc.put(self._plain, keys, value))
        root, parent = self._toml(keys)
        # In the middle of dotted keys, a table with a header of its own would swallow the lines after it.
        for item in value, _inline(value):
            parent[keys[-1]] = item
            if _holds(text := root.as_string(), self._expected(keys, value)):
                return self._with(text)
            root, parent = self._toml(keys)
        raise self.refusal(f"{'.'.join(map(str, keys))} cannot be added to its layout")

    def remove(self, keys: Keys) -> Self:
        if not self._is_toml:
            return self._with(jsonc.remove(self._plain, keys))
        root, parent = self._toml(keys)
        # The comments that follow a table belong to it in tomlkit's eyes, but they are the user's.
        comments = _comments(self._plain)
        del parent[keys[-1]]
        text = root.as_string()
        lost = [line for line in comments if line not in _comments(text)]
        return self._with("\n".join([text.rstrip("\n"), *lost, ""]) if lost else text)

    def refusal(self, cause: str) -> UserError:
        return UserError(f"Cannot edit {self.path}: {cause}. Correct it and run again; nothing was changed.")

    @property
    def _is_toml(self) -> bool:
        return self.path.suffix == ".toml"

    @property
    def _newline(self) -> str:
        return "\r\n" if 0 < self.text.count("\r\n") == self.text.count("\n") else "\n"

    @property
    def _plain(self) -> str:
        return self.text.removeprefix(_BOM).replace(self._newline, "\n")

    def _with(self, plain: str) -> Self:
        return replace(self, text=_BOM * self.text.startswith(_BOM) + plain.replace("\n", self._newline))

    def _toml(self, keys: Keys) -> tuple[tomlkit.TOMLDocument, Any]:
        root = tomlkit.parse(self._plain)
        return root, _parent(root, keys)

    def _expected(self, keys: Keys, value: object) -> Table:
        table = self.table()
        _parent(table, keys)[keys[-1]] = value
        return table


def _parent(table: Any, keys: Keys) -> Any:
    for key in keys[:-1]:
        table = table[key]
    return table


def _inline(value: object) -> object:
    if not isinstance(value, dict):
        return value
    table = tomlkit.inline_table()
    table.update({key: _inline(each) for key, each in value.items()})
    return table


def _holds(toml: str, table: Table) -> bool:
    try:
        return tomllib.loads(toml) == table
    except tomllib.TOMLDecodeError:
        return False


def _comments(toml: str) -> list[str]:
    return [line for line in toml.split("\n") if line.lstrip().startswith("#")]
