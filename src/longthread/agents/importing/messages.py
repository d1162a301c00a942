"""A transcript as the messages that its agent sends, so that the session can go on through the proxy.

They need not be exact: the aligner stays on a branch while the user's words and the ids of the calls agree. Reasoning
is left out, since a provider takes it back only with a signature that is valid for the request.
"""

from collections import Counter
from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

from longthread.agents.readers import Event, Transcript
from longthread.agents.transcripts.transcript import NO_RESULT, LeftOut
from longthread.core.dialects import DIALECTS
from longthread.core.turns import Reply, Result
from longthread.jsontext import JsonObject


class Item(NamedTuple):
    time: float
    message: JsonObject


def write_messages(transcript: Transcript) -> list[Item]:
    return _write(transcript, _settled(transcript.events))


def write_branches(transcript: Transcript) -> Iterator[list[Item]]:
    """A round that was abandoned half way keeps the results that it has."""
    for events in transcript.branches:
        end = len(_settled(events))
        yield _write(transcript, events[:end] + [event for event in events[end:] if event.turn.text != NO_RESULT])


def count_left_out(transcript: Transcript) -> Counter[LeftOut]:
    """What the reader has left out, and what is left out here."""
    left_out = {*transcript.left_out, *((LeftOut.SUMMARY, each) for each in transcript.compactions)}
    for time, turn in chain(transcript.events, *transcript.branches):
        if isinstance(turn, Reply) and turn.reasoning.strip():
            left_out.add((LeftOut.REASONING, (time, turn.reasoning)))
        if isinstance(turn, Result) and turn.images and transcript.dialect == "chat":  # it has no place for them
            left_out.add((LeftOut.TOOL_IMAGE, turn.call_id))
    unsettled = transcript.events[len(_settled(transcript.events)) :]
    left_out |= {(LeftOut.OPEN_ROUND, at) for at, (_, turn) in enumerate(unsettled) if turn.text != NO_RESULT}
    return Counter(sorted(what for what, _ in left_out))


def _write(transcript: Transcript, events: list[Event]) -> list[Item]:
    turns = [turn for _, turn in events]
    written = DIALECTS[transcript.dialect].write(turns, joins_user_turns=transcript.joins_user_turns)
    return [Item(events[at].time, message) for at, message in written]


def _settled(events: list[Event]) -> list[Event]:
    """Without the results of a last round that is still running."""
    end = len(events)
    while end and isinstance(events[end - 1].turn, Result):
        end -= 1
    return events[:end] if any(turn.text == NO_RESULT for _, turn in events[end:]) else events
