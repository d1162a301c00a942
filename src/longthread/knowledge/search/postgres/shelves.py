"""A member's two shelves in a project, and running SQL on them."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import Any, Self

from sqlalchemy import Connection, Row

from longthread.errors import UserError
from longthread.store.database import Database

_FIND = """
    SELECT own.id, common.id, m.granted FROM memberships m
    LEFT JOIN search_shelves own ON own.project_id = m.project_id AND own.owner_id = m.user_id
    LEFT JOIN search_shelves common ON common.project_id = m.project_id AND common.owner_id IS NULL
    WHERE m.project_id = %(project)s AND m.user_id = (SELECT longthread_user())
"""
_PUT_UP = """
    INSERT INTO search_shelves (project_id, owner_id)
    SELECT project_id, owner FROM memberships, LATERAL (VALUES (user_id), (NULL)) AS owners (owner)
    WHERE project_id = %(project)s AND (owner IS NOT NULL OR granted) ON CONFLICT DO NOTHING
"""
_SNAPSHOT = "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY"
# The common shelf first, as a purge takes them. Foreign keys can still be checked against a row that is locked so.
_LOCK = "SELECT FROM search_shelves WHERE id = ANY (%(locked)s) ORDER BY owner_id NULLS FIRST FOR NO KEY UPDATE"


class Shelves:
    """`own` is private. `common` is that of the project's members, or the same as `own` without a grant."""

    def __init__(self, database: Database, deadline: float = math.inf) -> None:
        self.database, self._deadline = database, deadline
        self.own = self.common = 0
        self._connection: Connection | None = None

    def find(self, project_id: int) -> bool:
        for own, common, granted in self.run(_FIND, project=project_id):
            self.own, self.common = own or 0, (common if granted else own) or 0
        return bool(self.own and self.common)

    def put_up(self, project_id: int) -> Self:
        if not self.find(project_id):
            self.run(_PUT_UP, project=project_id)
            if not self.find(project_id):
                raise UserError("You are not a member of this project. Ask the team's administrator for a grant.")
        return self

    @property
    def both(self) -> list[int]:
        return sorted({self.own, self.common})

    @contextmanager
    def snapshot(self) -> Iterator[None]:
        with self._transaction():
            left = max(math.ceil(min(self._deadline - time.monotonic(), 3_600) * 1_000), 1)
            self.run(_SNAPSHOT + f"; SET LOCAL statement_timeout = {left}" * math.isfinite(self._deadline))
            yield

    @contextmanager
    def locked(self, shelves: list[int]) -> Iterator[None]:
        with self._transaction():
            self.run(_LOCK, locked=shelves)
            yield

    def run(self, statement: str, **values: object) -> list[Row[*tuple[Any, ...]]]:
        """In the open transaction, if there is one. `own`, `common` and `both` are always given."""
        if time.monotonic() > self._deadline:
            raise TimeoutError
        values |= {"own": self.own, "common": self.common, "both": self.both}
        with nullcontext(self._connection) if self._connection else self.database.read() as connection:
            result = connection.exec_driver_sql(statement, values)
            return list(result) if result.returns_rows else []

    def value(self, statement: str, **values: object) -> Any:
        """None if there is no row."""
        return next((row[0] for row in self.run(statement, **values)), None)

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        try:
            with self.database.write() as self._connection:
                yield
        finally:
            self._connection = None
