"""Forgetting a session or a project: first in the store, then in the search index that is derived from it."""

from typing import NamedTuple

from longthread.config.home import Home
from longthread.knowledge.search import purge as index
from longthread.store import purge as store
from longthread.store.database import Database
from longthread.store.sessions import Session


class Forgotten(NamedTuple):
    removed: store.Removed
    scrubbed: bool  # whether the text is known to have left the store's files


def forget_session(home: Home, database: Database, session: Session) -> Forgotten:
    removed = store.purge_session(database, session.id)
    index.purge_session(home, database, session.project_id, session.id)
    return Forgotten(removed, store.scrub(database))


def forget_project(home: Home, database: Database, project_id: int) -> Forgotten:
    removed = store.purge_project(database, project_id)
    index.purge_project(home, database, project_id)
    return Forgotten(removed, store.scrub(database))
