"""The instructions ahead of a conversation's first reply.

An agent renews them when it resumes, so a view takes them from each request and not from the journal.
"""

from dataclasses import dataclass
from itertools import takewhile
from typing import Self

from longthread.kernel.messages import Context, Message


@dataclass(frozen=True)
class Opening:
    length: int
    lead: int  # how many system messages come before everything else
    instructions: list[int]  # the indices of the other system messages
    context: list[tuple[int, str]]  # the agent's own text in user messages, by index

    @classmethod
    def of(cls, messages: list[Message]) -> Self:
        opening = list(takewhile(lambda message: message.role != "assistant", messages))
        lead = len(list(takewhile(lambda message: message.role == "system", opening)))
        rest = list(enumerate(opening))[lead:]
        return cls(
            len(opening),
            lead,
            [index for index, message in rest if message.role == "system"],
            [(index, part.text) for index, message in rest for part in message.parts if isinstance(part, Context)],
        )
