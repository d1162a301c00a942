"""Taking in what agents save for themselves, and following their edits and deletions.

A memory keeps the key of each entry that it came from, even once it is deleted. That is how it stays deleted.
"""

import math
import platform
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace
from sqlalchemy import Connection

from longthread.agents.saved import Saved
from longthread.agents.table import AGENTS
from longthread.config.config import Config
from longthread.config.project import for_project
from longthread.core.text import one_line
from longthread.errors import UserError
from longthread.git import digest
from longthread.knowledge.code.working_tree import WorkingTree
from longthread.knowledge.memory.anchors import AnchorFinder
from longthread.knowledge.memory.changes import IMPORT, USER, commit
from longthread.knowledge.memory.wording import clean, fingerprint, without_injected
from longthread.store import memories
from longthread.store.database import Database
from longthread.store.memories import Anchor, Cause, Memory, Origin
from longthread.store.projects import Checkout
from longthread.store.recording import is_recorded

AUTHOR = "agent's file"

_LONGEST = 1_200  # characters; the rest is in the file, which a reader is then told of
_MOST_ENTRIES = 500  # of one place
_MOST_MAPPED_AT_ONCE = 5  # while a request waits
_IMPORTANCE = 2  # below what was saved with longthread on purpose


class _Change(NamedTuple):
    origin: Origin  # as it is to be stored
    text: str = ""  # empty if the entry is gone


def take_in(database: Database, config: Config, checkout: Checkout, patience: float = math.inf) -> list[str]:
    """Gives a sentence for each agent whose files could not be read. Its memories stay as they are.

    Unless something has changed, it writes nothing and starts no git. `patience` bounds the search for anchors;
    what is left without them is tried again by a call that has no bound.
    """
    if not (database.sees_code and checkout.path and for_project(config, checkout.path).memory.from_agents):
        return []
    faults, found = [], list[tuple[str, Saved]]()
    for agent in AGENTS.values():
        try:
            found += [(agent.name, saved) for saved in agent.saved_memories(Path(checkout.path))]
        except (OSError, ValueError, UserError) as fault:
            faults.append(f"What {agent.name} has saved for itself could not be read: {fault}")
    machine = platform.node() if database.is_team else ""  # one member's machines may have the same paths
    with database.read() as connection:
        known = memories.with_origins(connection, checkout.project_id)
    changes = [each for agent, saved in found for each in _changes(agent, saved, known, machine, patience == math.inf)]
    if changes and is_recorded(database, checkout.project_id):
        _store(database, checkout, changes, patience)
    return faults


def _changes(agent: str, saved: Saved, known: list[Memory], machine: str, may_map: bool) -> Iterator[_Change]:
    root = str(saved.root or "")
    place = digest(f"{machine} {agent} {saved.place} {root}")
    stored = {each.key: (memory, each) for memory in known for each in memory.origins if each.key.startswith(place)}
    present: dict[str, _Change] = {}
    for entry in saved.entries[:_MOST_ENTRIES]:
        with suppress(UserError):  # nothing of it may be kept
            text = clean(one_line(without_injected(entry.text), _LONGEST))
            key = place + digest(f"{entry.file.name} {'' if entry.is_whole_file else fingerprint(text)}")
            present[key] = _Change(Origin(agent, key, str(entry.file), root, fingerprint(text)), text)
    for key, (memory, origin) in stored.items():  # first, so that an entry which has only moved finds its memory again
        if key not in present and origin.digest and memory.status != "deleted":
            yield _Change(replace(origin, digest=""))
    for key, change in present.items():
        if key not in stored:
            yield change
            continue
        memory, origin = stored[key]
        if memory.status != "deleted" and (origin.digest != change.origin.digest or (may_map and not origin.is_mapped)):
            yield change


def _store(database: Database, checkout: Checkout, changes: list[_Change], patience: float) -> None:
    texts = [text for origin, text in changes if text and origin.root]
    is_put_off = patience < math.inf and len(texts) > _MOST_MAPPED_AT_ONCE
    texts = [] if is_put_off else texts
    finder = AnchorFinder(tree := WorkingTree(Path(checkout.path), patience), texts)
    anchors = {text: finder.find(text) for text in texts}
    with database.write() as connection:
        memories.hold(connection, checkout.project_id)
        follower = _Follower(connection, checkout.project_id, is_team=database.is_team)
        for origin, text in changes:
            follower.follow(replace(origin, is_mapped=not (is_put_off or tree.gave_up)), text, anchors.get(text, ()))


class _Follower:
    def __init__(self, connection: Connection, project_id: int, *, is_team: bool) -> None:
        self._connection, self._project_id, self._is_team = connection, project_id, is_team
        known = memories.with_origins(connection, project_id)
        self._ids = {origin.key: memory.id for memory in known for origin in memory.origins}
        self._corrected = memories.former_wordings(connection, project_id, (USER, IMPORT))

    def follow(self, origin: Origin, text: str, anchors: tuple[Anchor, ...]) -> None:
        if not (memory := memories.find_memory(self._connection, self._ids.get(origin.key, 0))):
            if text:
                self._add(origin, text, anchors)
            return
        (before,) = (each for each in memory.origins if each.key == origin.key)
        if memory.status == "deleted":
            return
        is_reworded = before.digest not in ("", memory.fingerprint)
        if is_reworded or (memory.status == "archived" and not self._was_dropped(memory)):
            self._write(memory, origin, "changed in")  # what was decided here stands
        elif not text:
            self._release(memory, origin)
        elif origin.digest == memory.fingerprint:
            self._write(replace(memory, status="active", anchors=memory.anchors or anchors), origin, "found again in")
        elif self._is_only_from(memory, origin) and not self._twin(origin):
            wanted = replace(memory, text=text, anchors=anchors, independent=False, status="active")
            self._write(wanted, origin, "edited in")
        else:
            self._release(memory, replace(origin, key="", digest=""), instead_of=origin.key)
            self._add(origin, text, anchors)

    def _add(self, origin: Origin, text: str, anchors: tuple[Anchor, ...]) -> None:
        if not (twin := self._twin(origin)):
            scope = self._project_id if origin.root else None
            new = Memory(project_id=scope, text=text, importance=_IMPORTANCE, shareable=False, anchors=anchors)
            self._write(new, origin, "saved in")
        elif self._is_team and twin.shareable:  # teammates are not to see the paths of a member's files
            return
        elif twin.status == "deleted":
            origins = (*twin.origins, Origin(origin.agent, origin.key))
            memories.write(self._connection, replace(twin, origins=origins), Cause(AUTHOR, "left deleted"))
        else:
            self._write(replace(twin, status="active") if self._was_dropped(twin) else twin, origin, "also saved in")

    def _release(self, memory: Memory, origin: Origin, instead_of: str = "") -> None:
        memory = replace(memory, origins=tuple(each for each in memory.origins if each.key != instead_of))
        goes = self._is_only_from(memory, origin) and not memory.pinned
        self._write(replace(memory, status="archived") if goes else memory, origin, "no longer in")

    def _write(self, memory: Memory, origin: Origin, what: str) -> None:
        others = [each for each in memory.origins if each.key != origin.key]
        wanted = replace(memory, origins=(*others, origin) if origin.key else tuple(others))
        with suppress(UserError):  # another memory has come to say the same, or the user has deleted such a one
            self._ids[origin.key] = commit(self._connection, wanted, Cause(AUTHOR, f"{what} {origin.file}")).id

    def _twin(self, origin: Origin) -> Memory | None:
        twins = memories.find_duplicates(self._connection, self._project_id, origin.digest)
        corrected = memories.find_memory(self._connection, self._corrected.get(origin.digest, 0))
        return min(twins, key=lambda twin: ("active", "deleted", "archived").index(twin.status), default=corrected)

    def _is_only_from(self, memory: Memory, origin: Origin) -> bool:
        """False if it was first saved with longthread, or another entry says it too."""
        changes = memories.list_changes(self._connection, memory_id=memory.id)
        is_ours = bool(changes) and changes[0].cause.author == AUTHOR
        return is_ours and not any(each.digest and each.key != origin.key for each in memory.origins)

    def _was_dropped(self, memory: Memory) -> bool:
        """Whether it is archived only because its entry went."""
        changes = memories.list_changes(self._connection, memory_id=memory.id)
        turns = [each for each in changes if each.before and each.before.status != each.after.status]
        return memory.status == "archived" and bool(turns) and turns[-1].cause.author == AUTHOR
