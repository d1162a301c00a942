"""What an install does to one file, and how that is undone.

A config may hold keys, so no copy of it is kept: only the few characters that each edit replaced.
"""

import hashlib
from pathlib import Path
from typing import Any

from msgspec import Struct

from longthread.agents.install.document import Document
from longthread.agents.wiring import SERVER
from longthread.errors import UserError


class Setting(Struct):
    keys: list[str]
    value: Any
    in_list: bool = False  # the value joins a list under these keys


Wanted = list[Setting] | str  # for a config, or for a file that is all ours


class Edit(Struct):
    setting: Setting
    previous: Any
    existing: int  # how many of its keys were there already
    start: int
    length: int
    replaced: str


class Change(Struct):
    created: bool
    digest: str  # of the text that we left
    edits: list[Edit] | None = None  # None for a file that is all ours

    def is_untouched(self, text: str | None) -> bool:
        return text is not None and _digest(text) == self.digest


def apply(path: Path, text: str | None, wanted: Wanted) -> tuple[str, Change]:
    """The text is None if there is no such file."""
    if isinstance(wanted, str):
        if text not in (None, wanted):
            raise UserError(f"{path} is in the way. Move it and run again; nothing was changed.")
        return wanted, Change(created=True, digest=_digest(wanted))
    document, edits = Document(path, text or ""), []
    for setting in wanted:
        if not _has(document, setting):
            document, edit = _set(document, setting)
            edits.append(edit)
    return document.text, Change(text is None, _digest(document.text), edits)


def is_in_force(path: Path, text: str | None, wanted: Wanted) -> bool:
    if isinstance(wanted, str):
        return text == wanted
    return all(_has(Document(path, text or ""), setting) for setting in wanted)


def has_leftovers(change: Change, wanted: Wanted) -> bool:
    """Whether an earlier install set something that is no longer wanted."""
    return not isinstance(wanted, str) and any(edit.setting not in wanted for edit in change.edits or ())


def undo(path: Path, text: str | None, change: Change) -> str | None:
    """The text without what we put there. None if the file should go."""
    if text is None or (change.created and change.is_untouched(text)):
        return None
    if change.edits is None:
        return text
    if change.is_untouched(text):
        for edit in reversed(change.edits):
            text = text[: edit.start] + edit.replaced + text[edit.start + edit.length :]
        return text
    document = Document(path, text)
    for edit in reversed(change.edits):
        document = _unset(document, edit)
    return None if change.created and "".join(document.text.split()) in ("", "{}") else document.text


def _has(document: Document, setting: Setting) -> bool:
    found = document.get(setting.keys)
    return isinstance(found, list) and setting.value in found if setting.in_list else bool(found == setting.value)


def _set(document: Document, setting: Setting) -> tuple[Document, Edit]:
    keys, previous = setting.keys, document.get(setting.keys)
    existing = next((count for count in range(len(keys)) if document.get(keys[: count + 1]) is None), len(keys))
    if existing < len(keys) and not isinstance(document.get(keys[:existing]), dict):
        raise document.refusal(f"{'.'.join(keys[:existing])} must hold keys and values")
    if setting.in_list and previous is not None:
        if not isinstance(previous, list):
            raise document.refusal(f"{'.'.join(keys)} must be a list")
        edited, previous = document.put([*keys, len(previous)], setting.value), None
    else:
        value = [setting.value] if setting.in_list else setting.value
        for key in reversed(keys[existing + 1 :]):
            value = {key: value}
        edited = document.put(keys[: existing + 1], value)
    old, new = document.text, edited.text
    start = _shared_length(old, new)
    end = _shared_length(old[start:][::-1], new[start:][::-1])
    return edited, Edit(setting, previous, existing, start, len(new) - start - end, old[start : len(old) - end])


def _unset(document: Document, edit: Edit) -> Document:
    """A value that the user has changed since is theirs, unless it stands under our own name."""
    setting, keys = edit.setting, edit.setting.keys
    found = document.get(keys)
    if _has(document, setting) or (found is not None and keys[-1] == SERVER):
        if edit.previous is not None:
            return document.put(keys, edit.previous)
        document = document.remove([*keys, found.index(setting.value)] if setting.in_list else keys)
    for count in range(len(keys), edit.existing, -1):
        if document.get(keys[:count]) in ({}, []):
            document = document.remove(keys[:count])
    return document


def _shared_length(one: str, other: str) -> int:
    shorter = min(len(one), len(other))
    return next((at for at in range(shorter) if one[at] != other[at]), shorter)


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
