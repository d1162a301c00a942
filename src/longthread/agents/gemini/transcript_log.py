"""Gemini CLI's session file is a log of changes to a list of messages. This plays it, but undoes no more than rewinds.

To compact, the CLI adds a summary, a fixed reply and copies of the messages that it keeps, and then removes all the
old ones. Here the old ones stay and the copies go. Patches to a message are passed over: they cut old results short.
"""

from datetime import datetime
from itertools import takewhile
from typing import Annotated

import msgspec

from longthread.agents.transcripts.jsonl import Line
from longthread.agents.transcripts.transcript import Compaction, Problem
from longthread.jsontext import JsonObject, as_object, as_objects, as_text

Content = str | JsonObject | list[str | JsonObject] | None

_AFTER_SUMMARY = "Got it. Thanks for the additional context!"


class ToolCall(msgspec.Struct):
    name: str
    id: str = ""
    args: JsonObject = {}
    result: Content = None


class Message(msgspec.Struct, rename="camel"):
    id: str
    type: str
    timestamp: Annotated[datetime, msgspec.Meta(tz=True)]
    content: Content = None
    model: str = ""  # only on a reply that came from one
    thoughts: list[JsonObject] = []
    tool_calls: list[ToolCall] = []
    tokens: object = None

    @property
    def text(self) -> str:
        return "".join(as_text(part.get("text")) for part in parts_of(self.content) if not part.get("thought"))


def parts_of(content: Content) -> list[JsonObject]:
    parts = content if isinstance(content, list) else [content]
    return [{"text": part} if isinstance(part, str) else part for part in parts if part]


class Log:
    def __init__(self, lines: list[Line]) -> None:
        self.messages: dict[str, Message] = {}
        self.branches: list[list[Message]] = []
        self.compactions: list[Compaction] = []
        self.problems: list[Problem] = []
        self._held: dict[str, Message] = {}  # the list as the CLI has it
        self._originals: dict[str, str] = {}  # for the id of each copy
        for line in lines:
            self._apply(line)

    def _apply(self, line: Line) -> None:
        entry = line.entry
        if "$rewindTo" in entry:
            self._rewind(as_text(entry["$rewindTo"]))
        elif "$patch" in entry:
            if isinstance(removed := as_object(entry["$patch"]).get("removeIds"), list):
                self._remove(set(map(as_text, removed)))
        elif "id" in entry:
            self._put(line.number, entry)
        elif isinstance(listed := (as_object(entry.get("$set")) or entry).get("messages"), list):  # older versions
            ids = {as_text(message.get("id")) for message in as_objects(listed)}
            for message in as_objects(listed):
                if as_text(message.get("id")) not in self._held:
                    self._put(line.number, message)
            self._remove(self._held.keys() - ids)

    def _put(self, number: int, entry: JsonObject) -> None:
        """A message is written again, whole, each time that it grows."""
        try:
            message = msgspec.convert(entry, Message)
        except ValueError as error:
            self.problems.append(Problem(number, str(error)))
            return
        self._held[message.id] = message
        if message.id not in self._originals:
            self.messages[message.id] = message

    def _rewind(self, first: str) -> None:
        original = self._originals.get(first, first)
        while first in self._held:
            self._held.popitem()
        if original in self.messages:
            self._abandon({original, *takewhile(lambda each: each != original, reversed(self.messages))})

    def _abandon(self, ids: set[str]) -> None:
        """They become a branch, which opens with the last reply ahead of them."""
        waiting, branch = ids & self.messages.keys(), list[Message]()
        for message in reversed(self.messages.values()) if waiting else ():
            if branch or message.id in ids:
                branch.append(message)
            if not waiting and message.type == "gemini" and (message.text.strip() or message.tool_calls):
                break
            waiting.discard(message.id)
        self.branches.insert(0, branch[::-1])
        for each in ids:
            self.messages.pop(each, None)

    def _remove(self, ids: set[str]) -> None:
        added = [*takewhile(lambda each: each.id not in ids, reversed(self._held.values()))][::-1]
        gone = [self._held.pop(each) for each in ids if each in self._held]
        replaces_all = not any(each.model for each in self._held.values())
        if added and replaces_all and any(each.type == "gemini" for each in gone):
            self._undo_compaction(added)
            return
        self._abandon({each.id for each in gone})

    def _undo_compaction(self, added: list[Message]) -> None:
        for message in added:
            self.messages.pop(message.id, None)
            self._originals[message.id] = ""
        start = next((at + 1 for at, message in enumerate(added) if message.text == _AFTER_SUMMARY), 0)
        if start > 1:
            self.compactions.append(Compaction(added[start - 2].timestamp.timestamp(), added[start - 2].text))
        copies = [message.id for message in added[start:]]
        spoken = [message.id for message in self.messages.values() if message.type in ("user", "gemini")]
        self._originals.update(zip(reversed(copies), reversed(spoken), strict=False))
