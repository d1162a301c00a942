"""Cutting the messages that are still in view into finished pieces of work."""

from collections.abc import Iterable, Iterator

from longthread.core.agents.voices import user_words
from longthread.core.messages import Entry, Message
from longthread.core.refs import Span

# Both are below the counts at which a fold cuts, so that a span becomes one block.
_MESSAGES_AT_A_TASK, _MESSAGES_IN_A_LOOP = 48, 72
_LONGER_IN_A_LOOP = 4


def opens_task(message: Message) -> bool:
    return not message.results and bool(user_words(message))


def finished_spans(entries: Iterable[Entry], tokens: int, *, closed: bool) -> Iterator[Span]:
    """A span ends where the user speaks once it has about `tokens`, or much later at a reply.

    A cut depends only on what lies before it, so it stays as the session grows. `closed`: the rest is finished too.
    """
    refs: list[int] = []
    size, in_reply = 0, False
    for ref, message in entries:
        if opens_task(message):
            full = size >= tokens or len(refs) >= _MESSAGES_AT_A_TASK
        else:
            opens_reply = message.role == "assistant" and not in_reply
            full = opens_reply and (size >= tokens * _LONGER_IN_A_LOOP or len(refs) >= _MESSAGES_IN_A_LOOP)
        if full:
            yield Span(refs[0], refs[-1])
            refs, size = [], 0
        refs.append(ref)
        size += message.tokens()
        in_reply = message.role == "assistant"
    if closed and refs:
        yield Span(refs[0], refs[-1])
