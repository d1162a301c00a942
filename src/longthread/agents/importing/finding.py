"""Which transcripts to import, and the project to which each belongs."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from longthread.agents.readers import Source, files_in, sources_at, sources_in
from longthread.agents.table import AGENTS
from longthread.errors import UserError
from longthread.git import find_root
from longthread.store.database import Database
from longthread.store.packing import storable
from longthread.store.projects import Checkout, checkout_at, register_checkout, unknown_checkout


@dataclass
class Found:
    sources: list[Source] = field(default_factory=list)
    named: set[Source] = field(default_factory=set)  # those whose own address was given
    errors: list[str] = field(default_factory=list)


def find_transcripts(paths: Sequence[Path], agents: Collection[str]) -> Found:
    """In these files and folders, or else where the agents keep theirs. No agents means all of them."""
    found = Found()
    usual = (place for agent in agents or AGENTS for place in AGENTS[agent].reader.places())
    folders = [path for path in paths if path.is_dir()] if paths else usual
    for path in paths:
        if not path.is_dir():
            sources = sources_at(path)
            found.sources += sources
            found.named.update(source for source in sources if source.address == str(path))
    _scan(folders, found)
    found.sources = [source for source in dict.fromkeys(found.sources) if not agents or source.agent in agents]
    return found


def _scan(places: Iterable[Path], found: Found) -> None:
    for path in dict.fromkeys(path for place in places for path in files_in(place)):  # agents can share a folder
        try:
            found.sources += sources_in(path)
        except UserError as error:
            found.errors.append(str(error))


def checkout_for(database: Database, directory: str) -> Checkout:
    """Of the folder in which a session ran, which may be gone."""
    path = Path(storable(directory))
    if not path.is_absolute():
        return unknown_checkout(database)
    try:
        if not path.is_dir():
            if known := checkout_at(database, str(path)):
                return known
            # A folder or worktree that was removed from a repository still belongs to it.
            path = find_root(next(above for above in path.parents if above.is_dir())) or path
        return register_checkout(database, path)
    except OSError:  # such as a folder that we may not enter
        return unknown_checkout(database)
