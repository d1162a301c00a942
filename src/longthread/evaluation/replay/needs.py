"""What a recorded reply took from its context. A step is blind if a replay's view lacks any of that.

Two things can be told from a reply's tool calls alone: the lines that an edit replaces, and names that are too
particular to guess. Either counts only if the recorded agent really had it in its context.
"""

import json
import re
from collections.abc import Iterator
from typing import NamedTuple

from longthread.core import messages
from longthread.core.actions import Edit, Patch
from longthread.core.tool_calls import understand
from longthread.core.turns import Call, Reply

MIN_LINE = 20  # shorter lines, such as a lone brace, are found in any view by chance
AROUND = 2_000  # bytes that a look-up brings on each side of what it looks for: some 100 lines in all

_MOST_NAMES = 200  # of one reply; each costs a search of the context
_MOST_LOOKED_UP = 40_000  # characters
_WORD = re.compile(r"[\w./-]+", re.ASCII)
_FILE_NAME = re.compile(r"[\w.-]{5,}\.[a-z]{1,5}")
_HASH = re.compile(r"(?=.*\d)(?=.*[a-f])[\da-f]{7,}")
_WORD_BREAK = re.compile(r"[a-z\d][A-Z]|[^_]_(?=[^_])")
# A call is understood together with its result. These are the ways in which tools say that it worked.
_SUCCESSES = (
    "Success",
    "Exit code: 0\nOutput:\nSuccess",
    'Script completed\nWall time 0 seconds\nOutput:\n{"exit_code":0,"output":"Success"}',
)


class Need(NamedTuple):
    text: str
    passage: str  # where the recorded agent last saw it


class Context:
    """All the text that a model can read in a request."""

    def __init__(self, text: str = "") -> None:
        self._bytes = bytearray(_encoded(text))

    def __str__(self) -> str:
        return self._bytes.decode(errors="replace")

    def __contains__(self, text: str) -> bool:
        return self._find(text) is not None

    def add(self, text: str) -> None:
        self._bytes += b"\n" + _encoded(text)

    def need(self, text: str) -> Need | None:
        if not (found := self._find(text)):
            return None
        return Need(text, self._bytes[max(found.start - AROUND, 0) : found.stop + AROUND].decode(errors="ignore"))

    def _find(self, text: str) -> range | None:
        # What the agent wrote itself stands in the arguments of a call, so escaped as JSON.
        for form in map(_encoded, dict.fromkeys([text, json.dumps(text, ensure_ascii=False)[1:-1]])):
            if (start := self._bytes.rfind(form)) >= 0:
                return range(start, start + len(form))
        return None


class Needs(NamedTuple):
    edits: tuple[tuple[Need, ...], ...] = ()  # the target lines of each edit
    names: tuple[Need, ...] = ()

    def missing_from(self, view: Context) -> "Needs":
        def missing(needs: tuple[Need, ...]) -> tuple[Need, ...]:
            return tuple(need for need in needs if need.text not in view)

        return Needs(tuple(filter(None, map(missing, self.edits))), missing(self.names))

    def looked_up(self) -> str:
        """What a look-up of them all would bring."""
        found = ""
        for need in (*(line for edit in self.edits for line in edit), *self.names):
            if len(found) < _MOST_LOOKED_UP and need.text not in Context(found):
                found += need.passage + "\n"
        return found


def needs_of(reply: Reply, context: Context) -> Needs:
    """`context` is what the agent had when it wrote the reply."""

    def seen(texts: list[str]) -> tuple[Need, ...]:
        return tuple(filter(None, map(context.need, texts)))

    names = dict.fromkeys(name for call in reply.calls for text in _strings(call.input) for name in _names(text))
    edits = (seen(_target_lines(call)) for call in reply.calls)
    return Needs(tuple(filter(None, edits)), seen(list(names)[:_MOST_NAMES]))


def _names(text: str) -> Iterator[str]:
    """File names in paths, hashes, and identifiers of three words or more."""
    for word in _WORD.findall(text):
        _, slash, last = word.rpartition("/")
        if slash and _FILE_NAME.fullmatch(last):
            yield last
        else:
            pieces = re.split(r"[./-]", word)
            yield from (each for each in pieces if len(_WORD_BREAK.findall(each)) >= 2 or _HASH.fullmatch(each))


def _strings(arguments: object) -> Iterator[str]:
    waiting = [arguments]
    while waiting:
        match waiting.pop():
            case str(text):
                yield text
            case list(items):
                waiting += items
            case dict(fields):
                waiting += fields.values()


def _target_lines(call: Call) -> list[str]:
    lines = dict.fromkeys(line.strip() for text in _old_texts(call) for line in text.splitlines())
    return [line for line in lines if len(line) >= MIN_LINE]


def _old_texts(call: Call) -> list[str]:
    """What the call meant to replace. An edit counts whether or not it then worked."""
    asked = messages.Call(call.id, call.name, call.input)
    actions = [action for success in _SUCCESSES for action in understand(asked, messages.Result(call.id, success))]
    hunks = [hunk for action in actions if isinstance(action, Patch) for hunk in action.hunks]
    return [action.old for action in actions if isinstance(action, Edit)] + ["\n".join(hunk.old) for hunk in hunks]


def _encoded(text: str) -> bytes:
    return text.encode(errors="replace")
