"""Memories, and the history of each. `write` is the only way in which one changes."""

import time
from collections.abc import Collection, Sequence
from functools import lru_cache
from typing import Any, Literal

from msgspec import Struct
from msgspec.structs import asdict, replace
from sqlalchemy import ColumnElement, Connection, Row, Select, delete, func, insert, or_, select, update

from longthread.errors import UserError
from longthread.store.database import Database
from longthread.store.packing import pack_value, storable, unpack_value
from longthread.store.schema.memory import memories, memory_changes
from longthread.store.schema.team import change_reasons, owned_changes, owned_memories
from longthread.store.sql import is_postgres, lock, lock_for_all, typed_in

Status = Literal["active", "archived", "deleted"]
Basis = Literal["code", "lines", "exists", "name", "absent"]  # what an anchor needs of its place

OVERVIEW, PRIMERS = "overview", "primers"  # each is kept up by dreamer tasks of its own
CATEGORIES = ("rules", "architecture", "constraints", "config", "naming", OVERVIEW, PRIMERS)
IMPORTANCES = range(1, 6)
_LARGEST_ID = 2**31 - 1
_BEST = memories.c.pinned.desc(), memories.c.importance.desc(), memories.c.created_at.desc(), memories.c.id.desc()
_OWN_REASON = func.coalesce(
    select(change_reasons.c.reason).where(change_reasons.c.change_id == memory_changes.c.id).scalar_subquery(),
    memory_changes.c.reason,
)


class Anchor(Struct, frozen=True):
    """The code on which a memory rests, as it was when the memory was last known to be true."""

    path: str  # from the root; a folder ends in a slash; empty for what is absent from the whole repository
    symbol: str  # empty for the whole file
    digest: str
    file_digest: str = ""
    commit: str = ""
    text: str = ""  # redacted; empty if it is long
    basis: Basis = "code"
    meaning: str = ""  # the digest of its tokens
    names: tuple[str, ...] = ()  # from the memory's text: what the code must use or, if `absent`, must not
    lines: tuple[tuple[int, str], ...] = ()  # that must stay: the number of tokens in each, and their digest
    confirmed: tuple[str, ...] = ()  # earlier meanings for which the memory held; if `absent`, the known sightings


class Source(Struct, frozen=True):
    session: str
    ref: int


class Origin(Struct, frozen=True):
    """Where an agent has saved a memory in its own files."""

    agent: str  # claude, codex or gemini
    key: str  # a hash that names the entry, whatever it says
    file: str = ""
    root: str = ""  # the folder in which that agent has it; empty for all
    digest: str = ""  # the fingerprint of the entry as it was last read; empty once the agent has dropped it
    is_mapped: bool = True  # False if there was no time to look for its anchors


class Memory(Struct, frozen=True, kw_only=True):
    id: int = 0  # until it is stored
    project_id: int | None
    text: str
    fingerprint: str = ""
    category: str = "rules"
    importance: int = 3
    pinned: bool = False
    shareable: bool = True
    independent: bool = False
    status: Status = "active"
    version: int = 0
    created_at: float = 0
    updated_at: float = 0
    sources: tuple[Source, ...] = ()
    anchors: tuple[Anchor, ...] = ()
    origins: tuple[Origin, ...] = ()

    @property
    def scope(self) -> str:
        return "user" if self.project_id is None else "project"


class Cause(Struct, frozen=True):
    """Who makes a change, and why."""

    author: str  # user, import, agent, historian, or dreamer:TASK
    reason: str = ""
    run: str | None = None  # changes that share one can be undone together
    undoes: int | None = None


class Change(Struct, frozen=True):
    id: int
    cause: Cause
    before: Memory | None
    after: Memory


class ChangedMeanwhile(UserError):
    def __init__(self, memory_id: int) -> None:
        super().__init__(f"Memory {memory_id} was changed meanwhile, and is left as it is. Look at it and try again.")
        self.memory_id = memory_id


def write(connection: Connection, wanted: Memory, cause: Cause) -> Memory:
    """Store a new memory, or a changed copy of one. The copy's version must still be the stored one."""
    before = find_memory(connection, wanted.id, to_change=True) if wanted.id else None
    if wanted.id and (before is None or before.version != wanted.version):
        raise ChangedMeanwhile(wanted.id)
    if wanted == before:
        return wanted
    now = time.time()
    after = replace(wanted, version=wanted.version + 1, created_at=wanted.created_at or now, updated_at=now)
    if before:
        _check_sharing(connection, before, after)
        connection.execute(update(memories).where(memories.c.id == after.id), _row(after))
    else:
        after = replace(after, id=connection.execute(insert(memories).returning(memories.c.id), _row(after)).one().id)
    states = {"before": pack_value(before) if before else None, "after": pack_value(after)}
    row = asdict(cause) | states | {"memory_id": after.id, "reason": storable(cause.reason)}
    if _stays_in_view(before, after) and _is(connection, after, owned_memories.c.common):
        common = insert(owned_changes).values(row | {"reason": "", "common": True}).returning(owned_changes.c.id)
        connection.execute(insert(change_reasons).values(change_id=connection.scalar(common), reason=row["reason"]))
    else:
        connection.execute(insert(memory_changes), row)
    return after


def hold(connection: Connection, project_id: int | None) -> None:
    """Take the lock that keeps others from adding a duplicate memory until the transaction ends."""
    lock(connection, "memories")
    if project_id is not None:
        lock_for_all(connection, "memories", project_id)


def is_anothers(connection: Connection, memory: Memory) -> bool:
    """Whether a teammate first wrote it."""
    return _is(connection, memory, owned_memories.c.owner_id != func.longthread_user())


def find_memory(connection: Connection, memory_id: int, *, to_change: bool = False) -> Memory | None:
    if not 0 < memory_id <= _LARGEST_ID:
        return None
    query = select(memories).where(memories.c.id == typed_in(memory_id))
    row = connection.execute(query.with_for_update() if to_change else query).first()
    return _memory(row) if row else None


def find_duplicates(connection: Connection, project_id: int | None, fingerprint: str) -> list[Memory]:
    """The memories with the same wording, including archived and deleted ones."""
    query = select(memories).where(memories.c.fingerprint == fingerprint, _seen_from(project_id))
    return [_memory(row) for row in connection.execute(query.order_by(memories.c.id))]


def with_origins(connection: Connection, project_id: int) -> list[Memory]:
    """The project's and the user's memories that an agent has or had in its own files, of any status."""
    query = select(memories).where(memories.c.origins.is_not(None), _seen_from(project_id))
    return [_memory(row) for row in connection.execute(query)]


def list_memories(
    database: Database,
    project_id: int | None,
    statuses: Sequence[Status] = ("active",),
    limit: int | None = None,
    *,
    category: str | None = None,
) -> list[Memory]:
    """The project's and the user's memories, best first."""
    with database.read() as connection:
        return [_memory(row) for row in connection.execute(_listing(project_id, tuple(statuses), limit, category))]


def list_facts(database: Database, project_id: int, limit: int) -> list[Memory]:
    """As `list_memories`, less the overview and the primers that are not pinned."""
    with database.read() as connection:
        return [_memory(row) for row in connection.execute(_listing_of_facts(project_id, limit))]


@lru_cache  # requests wait for these, and building a statement takes longer than running it
def _listing(
    project_id: int | None, statuses: tuple[Status, ...], limit: int | None, category: str | None
) -> Select[Any]:
    query = select(memories).where(_seen_from(project_id), memories.c.status.in_(statuses)).order_by(*_BEST)
    return (query.filter_by(category=category) if category else query).limit(limit)


@lru_cache
def _listing_of_facts(project_id: int, limit: int) -> Select[Any]:
    is_fact = memories.c.category.not_in([OVERVIEW, PRIMERS]) | (memories.c.pinned & (memories.c.category == PRIMERS))
    return _listing(project_id, ("active",), limit, None).where(is_fact)


def list_changes(connection: Connection, **wanted: int | str) -> list[Change]:
    """Oldest first, chosen by `id`, `memory_id` or `run`."""
    why = _OWN_REASON if is_postgres(connection) else memory_changes.c.reason
    query = select(memory_changes, why.label("why")).filter_by(**wanted).order_by(memory_changes.c.id)
    return [
        Change(
            row.id,
            Cause(row.author, row.why, row.run, row.undoes),
            unpack_value(row.before, Memory) if row.before else None,
            unpack_value(row.after, Memory),
        )
        for row in connection.execute(query)
    ]


def undone_changes(connection: Connection) -> set[int]:
    return set(connection.scalars(select(memory_changes.c.undoes).where(memory_changes.c.undoes.is_not(None))))


def former_wordings(connection: Connection, project_id: int, authors: Collection[str] | None) -> dict[str, int]:
    """The id of each memory that these authors (None: any) have changed, by the fingerprints that it had before."""
    wanted = [_seen_from(project_id), memory_changes.c.undoes.is_(None)]
    wanted += [] if authors is None else [memory_changes.c.author.in_(authors)]
    befores = connection.scalars(select(memory_changes.c.before).join(memories).where(*wanted))
    return {(memory := unpack_value(before, Memory)).fingerprint: memory.id for before in befores if before}


def erase(connection: Connection, memory: Memory, cause: Cause) -> None:
    """Leave only the tombstone: no text, anchors, sources or history."""
    origins = tuple(Origin(each.agent, each.key) for each in memory.origins)  # so that it is not taken in again
    write(connection, replace(memory, text="", anchors=(), sources=(), origins=origins, status="deleted"), cause)
    connection.execute(delete(memory_changes).where(memory_changes.c.memory_id == memory.id))


def keep_out(database: Database, gone: Sequence[Memory]) -> None:
    """Leave a tombstone for each of these that an agent still has, after its whole project was purged."""
    with database.write() as connection:
        for memory in gone:
            if memory.origins and not find_memory(connection, memory.id):
                origins = tuple(Origin(each.agent, each.key) for each in memory.origins)
                stone = Memory(
                    project_id=memory.project_id, text="", shareable=False, status="deleted", origins=origins
                )
                write(connection, stone, Cause("user"))


def _is(connection: Connection, memory: Memory, in_a_team: ColumnElement[bool]) -> bool:
    query = select(in_a_team).where(owned_memories.c.id == memory.id)
    return is_postgres(connection) and bool(connection.scalar(query))


def _stays_in_view(before: Memory | None, after: Memory) -> bool:
    """Whether teammates may see a change. Its record holds the old and the new state, so both must be shared."""
    return before is None or (before.project_id, before.shareable) == (after.project_id, after.shareable)


def _check_sharing(connection: Connection, before: Memory, after: Memory) -> None:
    if not _stays_in_view(before, after) and is_anothers(connection, before):
        raise UserError(f"Memory {before.id} is a teammate's, so only they can make it private. You can archive it.")


def _seen_from(project_id: int | None) -> ColumnElement[bool]:
    return or_(memories.c.project_id == project_id, memories.c.project_id.is_(None))


def _row(memory: Memory) -> dict[str, Any]:
    row = asdict(memory) | {"sources": pack_value(memory.sources), "anchors": pack_value(memory.anchors)}
    row["origins"] = pack_value(memory.origins) if memory.origins else None
    del row["id"]
    return row


def _memory(row: Row[Any]) -> Memory:
    sources, anchors = unpack_value(row.sources, tuple[Source, ...]), unpack_value(row.anchors, tuple[Anchor, ...])
    fields: dict[str, Any] = {**row._asdict(), "sources": sources, "anchors": anchors}
    fields["origins"] = unpack_value(row.origins, tuple[Origin, ...]) if row.origins else ()
    return Memory(**fields)
