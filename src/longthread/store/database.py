"""The store: a SQLite file, or a team's PostgreSQL."""

import copy
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Self

from sqlalchemy import Connection
from sqlalchemy.exc import DBAPIError

from longthread.errors import UserError
from longthread.store.sql import lock
from longthread.store.sqlite import SQLite

if TYPE_CHECKING:
    from longthread.store.postgres import Postgres

PATIENCE = 5.0  # seconds that a write waits for a lock


class Database:
    def __init__(self, place: Path | str, patience: float = PATIENCE, *, token: str = "") -> None:
        """A file, or the URL of a team's store with a member's token. `open_store` finds them for a home."""
        self.path = place if isinstance(place, Path) else None
        self._backend = SQLite(place, patience) if isinstance(place, Path) else _postgres(place, patience, token)
        self._owns_pool = True

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if self._owns_pool:
            self._backend.engine.dispose()

    @property
    def name(self) -> str:
        """Where it is. It holds no secret."""
        return self._backend.name

    @property
    def is_team(self) -> bool:
        return self.path is None

    @property
    def is_admin(self) -> bool:
        """Whether it is a team's store as the owner of its tables sees it: every member's rows at once."""
        return not isinstance(self._backend, SQLite) and self._backend.is_admin

    @property
    def sees_code(self) -> bool:
        """Whether the folders that it names are this machine's. On a team's server they must not be opened."""
        return self._owns_pool and not self.is_admin

    def read(self) -> AbstractContextManager[Connection]:
        return self._backend.connect()

    @contextmanager
    def write(self, *subject: object) -> Iterator[Connection]:
        """One transaction. PostgreSQL runs many at once, so one that acts on what it reads names a subject to lock."""
        with self._backend.transaction() as connection:
            if subject:
                lock(connection, *subject)
            yield connection

    def exclusively(self, work: str) -> AbstractContextManager[object]:
        """Waits until no other process does this work for the same user. It outlasts transactions."""
        return self._backend.exclusively(work)

    def as_member(self, token: str) -> Self:
        """What that member would see on a connection of their own. It shares the pool, and needs no closing."""
        return self._acting_as(token=token)

    def as_user(self, user_id: int) -> Self:
        """The same for the server's worker, which knows whose job it runs but has nobody's token."""
        return self._acting_as(user_id=user_id)

    def explain(self, fault: DBAPIError) -> str:
        cause = str(fault.orig).partition("\n")[0].rstrip(".")
        return f"The store {self.name} says: {cause}. {self._backend.advice}"

    def _acting_as(self, token: str = "", user_id: int = 0) -> Self:
        if isinstance(self._backend, SQLite):
            raise UserError("Only a team's store has members. Set [store] url in config.toml.")
        member = copy.copy(self)
        member._backend, member._owns_pool = self._backend.acting_as(token, user_id), False
        return member


def _postgres(url: str, patience: float, token: str) -> "Postgres":
    try:
        from longthread.store.postgres import Postgres
    except ImportError:
        raise UserError(
            "[store] url needs the PostgreSQL driver. Install longthread with its extra, as `longthread[postgres]`."
        ) from None
    return Postgres(url, patience, token)
