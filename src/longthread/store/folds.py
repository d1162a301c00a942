"""Folds, and the blocks that they made."""

from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import func, insert, select

from longthread.kernel.blocks import Block
from longthread.kernel.fold import Fold
from longthread.store.database import Database
from longthread.store.packing import pack_value, unpack_value
from longthread.store.schema import blocks, folds


class FoldRecord(NamedTuple):
    number: int
    at: int
    through: int
    newest: int
    cause: str
    tokens_before: int
    tokens_after: int
    created_at: float


def save_fold(database: Database, session_id: str, record: FoldRecord, fold: Fold, made: Sequence[Block]) -> None:
    row = {"session_id": session_id, **record._asdict(), "body": pack_value(fold)}
    block_rows = [
        {"session_id": session_id, "number": block.number, **block.span._asdict(), "body": pack_value(block)}
        for block in made
    ]
    with database.write() as connection:
        connection.execute(insert(folds), row)
        if block_rows:
            connection.execute(insert(blocks), block_rows)


def list_folds(database: Database, session_id: str) -> list[FoldRecord]:
    columns = (folds.c[name] for name in FoldRecord._fields)
    query = select(*columns).where(folds.c.session_id == session_id).order_by(folds.c.number)
    with database.read() as connection:
        return [FoldRecord(*row) for row in connection.execute(query)]


def load_fold(database: Database, session_id: str, number: int) -> Fold:
    query = select(folds.c.body).where(folds.c.session_id == session_id, folds.c.number == number)
    with database.read() as connection:
        return unpack_value(connection.execute(query).scalar_one(), Fold)


def find_block(database: Database, session_id: str, number: int) -> Block | None:
    query = select(blocks.c.body).where(blocks.c.session_id == session_id, blocks.c.number == number)
    with database.read() as connection:
        body = connection.scalar(query)
    return None if body is None else unpack_value(body, Block)


def list_blocks(database: Database, session_id: str) -> list[Block]:
    query = select(blocks.c.body).where(blocks.c.session_id == session_id).order_by(blocks.c.number)
    with database.read() as connection:
        return [unpack_value(body, Block) for body in connection.scalars(query)]


def newest_block(database: Database, session_id: str) -> int:
    with database.read() as connection:
        return connection.scalar(select(func.max(blocks.c.number)).where(blocks.c.session_id == session_id)) or 0
