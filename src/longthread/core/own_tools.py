"""Knowing a call of our own tools in a history."""

import re
from collections.abc import Collection

from longthread.core.messages import Call, arguments_text

NAMES = tuple(f"ctx_{verb}" for verb in ("expand", "search", "brief", "compress", "reduce", "status", "memory", "note"))

_ENDING = re.compile(r"(?:\A|[\W_])(ctx_[a-z]+)\Z")
_SCRIPTED_CALL = re.compile(r"\btools\.(\w+)")


def is_among(name: str, ours: Collection[str] = NAMES) -> bool:
    """Whether a tool is one of ours, allowing for the prefix that each agent puts on its name."""
    found = _ENDING.search(name)
    return found is not None and found[1] in ours


def calls_only(call: Call, ours: Collection[str] = NAMES) -> bool:
    """Codex calls tools from a script, which may call others too."""
    scripted = _SCRIPTED_CALL.findall(arguments_text(call)) if call.name == "exec" else []
    return all(is_among(name, ours) for name in scripted or [call.name])
