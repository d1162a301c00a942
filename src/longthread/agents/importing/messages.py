"""A transcript as the messages that its agent sends, so that the session can go on through the proxy.

They need not be exact: the aligner stays on a branch while the user's words and the ids of the calls agree. Reasoning
is left out, since a provider takes it back only with a signature that is valid for the request.
"""

from typing import NamedTuple

from longthread.agents.readers import Event, Transcript
from longthread.agents.transcripts.transcript import NO_RESULT
from longthread.core.dialects import DIALECTS
from longthread.core.turns import Result
from longthread.jsontext import JsonObject


class Item(NamedTuple):
    time: float
    message: JsonObject


def write_messages(transcript: Transcript) -> list[Item]:
    events, dialect = _settled(transcript.events), DIALECTS[transcript.dialect]
    written = dialect.write([turn for _, turn in events], joins_user_turns=transcript.joins_user_turns)
    return [Item(events[at].time, message) for at, message in written]


def _settled(events: list[Event]) -> list[Event]:
    """Without the results of a last round that is still running."""
    end = len(events)
    while end and isinstance(events[end - 1].turn, Result):
        end -= 1
    return events[:end] if any(turn.text == NO_RESULT for _, turn in events[end:]) else events
