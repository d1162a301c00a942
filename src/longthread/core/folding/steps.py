"""Pairing each tool result with its call, to learn what each message did."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from longthread.core.actions import Action
from longthread.core.messages import Call, Entry, Message
from longthread.core.tool_calls import understand


class Step(NamedTuple):
    ref: int
    message: Message
    actions: dict[str, list[Action]]  # by the call id of each result in the message
    call_refs: dict[str, int]
    opens_reply: bool  # a view may be cut before such a step without parting a call from its result
    calls: dict[str, Call]  # those that its results answer


def steps_of(entries: Iterable[Entry]) -> Iterator[Step]:
    waiting: dict[str, tuple[int, Call]] = {}
    in_reply = False
    for ref, message in entries:
        opens_reply = message.role == "assistant" and not in_reply
        in_reply = message.role == "assistant"
        actions, call_refs, calls = {}, {}, {}
        for result in message.results:
            if result.id in waiting:
                call_refs[result.id], calls[result.id] = waiting.pop(result.id)
                actions[result.id] = understand(calls[result.id], result)
        waiting.update((call.id, (ref, call)) for call in message.calls)
        yield Step(ref, message, actions, call_refs, opens_reply, calls)
