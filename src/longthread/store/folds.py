"""Folds, and the blocks that they made.

A fold repeats most of the one before it on its branch, so its body is either whole or a change: a JSON list of the
folds that it rests on, oldest first, and then a zstd frame that has the last of them for its dictionary.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import msgspec
from sqlalchemy import bindparam, func, insert, select

from longthread.core.folding.blocks import Block
from longthread.core.folding.fold import Fold
from longthread.jsontext import dumps
from longthread.store.database import Database
from longthread.store.packing import json_of, pack, pack_change, pack_value, unpack, unpack_change, unpack_value
from longthread.store.schema import blocks, folds
from longthread.store.sql import typed_in

_LONGEST_CHAIN = 24  # folds that are read to open one

BODY = folds.c.body

# A request waits for these, and building a statement takes longer than running it.
_ADD_FOLD, _ADD_BLOCKS = insert(folds), insert(blocks)
_BODIES = (
    select(folds.c.body)
    .where(folds.c.session_id == bindparam("session"), folds.c.number.in_(bindparam("numbers")))
    .order_by(folds.c.number)
)
_NEWEST_BLOCK = select(func.max(blocks.c.number)).where(blocks.c.session_id == bindparam("session"))


class FoldRecord(NamedTuple):
    number: int
    at: int
    through: int
    newest: int
    cause: str
    tokens_before: int
    tokens_after: int
    created_at: float


def save_fold(
    database: Database, session_id: str, record: FoldRecord, fold: Fold, made: Sequence[Block], previous: int = 0
) -> None:
    """`previous` is the fold that was in force on this branch, and so is in every fork that has this one."""
    row = {"session_id": session_id, **record._asdict(), "body": _body(database, session_id, fold, previous)}
    block_rows = [
        {"session_id": session_id, "number": block.number, **block.span._asdict(), "body": pack_value(block)}
        for block in made
    ]
    with database.write(sync=False) as connection:
        connection.execute(_ADD_FOLD, row)
        if block_rows:
            connection.execute(_ADD_BLOCKS, block_rows)


def list_folds(database: Database, session_id: str, after: int = 0) -> list[FoldRecord]:
    columns = (folds.c[name] for name in FoldRecord._fields)
    query = select(*columns).where(folds.c.session_id == session_id, folds.c.number > after).order_by(folds.c.number)
    with database.read() as connection:
        return [FoldRecord(*row) for row in connection.execute(query)]


def load_fold(database: Database, session_id: str, number: int) -> Fold:
    return unpack_value(_open(database, session_id, number)[0], Fold)


def edited_bodies(database: Database, session_id: str, edit: Callable[[bytes], bytes]) -> dict[bytes, bytes]:
    """New bodies by their old ones, for the folds whose JSON `edit` changes and for those that rest on them."""
    with database.read() as connection:
        stored = connection.execute(select(folds.c.number, BODY).filter_by(session_id=session_id)).all()
    changed, bodies = set(), {}
    for number, body in sorted(map(tuple, stored)):
        before, (*bases, _) = _open(database, session_id, number)
        if (after := edit(before)) != before:
            changed.add(number)
        if bases and changed & {number, bases[-1]}:
            bodies[body] = dumps(bases) + pack_change(after, edit(_open(database, session_id, bases[-1])[0]))
        elif number in changed:
            bodies[body] = pack(after)
    return bodies


def _body(database: Database, session_id: str, fold: Fold, previous: int) -> bytes:
    if previous:
        base, chain = _open(database, session_id, previous)
        if len(chain) < _LONGEST_CHAIN:
            return dumps(chain) + pack_change(json_of(fold), base)
    return pack(json_of(fold))


def _open(database: Database, session_id: str, number: int) -> tuple[bytes, list[int]]:
    """A fold's JSON, and the numbers of the folds that were read for it."""
    with database.read() as connection:
        body = connection.execute(_BODIES, {"session": session_id, "numbers": [number]}).scalar_one()
        if not body.startswith(b"["):
            return unpack(body), [number]
        bases = msgspec.json.decode(body[: body.index(b"]") + 1], type=list[int])
        whole, *changes = connection.scalars(_BODIES, {"session": session_id, "numbers": bases})
    json = unpack(whole)
    for change in [*changes, body]:
        json = unpack_change(change.partition(b"]")[2], json)
    return json, [*bases, number]


def find_block(database: Database, session_id: str, number: int) -> Block | None:
    query = select(blocks.c.body).where(blocks.c.session_id == session_id, blocks.c.number == typed_in(number))
    with database.read() as connection:
        body = connection.scalar(query)
    return None if body is None else unpack_value(body, Block)


def list_blocks(database: Database, session_id: str) -> list[Block]:
    query = select(blocks.c.body).where(blocks.c.session_id == session_id).order_by(blocks.c.number)
    with database.read() as connection:
        return [unpack_value(body, Block) for body in connection.scalars(query)]


def newest_block(database: Database, session_id: str) -> int:
    with database.read() as connection:
        return connection.scalar(_NEWEST_BLOCK, {"session": session_id}) or 0
