"""The instructions ahead of a conversation's first reply.

An agent renews them when it resumes, so a view takes them from each request and not from the journal.
"""

import re
from dataclasses import dataclass
from itertools import takewhile
from typing import Self

from longthread.core.messages import Context, Message, plain_text
from longthread.core.text import defuse, encode

OUR_TOOLS = re.compile(rb"ctx_expand|mcp__longthread")


@dataclass(frozen=True)
class Preamble:
    length: int
    lead: int  # how many system messages come before everything else
    instructions: list[int]  # the indices of the other system messages
    context: list[tuple[int, str]]  # the agent's own text in user messages, by index
    names_our_tools: bool  # some agents list their tools in a system message
    summarised_up_to: int = 0  # if the agent has compacted: the ref in our summary
    shared_with_summary: int | None = None  # the index of a message that holds our summary and something else

    @classmethod
    def of(cls, messages: list[Message]) -> Self:
        opening = list(takewhile(lambda message: message.role != "assistant", messages))
        lead = len(list(takewhile(lambda message: message.role == "system", opening)))
        rest = list(enumerate(opening))[lead:]
        return cls(
            len(opening),
            lead,
            [index for index, message in rest if message.role == "system"],
            [
                (index, defuse(part.text))
                for index, message in rest
                for part in message.parts
                if isinstance(part, Context)
            ],
            cls.mention_tools(messages),
        )

    @staticmethod
    def mention_tools(messages: list[Message]) -> bool:
        return any(OUR_TOOLS.search(encode(plain_text(message))) for message in messages if message.role == "system")
