"""Pairing each tool result with its call, to learn what each message did."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from longthread.core.actions import Action
from longthread.core.agents.traffic import Event, Said, Voice
from longthread.core.agents.voices import awaits_prompt, events_of
from longthread.core.messages import Call, Entry, Message
from longthread.core.tool_calls import understand


class Step(NamedTuple):
    ref: int
    message: Message
    actions: dict[str, list[Action]]  # by the call id of each result in the message
    call_refs: dict[str, int]
    opens_reply: bool  # a view may be cut before such a step without parting a call from its result
    calls: dict[str, Call]  # those that its results answer
    events: Sequence[Event] = ()  # what it adds to the conversation

    def says(self, *voices: Voice) -> list[Said]:
        return [event for event in self.events if isinstance(event, Said) and event.voice in voices]


def steps_of(entries: Iterable[Entry]) -> Iterator[Step]:
    waiting: dict[str, tuple[int, Call]] = {}
    in_reply = after_command = False
    for ref, message in entries:
        opens_reply = message.role == "assistant" and not in_reply and not message.continues
        in_reply = message.role == "assistant"
        actions, call_refs, calls = {}, {}, {}
        for result in message.results:
            if result.id in waiting:
                call_refs[result.id], calls[result.id] = waiting.pop(result.id)
                actions[result.id] = understand(calls[result.id], result)
        waiting.update((call.id, (ref, call)) for call in message.calls)
        events = events_of(message, calls, after_command=after_command)
        after_command = awaits_prompt(message)
        yield Step(ref, message, actions, call_refs, opens_reply, calls, events)


def with_remarks(steps: Sequence[Step]) -> Iterator[Step]:
    """Where a reply is several messages, text that more of the reply follows is a remark and no answer."""
    for step, following in zip(steps, [*steps[1:], None], strict=False):
        if following and following.message.role == "assistant" and step.says("answer"):
            remarks = [Said("remark", said.text) for said in step.says("answer")]
            yield step._replace(events=[*remarks, *step.says("proposed-plan")])
        else:
            yield step
