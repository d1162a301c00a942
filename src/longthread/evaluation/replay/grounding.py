"""Grounding: when the agent made an edit, could it still see the lines that it changed?"""

import json
from collections.abc import Sequence

from longthread.core import messages
from longthread.core.actions import Edit, Patch
from longthread.core.tool_calls import understand
from longthread.evaluation.simulator import Call, Reply, Turn

MIN_LINE = 20  # shorter lines, such as a lone brace, are found in any view by chance
# A call is understood together with its result. These are the ways in which tools say that it worked.
_SUCCESSES = (
    "Success",
    "Exit code: 0\nOutput:\nSuccess",
    'Script completed\nWall time 0 seconds\nOutput:\n{"exit_code":0,"output":"Success"}',
)


def is_grounded(call: Call, view: str, history: Sequence[Turn]) -> bool | None:
    """Whether `view` holds every target line that the agent had been shown. None if the call has no such line."""
    targets = {line.strip() for text in _old_texts(call) for line in text.splitlines()}
    in_view = {line: _holds(view, line) for line in targets if len(line) >= MIN_LINE}
    # Only a line that is missing needs a search of the whole history, and few are.
    if any(not found and _was_shown(line, history) for line, found in in_view.items()):
        return False
    return True if any(in_view.values()) else None


def _old_texts(call: Call) -> list[str]:
    """What the call meant to replace. An edit counts whether or not it then worked."""
    asked = messages.Call(call.id, call.name, call.input)
    actions = [action for success in _SUCCESSES for action in understand(asked, messages.Result(call.id, success))]
    hunks = [hunk for action in actions if isinstance(action, Patch) for hunk in action.hunks]
    return [action.old for action in actions if isinstance(action, Edit)] + ["\n".join(hunk.old) for hunk in hunks]


def _holds(text: str, line: str) -> bool:
    """What the agent wrote itself stands in the arguments of a call, so escaped as JSON."""
    return line in text or json.dumps(line, ensure_ascii=False)[1:-1] in text


def _was_shown(line: str, history: Sequence[Turn]) -> bool:
    return any(
        line in turn.text or (isinstance(turn, Reply) and any(_holds(call.json, line) for call in turn.calls))
        for turn in reversed(history)
    )
