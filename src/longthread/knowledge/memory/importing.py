"""Importing a file of memories. It may have come with a clone, so by default it has no say beyond its own project."""

import re
from typing import NamedTuple

from msgspec.structs import replace

from longthread.knowledge.memory.adding import Added, add_memories
from longthread.knowledge.memory.draft import Draft
from longthread.knowledge.memory.files import read_export
from longthread.store.database import Database
from longthread.store.memories import Cause
from longthread.store.projects import Checkout

# What a reviewer does not see in rendered Markdown: comments outside code, and invisible characters.
_HIDDEN = re.compile("(`[^`]*+`)|<!--(?s:.*?)(?:-->|\\Z)|[\u200b\u202a-\u202e\u2060-\u2069\U000e0000-\U000e007f]")


class Imported(NamedTuple):
    results: list[Added]
    confined: int  # how many asked to be pinned or to hold in every project, and were not trusted to


def import_memories(database: Database, checkout: Checkout, data: bytes, cause: Cause, *, trusted: bool) -> Imported:
    """`trusted` means that the user vouches for the file, as for an export of their own."""
    drafts = read_export(data)
    if trusted:
        return Imported(add_memories(database, checkout, drafts, cause, trusted=True), 0)
    confined = [each for each in map(_confine, drafts) if each.text.strip()]
    asked = sum(bool(draft.pinned) or draft.scope == "user" for draft in drafts)
    return Imported(add_memories(database, checkout, confined, cause), asked)


def _confine(draft: Draft) -> Draft:
    is_private = draft.shareable is False or draft.scope == "user"
    text = _HIDDEN.sub(lambda found: found[1] or "", draft.text)
    return replace(draft, text=text, scope=None, pinned=None, shareable=False if is_private else None)
