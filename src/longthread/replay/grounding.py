"""Grounding: when the agent made an edit, could it still see the lines that it changed?"""

import json
from collections.abc import Iterator, Sequence
from typing import Any

from longthread.simulator import Call, Reply, Turn

MIN_LINE = 20  # shorter lines, such as a lone brace, are found in any view by chance
_OLD_TEXT_KEYS = ("oldText", "old_string", "oldString")


def is_grounded(call: Call, view: str, history: Sequence[Turn]) -> bool | None:
    """Whether `view` holds every target line that the agent had been shown. None if the call has no such line."""
    targets = {line.strip() for text in _old_texts(call.input) for line in text.splitlines()}
    in_view = {line: _holds(view, line) for line in targets if len(line) >= MIN_LINE}
    # Only a line that is missing needs a search of the whole history, and few are.
    if any(not found and _was_shown(line, history) for line, found in in_view.items()):
        return False
    return True if any(in_view.values()) else None


def _old_texts(value: Any) -> Iterator[str]:
    if isinstance(value, list):
        for item in value:
            yield from _old_texts(item)
    elif isinstance(value, dict):
        for key, item in value.items():
            yield from [item] if key in _OLD_TEXT_KEYS and isinstance(item, str) else _old_texts(item)


def _holds(text: str, line: str) -> bool:
    """What the agent wrote itself stands in the arguments of a call, so escaped as JSON."""
    return line in text or json.dumps(line, ensure_ascii=False)[1:-1] in text


def _was_shown(line: str, history: Sequence[Turn]) -> bool:
    return any(
        line in turn.text or (isinstance(turn, Reply) and any(_holds(call.json, line) for call in turn.calls))
        for turn in reversed(history)
    )
