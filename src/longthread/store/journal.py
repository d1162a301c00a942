"""Every message, as the bytes in which it came."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, TypeVar

from sqlalchemy import Connection, bindparam, func, insert, select, update

from longthread.core.journal.tree import Node, Tree
from longthread.core.refs import ref_name
from longthread.jsontext import dumps
from longthread.store.database import Database
from longthread.store.packing import (
    has_checksum,
    is_intact,
    pack_message,
    pack_value,
    unpack_message,
    unpack_value,
    with_checksum,
)
from longthread.store.schema import messages, sessions

_BATCH = 900  # rows in one statement
_WRITTEN_AT_ONCE = 200  # rows in one transaction, so that a huge session holds nobody up
_INSTANT = 0.001  # seconds
_Item = TypeVar("_Item")

_INSERT = insert(messages)
_OTHERS = sessions.alias("others")
# A session that is written to becomes its project's latest, even after the clock has been set back.
_AFTER_THE_OTHERS = (
    select(func.max(_OTHERS.c.recency) + _INSTANT)
    .where(_OTHERS.c.project_id == sessions.c.project_id, _OTHERS.c.id != sessions.c.id)
    .where(_OTHERS.c.recency > bindparam("now"))
    .scalar_subquery()
)
_TOUCH = (
    update(sessions)
    .where(sessions.c.id == bindparam("session"))
    .values(updated_at=bindparam("now"), recency=func.coalesce(_AFTER_THE_OTHERS, bindparam("now")))
)
_STORED = (messages.c.ref, messages.c.parent, messages.c.dialect, messages.c.created_at, messages.c.body)


class NewMessage(NamedTuple):
    node: Node
    dialect: str
    created_at: float
    json: bytes
    annotation: str = ""


class StoredMessage(NamedTuple):
    ref: int
    parent: int
    dialect: str
    created_at: float
    json: bytes
    is_lost: bool = False  # then `json` is a notice that says so


def batches(items: Sequence[_Item]) -> Iterator[Sequence[_Item]]:
    return (items[start : start + _BATCH] for start in range(0, len(items), _BATCH))


def append(
    database: Database,
    session_id: str,
    unsaved: list[NewMessage],
    tip: int,
    along: Callable[[Connection], None] | None = None,
) -> None:
    """Empties the list as it goes, so after a failure it holds just what is still to be saved.

    `along` writes whatever belongs in one transaction with the last messages.
    """
    while (batch := unsaved[:_WRITTEN_AT_ONCE]) or along:
        rows = [
            {"session_id": session_id, **node._asdict(), "dialect": dialect, "created_at": time}
            | {"body": pack_message(json), "rider": pack_value(annotation) if annotation else None}
            for node, dialect, time, json, annotation in batch
        ]
        with database.write(sync=False) as connection:
            if batch:
                touched = {"now": batch[-1].created_at, "tip": min(tip, batch[-1].node.ref)}
                connection.execute(_TOUCH, {"session": session_id, **touched})
                connection.execute(_INSERT, rows)
            if along and len(batch) == len(unsaved):
                along(connection)
                along = None
        del unsaved[: len(batch)]


def load_tree(database: Database, session_id: str) -> Tree:
    tree = Tree()
    extend_tree(database, session_id, tree)
    return tree


def extend_tree(database: Database, session_id: str, tree: Tree) -> None:
    """Add the stored messages that are newer than the tree's newest."""
    columns = (messages.c[name] for name in Node._fields)
    query = select(*columns).where(messages.c.session_id == session_id, messages.c.ref > tree.newest)
    with database.read() as connection:
        for rows in connection.execute(query.order_by(messages.c.ref)).partitions(_BATCH):
            for row in rows:
                tree.add(Node(*row))


def way_to(database: Database, session_id: str, head: int, start: int, most: int) -> list[int]:
    """`head` and its ancestors down to the first that is not after `start`, oldest first, without loading the tree.

    Only the `most` refs up to `head` are looked at, so the way may begin later.
    """
    floor = max(start, head - most)
    wanted = messages.c.session_id == session_id, messages.c.ref > floor, messages.c.ref <= head
    with database.read() as connection:
        parents = {
            row.ref: row.parent for row in connection.execute(select(messages.c.ref, messages.c.parent).where(*wanted))
        }
    way = [head]
    while way[-1] in parents:
        way.append(parents[way[-1]])
    return way[::-1]


def last_reply_start(database: Database, session_id: str, way: Sequence[int]) -> int:
    """The position in a run of steps at which its last reply begins, or 0. A reply may be several messages."""
    wanted = messages.c.session_id == session_id, messages.c.ref.in_(way[-_BATCH:]), messages.c.reply
    with database.read() as connection:
        replies = set(connection.scalars(select(messages.c.ref).where(*wanted)))
    starts = (at for at in range(len(way) - 1, 0, -1) if way[at] in replies and way[at - 1] not in replies)
    return next(starts, 0)


def read(database: Database, session_id: str, refs: Sequence[int]) -> Iterator[StoredMessage]:
    """Read the messages with these refs that exist, in ascending order.

    A damaged message is replaced by a notice, so that it stops no fold, search or summary.
    """
    for batch in batches(refs):
        query = select(*_STORED).where(messages.c.session_id == session_id, messages.c.ref.in_(batch))
        with database.read() as connection:
            rows = connection.execute(query.order_by(messages.c.ref)).all()
        for ref, parent, dialect, created_at, body in rows:
            if json := unpack_message(body):
                yield StoredMessage(ref, parent, dialect, created_at, json)
            else:
                yield StoredMessage(ref, parent, "anthropic", created_at, _notice(ref), is_lost=True)


def _notice(ref: int) -> bytes:
    """The stand-in for a damaged message. It is marked as a reminder, so it is never taken for the user's words."""
    text = f"longthread: the stored text of {ref_name(ref)} is damaged. See `longthread doctor`."
    return dumps({"role": "user", "content": f"<system-reminder>\n{text}\n</system-reminder>"})


def add_checksums(database: Database) -> None:
    """Add a checksum to each message that was stored without one."""
    after = 0
    while True:
        query = select(messages.c.id, messages.c.body).where(messages.c.id > after).order_by(messages.c.id)
        with database.read() as connection:
            if not (rows := connection.execute(query.limit(_WRITTEN_AT_ONCE)).all()):
                return
        after = rows[-1].id
        if bare := [(key, body) for key, body in rows if not has_checksum(body) and is_intact(body)]:
            with database.write(sync=False) as connection:
                for key, body in bare:
                    connection.execute(update(messages).filter_by(id=key, body=body).values(body=with_checksum(body)))


def annotations(database: Database, session_id: str, after: int, through: int | None = None) -> dict[int, str]:
    wanted = [messages.c.session_id == session_id, messages.c.ref > after, messages.c.rider.is_not(None)]
    wanted += [] if through is None else [messages.c.ref <= through]
    with database.read() as connection:
        rows = connection.execute(select(messages.c.ref, messages.c.rider).where(*wanted))
        return {ref: unpack_value(annotation, str) for ref, annotation in rows}


def newest_ref(database: Database, session_id: str) -> int:
    with database.read() as connection:
        return connection.scalar(select(func.max(messages.c.ref)).where(messages.c.session_id == session_id)) or 0


def count_messages(database: Database, session_id: str) -> int:
    with database.read() as connection:
        return connection.scalar(select(func.count()).where(messages.c.session_id == session_id)) or 0
