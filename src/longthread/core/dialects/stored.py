"""Reading a message of the journal in the dialect in which it came."""

from typing import Protocol

from longthread.core.dialects import DIALECTS
from longthread.core.messages import Entry, Message
from longthread.jsontext import loads


class Stored(Protocol):
    @property
    def ref(self) -> int: ...

    @property
    def dialect(self) -> str: ...

    @property
    def json(self) -> bytes: ...


def message_of(stored: Stored) -> Message:
    return DIALECTS[stored.dialect].read(loads(stored.json))


def entry_of(stored: Stored) -> Entry:
    return Entry(stored.ref, message_of(stored))
