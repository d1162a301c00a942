"""Agents' own transcripts, read as dialect-neutral turns."""

from collections.abc import Iterable
from pathlib import Path
from typing import Protocol

from longthread.agents.table import AGENTS
from longthread.agents.transcripts.transcript import (
    Event,
    LeftOut,
    Problem,
    Source,
    Transcript,
    paired,
    with_real_times,
)
from longthread.core.turns import Result
from longthread.errors import UserError

__all__ = [
    "Event",
    "Problem",
    "Source",
    "Transcript",
    "files_in",
    "read",
    "sources_at",
    "sources_in",
]

_SUFFIXES = (".jsonl", ".jsonl.zst", ".db")


class Reader(Protocol):
    """What `agents/NAME/transcript.py` defines."""

    def places(self) -> Iterable[Path]:
        """The files or folders in which the agent keeps its transcripts."""

    def sources(self, path: Path) -> list[Source]:
        """The sessions in a file, oldest first; none if it is not this agent's. It reads little of the file."""

    def read(self, source: Source) -> Transcript: ...


def files_in(place: Path) -> list[Path]:
    """The files that may be transcripts."""
    found = place.rglob("*") if place.is_dir() else [place]
    return sorted(path for path in found if path.name.endswith(_SUFFIXES) and path.is_file())


def sources_in(path: Path) -> list[Source]:
    return next(filter(None, (agent.reader.sources(path) for agent in AGENTS.values())), [])


def sources_at(address: Path) -> list[Source]:
    """The sessions at an address that the user gave: a file, or `FILE#SESSION` for one session of a database."""
    name, _, session = str(address).rpartition("#")
    if name and not address.exists() and Path(name).is_file():
        if not (found := [source for source in sources_at(Path(name)) if source.id == session]):
            raise UserError(f"{name} holds no session {session!r}. `longthread import --dry-run` lists its sessions.")
    elif not (found := sources_in(address)):
        raise UserError(
            f"{address} is not a transcript of a known agent ({', '.join(AGENTS)}). "
            "`longthread import --dry-run` lists the transcripts of this project."
        )
    return found


def read(source: Source) -> Transcript:
    transcript = AGENTS[source.agent].reader.read(source)
    found = _results(transcript)
    transcript.events, *transcript.branches = (
        paired(with_real_times(events)) for events in (transcript.events, *transcript.branches)
    )
    transcript.left_out |= {(LeftOut.UNPAIRED_RESULT, result) for result in found - _results(transcript)}
    transcript.problems = sorted(set(transcript.problems))
    return transcript


def _results(transcript: Transcript) -> set[tuple[str, str]]:
    turns = (turn for events in (transcript.events, *transcript.branches) for _, turn in events)
    return {(turn.call_id, turn.text) for turn in turns if isinstance(turn, Result)}
