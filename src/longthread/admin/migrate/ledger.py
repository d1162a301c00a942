"""The server's record of what a member has brought. It is committed with the rows, so a run can stop anywhere."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any, Literal, NamedTuple

import msgspec
from sqlalchemy import Connection, Table, column, func, select, table
from sqlalchemy.dialects.postgresql import insert

from longthread.admin.migrate.tables import RENUMBERED
from longthread.store.database import Database
from longthread.store.journal import batches
from longthread.store.schema import projects

Row = dict[str, Any]
State = Literal["numbered", "copied", "merged"]

_transfers = table("transfers", column("key"), column("server_id"), column("state"))
_IDENTIFYING = {projects: ("key",), **RENUMBERED}


class Entry(NamedTuple):
    server_id: int | None
    state: State


class Ledger:
    def __init__(self, server: Database) -> None:
        self._server = server
        with server.read() as connection:
            self._entries = {key: Entry(*entry) for key, *entry in connection.execute(select(_transfers))}
        self.ids: dict[Table, dict[int, int]] = defaultdict(dict)  # the server's, by the local ones

    def find(self, of: Table, row: Row) -> Entry | None:
        return self._entries.get(_key(of, row))

    def state(self, of: Table, row: Row) -> State:
        return entry.state if (entry := self.find(of, row)) else "numbered"

    def record(self, connection: Connection, of: Table, entries: Iterable[tuple[Row, Entry]]) -> None:
        """The run must end if the transaction fails after this."""
        rows = []
        for row, entry in entries:
            self._entries[key := _key(of, row)] = entry
            rows.append({"key": key, **entry._asdict()})
            if entry.server_id:
                self.ids[of][row["id"]] = entry.server_id
        if rows:
            new = insert(_transfers).values(rows)
            changes = {"server_id": new.excluded.server_id, "state": new.excluded.state}
            connection.execute(new.on_conflict_do_update("transfers_pkey", set_=changes))

    def renumber(self, local: Connection) -> None:
        """Ids keep their order."""
        for of, columns in RENUMBERED.items():
            new = []
            for row in map(dict, local.execute(select(*of.c["id", *columns]).order_by(of.c.id)).mappings()):
                if (entry := self.find(of, row)) and entry.server_id:
                    self.ids[of][row["id"]] = entry.server_id
                else:
                    new.append(row)
            next_id = func.nextval(func.pg_get_serial_sequence(of.name, "id"))
            for rows in batches(new):
                with self._server.write() as connection:
                    ids = connection.scalars(select(next_id).select_from(func.generate_series(1, len(rows))))
                    self.record(connection, of, zip(rows, [Entry(each, "numbered") for each in ids], strict=True))


def digest(row: Mapping[str, Any]) -> bytes:
    return hashlib.blake2b(msgspec.msgpack.encode([row[name] for name in sorted(row)]), digest_size=16).digest()


def _key(of: Table, row: Row) -> str:
    return f"{of.name} {digest({name: row[name] for name in ('id', *_IDENTIFYING.get(of, ()))}).hex()}"
