"""Getting a session, a project or a memory out of every file that we own.

Those are the store with its log, our copies of it, the search indexes and the last view that was written out. The
copies go first, so that a purge which is cut short can be run again.
"""

import sqlite3
from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import NamedTuple

from sqlalchemy.exc import DBAPIError
from zstandard import ZstdError

from longthread.config.home import Home
from longthread.errors import UserError
from longthread.knowledge.search import purge as index
from longthread.knowledge.search.sqlite.files import discard, index_path, indexed_projects
from longthread.store import copies, erasure
from longthread.store import purge as store
from longthread.store.database import Database
from longthread.store.extents import project_key
from longthread.store.memories import Memory, keep_out, list_memories
from longthread.store.sessions import Session, list_sessions


class Forgotten(NamedTuple):
    removed: store.Removed
    holders: list[Session]  # sessions that are left, and that hold some of the text or may do so
    unclean: list[Path]  # files in which some of it may be left

    def warning(self) -> str:
        """What to tell the user about files that could not be cleaned. Empty if every file is clean."""
        return "".join(
            f"Some of the text may be left in {path}, which is damaged, in use or on a full disk. "
            + (
                f"Run `longthread stop`, and then: sqlite3 {path} VACUUM\n"
                if path.name == "longthread.db"
                else "Delete that file if you can do without it.\n"
            )
            for path in self.unclean
        ).rstrip()


def forget_sessions(home: Home, database: Database, doomed: Sequence[Session]) -> Forgotten:
    ids = {session.id for session in doomed}
    related = {each.id: each for session in doomed for each in store.related_sessions(database, session)}

    def purge(each: Database) -> store.Removed:
        readers = _erase_recaps(each, ids)
        if each is database:  # their model may have repeated what it was shown
            related.update((reader.id, reader) for reader in readers)
        return store.purge_sessions(each, ids)

    removed, unclean = _everywhere(home, database, purge, ids)
    related |= {each.id: each for each in erasure.sessions_holding(database, removed.texts)}
    return Forgotten(removed, [each for each in related.values() if each.id not in ids], unclean)


def forget_project(home: Home, database: Database, project_id: int) -> Forgotten:
    key, ids = project_key(database, project_id), {session.id for session in list_sessions(database, project_id)}
    known = list_memories(database, project_id, ("active", "archived", "deleted"))
    fingerprints = store.fingerprints_of(database, [memory for memory in known if memory.scope == "project"])

    def purge(each: Database) -> store.Removed:
        _erase_recaps(each, ids)  # a session that was shown them may have moved to another project
        if each is database:
            removed = store.purge_project(database, project_id)
            keep_out(database, known)
            index.purge_project(home, database, project_id)
            return removed
        # A copy may be from before a split or a join, and have them in another project.
        texts = store.purge_sessions(each, ids).texts | store.purge_wordings(each, fingerprints).texts
        own = store.project_with_key(each, key)
        return store.Removed(texts=texts | (store.purge_project(each, own).texts if own else set()))

    removed, unclean = _everywhere(home, database, purge, ids, project_id)
    return Forgotten(removed, [], unclean)


def forget_memories(home: Home, database: Database, doomed: Sequence[Memory]) -> Forgotten:
    """Purge memories. Only a hash of each stays, so that it is not learned again."""
    fingerprints = store.fingerprints_of(database, doomed)

    def purge(each: Database) -> store.Removed:
        return store.purge_memories(each, doomed) if each is database else store.purge_wordings(each, fingerprints)

    removed, unclean = _everywhere(home, database, purge)
    holders = {session.id: session for session in erasure.sessions_holding(database, removed.texts)}
    sources = {source.session for memory in doomed for source in memory.sources}  # in whatever words
    holders |= {session.id: session for session in list_sessions(database, None) if session.id in sources}
    return Forgotten(removed, list(holders.values()), unclean)


def _erase_recaps(database: Database, ids: Collection[str]) -> list[Session]:
    """Gives the other sessions that opened with the recent work of these."""
    others = (each for each in list_sessions(database, None) if each.id not in ids and each.role != "unknown")
    return [each for each in others if erasure.erase_recaps(database, each.id, ids.__contains__)]


def _everywhere(
    home: Home,
    database: Database,
    purge: Callable[[Database], store.Removed],
    session_ids: Collection[str] = (),
    project_id: int | None = None,
) -> tuple[store.Removed, list[Path]]:
    with copies.holding_copies(home.database):  # a member of a team may have kept their earlier store, too
        earlier = [home.database] if database.is_team and home.database.exists() else []
        unclean = [copy for copy in (*copies.copies_of(home.database), *earlier) if not _purge_copy(copy, purge)]
        removed = purge(database)
        erasure.erase_texts(database, removed.texts)
        (home.data / "view.txt").unlink(missing_ok=True)
        for kept in copies.kept_indexes(home.database):
            if kept.stem == str(project_id):
                discard(kept)
            elif not index.purge_kept(kept, database, session_ids, removed.texts):
                unclean.append(kept)
        for stale in indexed_projects(home) if database.is_team else ():  # of the earlier store
            discard(index_path(home, stale))
        is_scrubbed = store.scrub(database)
        unclean += index.purge_sessions(home, database, session_ids)
    return removed, unclean + [home.database] * (not is_scrubbed)


def _purge_copy(path: Path, purge: Callable[[Database], store.Removed]) -> bool:
    try:
        with copies.editing(path) as copy:
            erasure.erase_texts(copy, purge(copy).texts)
            return store.scrub(copy)
    except (UserError, DBAPIError, sqlite3.Error, OSError, ValueError, ZstdError):
        return False
