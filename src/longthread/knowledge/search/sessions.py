"""Following a project's sessions: their messages, digests and summaries."""

from collections.abc import Generator, Iterator

from longthread.core.refs import BlockRef, Span, parse_ref
from longthread.knowledge.search.index import Edition, Index
from longthread.knowledge.search.items import Item, Kind, cut
from longthread.knowledge.search.messages import MessageReader
from longthread.store import controls, folds, journal
from longthread.store.database import Database
from longthread.store.extents import Extent, blocks_after, refs_after, session_extents

# One step is one transaction, which others who write to the index wait for.
_MESSAGES_A_STEP, _BYTES_A_STEP, _BLOCKS_A_STEP = 200, 200_000, 50
_PASSAGES_A_STEP = 1_000  # of one very long message
_KINDS: tuple[Kind, ...] = ("message", "block")


def follow_sessions(index: Index, database: Database, project_id: int) -> Iterator[None]:
    """Yields before each step of work."""
    # In this order, so that a session which another process indexes in between is not taken for a deleted one.
    indexed = index.extents()
    stored = session_extents(database, project_id)
    for session_id, extent in list(indexed.items()):
        # The index is ahead after the store was restored from a backup. The lost refs will name other messages.
        if session_id not in stored or _is_behind(stored[session_id], extent):
            with index.writing(_KINDS):
                index.remove_session(session_id)
            del indexed[session_id]
    for session_id, goal in stored.items():
        done: Extent | None = indexed.get(session_id, Extent())
        while done is not None and _is_behind(done, goal):
            yield
            done = yield from _step(index, database, session_id, done, goal)


def _is_behind(extent: Extent, other: Extent) -> bool:
    return any(ours < theirs for ours, theirs in zip(extent, other, strict=True))


def _step(
    index: Index, database: Database, session_id: str, done: Extent, goal: Extent
) -> Generator[None, None, Extent | None]:
    """How far the session is indexed afterwards; None if it has been deleted."""
    reader = MessageReader(index, session_id)
    outdated: set[Edition] = set()
    if done.message < goal.message:
        found, last = _messages(database, session_id, reader, done.message)
        reached = done._replace(message=last or goal.message)
        if len(found) == 1 and len(found[0].passages) > _PASSAGES_A_STEP:
            yield from _add_in_parts(index, found.pop(), done)
    elif done.block < goal.block:
        numbers = blocks_after(database, session_id, done.block, _BLOCKS_A_STEP)
        found = list(_digests(database, session_id, numbers))
        reached = done._replace(block=max(numbers, default=goal.block))
    else:
        found, outdated = _summaries(index, database, session_id)
        reached = done._replace(revision=goal.revision)
    with index.writing(_KINDS):
        if not index.hold_session(session_id):
            return None
        if (by_another := index.extent(session_id)) != done:
            return by_another
        index.add(found)
        index.remove("block", outdated, session_id)  # afterwards, so that text which stays keeps its vector
        index.advance(session_id, reached, reader.calls_to_keep())
    return reached


def _add_in_parts(index: Index, item: Item, done: Extent) -> Iterator[None]:
    """Each part is an edition of the message, so that work which was cut off goes on from there."""
    for start in range(0, len(item.passages), _PASSAGES_A_STEP):
        with index.writing(_KINDS):
            if not index.hold_session(item.session) or index.extent(item.session) != done:
                return
            if is_new := Edition(item.ref, str(start)) not in index.editions("message", item.session):
                index.add([item._replace(passages=item.passages[start : start + _PASSAGES_A_STEP], version=str(start))])
        if is_new:
            yield


def _messages(database: Database, session_id: str, reader: MessageReader, after: int) -> tuple[list[Item], int]:
    """A message that is longer than a step comes alone."""
    found, size, last = list[Item](), 0, 0
    for stored in journal.read(database, session_id, refs_after(database, session_id, after, _MESSAGES_A_STEP)):
        if found and len(stored.json) >= _BYTES_A_STEP:
            break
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


def _summaries(index: Index, database: Database, session_id: str) -> tuple[list[Item], set[Edition]]:
    """Those that the index lacks, and those that a rebuild has replaced."""
    indexed = {edition for edition in index.editions("block", session_id) if isinstance(parse_ref(edition.ref), Span)}
    stored = {Edition(str(each.span), str(each.number)): each for each in controls.list_summaries(database, session_id)}
    found = []
    for edition, summary in stored.items():
        if edition not in indexed:
            time, passages = _time_of(database, session_id, summary.last), cut(summary.text, prose=True)
            found.append(Item("block", edition.ref, "summary", time, passages, session_id, version=edition.version))
    return found, indexed - stored.keys()


def _time_of(database: Database, session_id: str, ref: int) -> float:
    return next((stored.created_at for stored in journal.read(database, session_id, [ref])), 0.0)
