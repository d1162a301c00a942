"""Reading a message of the journal in the dialect in which it came."""

from typing import Protocol

from longthread.jsontext import loads
from longthread.kernel.messages import Entry, Message
from longthread.wire import DIALECTS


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
