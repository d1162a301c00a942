"""Moving checkouts from one project to another, with their sessions and their share of what was learned.

A memory follows the sessions in which it was learned, or else the commit at which it was anchored. One of unknown
provenance goes to both projects, so that nothing is lost.
"""

import os
from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from msgspec.structs import replace
from sqlalchemy import Connection, column, delete, func, insert, select, table, update

from longthread.store import memories
from longthread.store.memories import Cause, Memory
from longthread.store.packing import pack_value, unpack_value
from longthread.store.project_identity import Identity, identify
from longthread.store.schema import checkouts, projects, sessions
from longthread.store.schema.imports import unrecorded
from longthread.store.schema.memory import memories as memory_rows
from longthread.store.schema.memory import memory_changes, notes
from longthread.store.schema.runs import runs
from longthread.store.schema.team import owned_memories
from longthread.store.sessions import renew_sessions
from longthread.store.sql import is_postgres

_INDEXED = [table(name, column("session_id")) for name in ("search_places", "search_sessions")]
_UNSURE = "it may be another project's, so restore it where it belongs"


@dataclass(frozen=True)
class Sides:
    """A project's checkouts by their paths. Those whose folder is gone are on neither side."""

    leaving: dict[str, Identity]
    staying: dict[str, Identity]
    gone: set[str]


@dataclass
class Moved:
    sessions: int = 0
    memories: int = 0
    copied: int = 0  # memories that both projects now have
    withheld: int = 0  # those of them that are private, and were archived in both


def take_sides(connection: Connection, project_id: int, leaves: Callable[[Identity], bool]) -> Sides:
    """Sort a project's checkouts into the two sides. It runs git, so call it outside a transaction."""
    paths = set(connection.scalars(select(checkouts.c.path).where(checkouts.c.project_id == project_id)))
    paths.update(connection.scalars(select(sessions.c.directory).where(sessions.c.project_id == project_id)))
    known = {path: identify(Path(path)) for path in paths if os.path.isdir(path)}  # noqa: PTH112 (it never raises)
    for path in paths - known.keys():  # a deleted subfolder, or a worktree that was kept inside the repository
        if around := next((each for each in known.values() if Path(path).is_relative_to(each.root)), None):
            known[path] = around
    leaving = {path: identity for path, identity in known.items() if leaves(identity)}
    return Sides(leaving, {path: known[path] for path in known.keys() - leaving.keys()}, paths - known.keys())


def move_share(connection: Connection, old: int, new: int, sides: Sides, *, was_mixed: bool = False) -> Moved:
    """`was_mixed` means that the sides were never meant to share.

    A memory from before one side existed is then the other's, and a private one of unknown provenance is sent to
    neither until the user has placed it.
    """
    leaving_since, staying_since = (_since(connection, side) for side in (sides.leaving, sides.staying))
    of_project = select(sessions.c.id, sessions.c.directory).where(sessions.c.project_id == old)
    folders = {row.id: row.directory for row in connection.execute(of_project)}
    leaves_with, stays_with = _holder(sides.leaving.values()), _holder(sides.staying.values())
    moved = Moved(sessions=_move_sessions(connection, old, new, sides.leaving))
    for memory in _memories(connection, old, new):
        sources = {folders.get(source.session) for source in memory.sources}
        leaves, stays = bool(sources & sides.leaving.keys()), bool(sources & sides.staying.keys())
        commits = {anchor.commit for anchor in memory.anchors if anchor.commit}
        if not (leaves or stays) and commits:
            leaves, stays = any(map(leaves_with, commits)), any(map(stays_with, commits))
            leaves, stays = leaves and not stays, stays and not leaves
        if not (leaves or stays) and was_mixed and not sides.gone:
            leaves = leaving_since <= memory.created_at < staying_since
            stays = staying_since <= memory.created_at < leaving_since
        if leaves and not stays and not memories.is_anothers(connection, memory):
            moved.memories += _move_memory(connection, memory, new)
        elif leaves or not stays:
            if was_mixed and not (leaves or memory.shareable) and memory.status == "active":
                memory = memories.write(connection, replace(memory, status="archived"), Cause("split", _UNSURE))
                moved.withheld += 1
            moved.copied += _copy_memory(connection, memory, new)
    loose = select(notes).where(notes.c.project_id == old, notes.c.session_id.is_(None), notes.c.closed_at.is_(None))
    there = set(connection.scalars(select(notes.c.text).where(notes.c.project_id == new)))
    for note in connection.execute(loose).mappings().all():
        if note["text"] not in there:
            connection.execute(insert(notes), {name: note[name] for name in note if name != "id"} | {"project_id": new})
    name = connection.scalar(select(projects.c.name).filter_by(id=old))
    names = sorted({each.name for each in sides.staying.values()})
    if names and name not in names and any(name == each.name for each in sides.leaving.values()):
        rename(connection, old, names[0])  # it was named after the folder that has left
    return moved


def rename(connection: Connection, project_id: int, name: str) -> bool:
    """Name a project. False if it is a team's, which this member may not name."""
    if is_postgres(connection):
        return bool(connection.scalar(select(func.longthread_rename(project_id, name))))
    return bool(connection.execute(update(projects).filter_by(id=project_id).values(name=name)).rowcount)


def move_all(connection: Connection, old: int, new: int, folders: Collection[str]) -> Moved:
    """Move everything to another project. What a team shares is copied, and stays the team's."""
    moved = Moved(sessions=_move_sessions(connection, old, new, folders))
    shared = select(owned_memories.c.id).filter_by(project_id=old, common=True)
    common = set(connection.scalars(shared)) if is_postgres(connection) else set()
    for memory in _memories(connection, old, new):
        carry = _copy_memory if memory.id in common else _move_memory
        moved.memories += carry(connection, memory, new)
    for rows in notes, runs:
        connection.execute(update(rows).where(rows.c.project_id == old).values(project_id=new))
    return moved


def _move_sessions(connection: Connection, old: int, new: int, folders: Collection[str]) -> int:
    which = (sessions.c.project_id == old) & sessions.c.directory.in_(list(folders))
    ids = select(sessions.c.id).where(which)
    if is_postgres(connection):  # a file's index notices by itself that they have left
        for rows in _INDEXED:
            connection.execute(delete(rows).where(rows.c.session_id.in_(ids)))
    for owned in notes, runs:
        connection.execute(update(owned).where(owned.c.session_id.in_(ids)).values(project_id=new))
    hints = {
        project_id: set(connection.scalars(select(unrecorded.c.hint).where(unrecorded.c.project_id == project_id)))
        for project_id in (old, new)
    }
    for hint in hints[old] - hints[new]:
        connection.execute(insert(unrecorded).values(project_id=new, hint=hint))
    there = update(checkouts).where(checkouts.c.project_id == old, checkouts.c.path.in_(list(folders)))
    connection.execute(there.values(project_id=new))
    renew_sessions(connection, which)
    return connection.execute(update(sessions).where(which).values(project_id=new)).rowcount


def _since(connection: Connection, side: dict[str, Identity]) -> float:
    """When its first repository was made, or its first session began, since it may have been cloned anew."""
    began = connection.scalars(select(sessions.c.created_at).where(sessions.c.directory.in_(list(side))))
    return min([*began, *(identity.born / 1e9 for identity in side.values())], default=0)


def _holder(identities: Collection[Identity]) -> Callable[[str], bool]:
    repositories = {identity.main: identity for identity in identities}.values()
    return cache(lambda commit: any(each.holds_any([commit]) for each in repositories))


def _memories(connection: Connection, old: int, new: int) -> list[Memory]:
    for project_id in sorted([old, new]):
        memories.hold(connection, project_id)
    ids = connection.scalars(select(memory_rows.c.id).where(memory_rows.c.project_id == old).order_by(memory_rows.c.id))
    return [memory for each in ids.all() if (memory := memories.find_memory(connection, each))]


def _twins(connection: Connection, memory: Memory, project_id: int) -> list[Memory]:
    twins = memories.find_duplicates(connection, project_id, memory.fingerprint)
    return [twin for twin in twins if twin.project_id == project_id]


def _move_memory(connection: Connection, memory: Memory, new: int) -> bool:
    """Move a memory with its id and history. True if it is active in its new project."""
    if memory.status == "active" and any(twin.status == "active" for twin in _twins(connection, memory, new)):
        memory = memories.write(connection, replace(memory, status="archived"), Cause("join", "it was known there"))
    for change in connection.execute(select(memory_changes).filter_by(memory_id=memory.id)).all():
        states = {name: unpack_value(body, Memory) for name in ("before", "after") if (body := getattr(change, name))}
        values = {
            name: pack_value(replace(state, project_id=state.project_id and new)) for name, state in states.items()
        }
        connection.execute(update(memory_changes).filter_by(id=change.id).values(values))
    connection.execute(update(memory_rows).filter_by(id=memory.id).values(project_id=new))
    return memory.status == "active"


def _copy_memory(connection: Connection, memory: Memory, new: int) -> bool:
    """Copy a memory, even a deleted one, so that it is not learned again. False if it is deleted or already there."""
    if _twins(connection, memory, new):
        return False
    history = memories.list_changes(connection, memory_id=memory.id)
    cause = Cause(history[0].cause.author if history else "split", f"copied from memory {memory.id} of another project")
    memories.write(connection, replace(memory, id=0, version=0, project_id=new), cause)
    return memory.status != "deleted"
