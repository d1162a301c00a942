"""Agents' own transcripts, read as dialect-neutral turns. A new agent is one module and one line in `READERS`."""

from pathlib import Path
from typing import Protocol

from longthread.agents.transcripts import pi
from longthread.agents.transcripts.jsonl import Line, read_lines
from longthread.agents.transcripts.transcript import Event, Problem, Transcript, as_sent
from longthread.errors import UserError

__all__ = ["READERS", "Event", "Problem", "Transcript", "read_transcript"]


class Reader(Protocol):
    WHERE: str  # where the agent keeps its transcripts

    def recognises(self, lines: list[Line]) -> bool: ...

    def read(self, lines: list[Line]) -> Transcript: ...


READERS: dict[str, Reader] = {"Pi": pi}


def read_transcript(path: Path) -> Transcript:
    """The conversation in `path`, as a history that a provider would accept."""
    lines, problems = read_lines(path)
    reader = next((reader for reader in READERS.values() if reader.recognises(lines)), None)
    if reader is None:
        places = "; ".join(f"{agent} keeps its own in {reader.WHERE}" for agent, reader in READERS.items())
        raise UserError(f"{path} is not a transcript of a known agent. {places}.")
    transcript = reader.read(lines)
    transcript.events = as_sent(transcript.events)
    transcript.problems = sorted(problems + transcript.problems)
    return transcript
