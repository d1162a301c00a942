"""What is worth finding in a message."""

import re

from longthread.core.dialects.stored import message_of
from longthread.core.messages import Call, Context, Result, Text, arguments_text
from longthread.core.own_tools import calls_only
from longthread.core.refs import ref_name
from longthread.jsontext import as_text
from longthread.knowledge.search.index import Called, Index
from longthread.knowledge.search.items import Item, Passage, cut
from longthread.redaction import without_private
from longthread.store.journal import StoredMessage
from longthread.store.packing import storable

_PATH_KEYS = ("path", "file_path", "filePath", "notebook_path")
_PATCHED_FILE = re.compile(r"^\*\*\* (?:Add|Update|Delete) File: (.+)$", re.MULTILINE)


class MessageReader:
    """Reads one session's messages in order, and remembers its calls for when their results come."""

    def __init__(self, index: Index, session_id: str) -> None:
        self._index, self._session_id = index, session_id
        self._calls: dict[str, Called] = {}

    def read(self, stored: StoredMessage) -> Item:
        """Reasoning is left out. So are our own tools, or each search would find the searches before it."""
        message = message_of(stored)
        passages: list[Passage] = []
        files: list[str] = []
        for part in message.parts:
            if isinstance(part, Text | Context):
                is_speech = isinstance(part, Text) and message.role != "system"
                passages += cut(without_private(part.text) if is_speech else part.text, prose=is_speech)
            elif isinstance(part, Call | Result) and not (called := self._called(part)).ours:
                text = f"{part.name} {arguments_text(part)}" if isinstance(part, Call) else part.text
                passages += cut(text, prose=False)
                files += called.files.splitlines()
        name = ref_name(stored.ref)
        return Item("message", name, message.speaker, stored.created_at, passages, self._session_id, files)

    def calls_to_keep(self) -> dict[str, Called]:
        return {call_id: called for call_id, called in self._calls.items() if any(called)}

    def _called(self, part: Call | Result) -> Called:
        call_id = storable(part.id)
        if isinstance(part, Call):
            files = [as_text(part.args.get(key)) for key in _PATH_KEYS] + _PATCHED_FILE.findall(arguments_text(part))
            self._calls[call_id] = Called(calls_only(part), storable("\n".join(filter(None, files))))
        return self._calls.get(call_id) or self._index.called(self._session_id, call_id)
