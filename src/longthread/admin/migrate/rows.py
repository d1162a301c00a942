"""Reading the rows of either store a page at a time, since one session can be larger than memory."""

from collections.abc import Iterator

from sqlalchemy import ColumnElement, Connection, Table, select

from longthread.admin.migrate.ledger import Row
from longthread.store.schema import blocks, folds, messages

_PAGE = 250
_ORDERS = {messages: messages.c.ref, folds: folds.c.number, blocks: blocks.c.number}  # within one session


def pages(connection: Connection, table: Table, *which: ColumnElement[bool]) -> Iterator[list[Row]]:
    """A table's rows in non-empty pages. A small table with no order of its own comes whole."""
    query, order = select(table).where(*which), _ORDERS.get(table, table.c.get("id"))
    page = query = query if order is None else query.order_by(order).limit(_PAGE)
    while rows := [dict(row) for row in connection.execute(page).mappings()]:
        last = None if order is None or len(rows) < _PAGE else order > rows[-1][order.name]
        yield rows
        if last is None:
            return
        page = query.where(last)
