"""What the two databases do in different ways."""

import hashlib
from collections.abc import Mapping
from typing import Any

from sqlalchemy import Connection, Table, insert, text, update

_LOCK = text("SELECT pg_advisory_xact_lock(:key)")


def is_postgres(connection: Connection) -> bool:
    return connection.dialect.name == "postgresql"


def lock(connection: Connection, *subject: object) -> None:
    """Until the transaction ends, others who lock the same subject wait. SQLite has one writer at a time anyway."""
    if is_postgres(connection):
        digest = hashlib.blake2b(ascii(subject).encode(), digest_size=8).digest()
        connection.execute(_LOCK, {"key": int.from_bytes(digest, signed=True)})


def put(
    connection: Connection,
    table: Table,
    key: Mapping[str, Any],
    values: Mapping[str, Any],
    if_new: Mapping[str, Any] = {},
) -> None:
    """Update the row or insert it. ON CONFLICT would have to name the key, to which a team's store adds the owner."""
    change = update(table).filter_by(**key).values(values)
    if connection.execute(change).rowcount:
        return
    lock(connection, table.name, *key.values())
    if not connection.execute(change).rowcount:
        connection.execute(insert(table), {**values, **if_new, **key})
