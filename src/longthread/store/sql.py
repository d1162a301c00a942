"""What the two databases do in different ways."""

import hashlib
from collections.abc import Mapping
from typing import Any

from sqlalchemy import BigInteger, ColumnElement, Connection, Table, insert, literal, text, update

_LOCK = text("SELECT pg_advisory_xact_lock(CAST(:key AS bigint) # coalesce(longthread_user(), 0))")
_LOCK_FOR_ALL = text("SELECT pg_advisory_xact_lock(:key)")


def is_postgres(connection: Connection) -> bool:
    return connection.dialect.name == "postgresql"


def typed_in(number: int) -> ColumnElement[int]:
    """Prepare a number that the user typed for a lookup. PostgreSQL refuses one that is too large for its column."""
    return literal(number, BigInteger)


def lock(connection: Connection, *subject: object) -> None:
    """Until the transaction ends, this user's other writers of the subject wait. SQLite has only one at a time."""
    if is_postgres(connection):
        connection.execute(_LOCK, {"key": _key(subject)})


def lock_for_all(connection: Connection, *subject: object) -> None:
    """Like `lock`, for a subject that a team shares."""
    if is_postgres(connection):
        connection.execute(_LOCK_FOR_ALL, {"key": _key(subject)})


def lift_timeouts(connection: Connection) -> None:
    """Switch off PostgreSQL's timeouts for the rest of the transaction."""
    for name in ("statement_timeout", "lock_timeout", "idle_in_transaction_session_timeout"):
        connection.exec_driver_sql(f"SET LOCAL {name} = 0")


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
        connection.execute(insert(table), {**if_new, **values, **key})


def _key(subject: object) -> int:
    return int.from_bytes(hashlib.blake2b(ascii(subject).encode(), digest_size=8).digest(), signed=True)
