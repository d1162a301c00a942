"""The store, as seen from the current directory."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from sqlalchemy.exc import DBAPIError

from longthread.config.home import Home
from longthread.errors import UserError
from longthread.store.connect import open_own_store
from longthread.store.database import Database
from longthread.store.projects import Checkout, register_checkout
from longthread.store.sessions import Session, get_session, list_sessions, sessions_named


@dataclass
class Workspace:
    home: Home
    database: Database

    @cached_property
    def checkout(self) -> Checkout:
        return register_checkout(self.database, Path.cwd())

    def sessions(self, *, everywhere: bool = False) -> list[Session]:
        return list_sessions(self.database, None if everywhere else self.checkout.project_id)

    def session(self, name: str | None) -> Session:
        """By the agent's id for it or by ours. With no name, the project's latest."""
        if name is not None:
            return self.agents_session(name) or get_session(self.database, name)
        if not (sessions := self.sessions()):
            raise UserError("This project has no sessions yet. Start one with `longthread run AGENT`.")
        return sessions[0]

    def agents_session(self, hint: str) -> Session | None:
        return next(iter(sessions_named(self.database, hint)), None) if hint else None


@contextmanager
def open_workspace() -> Iterator[Workspace]:
    home = Home.find()
    with open_own_store(home) as database:
        try:
            yield Workspace(home, database)
        except DBAPIError as fault:
            raise UserError(database.explain(fault)) from None
