"""Following a project's sessions: their messages, digests and summaries."""

from collections.abc import Iterator

from longthread.kernel.refs import BlockRef, Span
from longthread.search import items
from longthread.search.index import Index, transaction
from longthread.search.items import Item, cut
from longthread.search.messages import MessageReader
from longthread.store import folds, journal, wishes
from longthread.store.database import Database
from longthread.store.extents import Extent, blocks_after, refs_after, session_extents

# One step is one transaction, which others who write to the index wait for.
_MESSAGES_A_STEP, _BYTES_A_STEP, _BLOCKS_A_STEP = 200, 200_000, 50


def follow_sessions(index: Index, database: Database, project_id: int) -> Iterator[None]:
    """Yields before each step of work."""
    # In this order, so that a session which another process indexes in between is not taken for a deleted one.
    indexed = {session: Extent(*extent) for session, *extent in index.execute("SELECT * FROM sessions")}
    stored = session_extents(database, project_id)
    for session_id, extent in list(indexed.items()):
        # The index is ahead after the store was restored from a backup. The lost refs will name other messages.
        if session_id not in stored or _is_behind(stored[session_id], extent):
            with transaction(index):
                items.remove_session(index, session_id)
            del indexed[session_id]
    for session_id, goal in stored.items():
        done: Extent | None = indexed.get(session_id, Extent())
        while done is not None and _is_behind(done, goal):
            yield
            done = _step(index, database, session_id, done, goal)


def indexed_extent(index: Index, session_id: str) -> Extent:
    query = "SELECT message, block, revision FROM sessions WHERE id = ?"
    return Extent(*next(index.execute(query, (session_id,)), ()))


def _is_behind(extent: Extent, other: Extent) -> bool:
    return any(ours < theirs for ours, theirs in zip(extent, other, strict=True))


def _step(index: Index, database: Database, session_id: str, done: Extent, goal: Extent) -> Extent | None:
    """How far the session is indexed afterwards; None if it has been deleted."""
    reader = MessageReader(index, session_id)
    if done.message < goal.message:
        found, last = _messages(database, session_id, reader, done.message)
        reached = done._replace(message=last or goal.message)
    elif done.block < goal.block:
        numbers = blocks_after(database, session_id, done.block, _BLOCKS_A_STEP)
        found = list(_digests(database, session_id, numbers))
        reached = done._replace(block=max(numbers, default=goal.block))
    else:
        found = list(_summaries(database, session_id, done.revision, goal.revision))
        reached = done._replace(revision=goal.revision)
    with transaction(index):
        if wishes.revision(database, session_id) is None:
            return None
        if (by_another := indexed_extent(index, session_id)) != done:
            return by_another
        items.add(index, found)
        reader.save_calls()
        index.execute("REPLACE INTO sessions VALUES (?, ?, ?, ?)", (session_id, *reached))
    return reached


def _messages(database: Database, session_id: str, reader: MessageReader, after: int) -> tuple[list[Item], int]:
    found, size, last = [], 0, 0
    for stored in journal.read(database, session_id, refs_after(database, session_id, after, _MESSAGES_A_STEP)):
        found.append(reader.read(stored))
        size, last = size + len(stored.json), stored.ref
        if size >= _BYTES_A_STEP:
            break
    return found, last


def _digests(database: Database, session_id: str, numbers: list[int]) -> Iterator[Item]:
    """A merged block only repeats lines of those below it, and a summary is indexed for itself."""
    for number in numbers:
        block = folds.find_block(database, session_id, number)
        if block and not (block.children or block.summary):
            passages = cut("\n".join(note.render() for note in block.notes), prose=False)
            time = _time_of(database, session_id, block.last)
            yield Item("block", str(BlockRef(number)), "digest", time, passages, session_id)


def _summaries(database: Database, session_id: str, after: int, through: int) -> Iterator[Item]:
    for summary in wishes.list_summaries(database, session_id):
        if after < summary.number <= through:
            span, time = Span(summary.first, summary.last), _time_of(database, session_id, summary.last)
            yield Item("block", str(span), "summary", time, cut(summary.text, prose=True), session_id)


def _time_of(database: Database, session_id: str, ref: int) -> float:
    return next((stored.created_at for stored in journal.read(database, session_id, [ref])), 0.0)
