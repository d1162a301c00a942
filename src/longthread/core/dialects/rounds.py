"""Making one answer out of the rounds of the hidden tool loop. Each dialect has a subclass."""

from abc import ABC, abstractmethod
from collections.abc import Collection
from itertools import zip_longest
from typing import Any, NamedTuple

from longthread.core.messages import Call
from longthread.jsontext import JsonObject


class CallOutput(NamedTuple):
    call: Call
    text: str
    failed: bool


class Rounds(ABC):
    """For one answer to the client. It gets all that the model says, less the calls of the hidden tools."""

    def __init__(self, hidden: Collection[str]) -> None:
        self._hidden = frozenset(hidden)
        self._spent: JsonObject = {}  # the usage of the rounds that have ended
        self._is_first = True
        self._shows_calls = False
        self.has_hidden = False  # any call so far
        self.has_ended = False  # this round's stream has said that it is complete

    @abstractmethod
    def event(self, event: JsonObject) -> list[JsonObject]:
        """The events to pass on for one of the provider's. Those that would end the answer are held back."""

    @abstractmethod
    def end_round(self, *, is_last: bool) -> list[JsonObject | str]:
        """The events to pass on once a round's stream is whole."""

    @abstractmethod
    def whole(self, answers: list[JsonObject]) -> JsonObject:
        """For a client that does not stream: one answer from that of each round."""

    @classmethod
    @abstractmethod
    def results(
        cls, reply: list[JsonObject], outputs: list[CallOutput], following: list[JsonObject]
    ) -> list[JsonObject]:
        """The messages after a reply. `following` is the client's own next one, if it has sent any."""

    def _is_hidden(self, name: object) -> bool:
        is_hidden = isinstance(name, str) and name in self._hidden
        self.has_hidden |= is_hidden
        return is_hidden

    def _spend(self, usage: JsonObject) -> JsonObject:
        """End a round. Gives the usage of all so far."""
        spent: JsonObject = added(self._spent, usage)
        self._spent, self._is_first, self.has_ended = spent, False, False
        return spent


def added(earlier: Any, later: Any) -> Any:
    """Two usages as one. Every count is summed, also those that we do not know."""
    if isinstance(earlier, dict) and isinstance(later, dict):
        return {key: added(earlier.get(key), later.get(key)) for key in earlier | later}
    if isinstance(earlier, list) and isinstance(later, list):
        return [added(*pair) for pair in zip_longest(earlier, later)]
    if type(earlier) in (int, float) and type(later) in (int, float):
        return earlier + later
    return earlier if later is None else later
