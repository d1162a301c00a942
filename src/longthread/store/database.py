"""What every store offers, be it a SQLite file or a team's PostgreSQL. `connect.py` opens one."""

from contextlib import AbstractContextManager
from pathlib import Path
from typing import Protocol, Self

from sqlalchemy import Connection
from sqlalchemy.exc import DBAPIError

PATIENCE = 5.0  # seconds that a write waits for a lock


class Database(Protocol):
    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __hash__(self) -> int:
        return id(self)

    def close(self) -> None: ...

    @property
    def name(self) -> str:
        """The store's location, without any secret."""

    @property
    def path(self) -> Path | None:
        """The SQLite file, or None for a team's store."""

    @property
    def is_team(self) -> bool:
        return self.path is None

    @property
    def is_admin(self) -> bool:
        """True for a team's store opened as the owner of its tables, who sees every member's rows."""

    @property
    def sees_code(self) -> bool:
        """Whether the folders that it names are this machine's. On a team's server they must not be opened."""

    def read(self) -> AbstractContextManager[Connection]: ...

    def write(self, *subject: object, sync: bool = True) -> AbstractContextManager[Connection]:
        """One transaction. PostgreSQL runs many at once, so one that acts on what it reads names a subject to lock.

        The request path passes `sync=False`. Such a commit survives a killed process at once, and a power cut only
        after the next sync. That is safe for whatever the agent sends again.
        """

    def sync(self) -> None:
        """Wait until every commit so far would survive a power cut."""

    def exclusively(self, work: str) -> AbstractContextManager[object]:
        """Waits until no other process does this work for the same user. It outlasts transactions."""

    def as_member(self, token: str) -> "Database":
        """The store as that member sees it. It shares the pool, and needs no closing."""

    def as_user(self, user_id: int) -> "Database":
        """Like `as_member`, for the server's worker, which knows whose job it runs but has no token."""

    def explain(self, fault: DBAPIError) -> str:
        """The cause and what to do, for the user."""


def cause_of(fault: DBAPIError) -> str:
    return str(fault.orig).partition("\n")[0].rstrip(".")
