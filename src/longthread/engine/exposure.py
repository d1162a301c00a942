"""Keeping track of how far a session's requests have travelled."""

from longthread.store import erasure, sessions
from longthread.store.database import Database
from longthread.store.sessions import Session


def note_exposure(database: Database, session: Session, least: int, most: int) -> None:
    """If it now goes further, it loses the recent work that may not go there. After a change, daemons reload it."""
    if most > session.most_exposure:
        allowed = {each.id for each in sessions.list_sessions(database, None) if each.least_exposure >= most}
        erasure.erase_recaps(database, session.id, lambda quoted: quoted not in allowed)
    if least < session.least_exposure or most > session.most_exposure:
        sessions.widen_exposure(database, session.id, least, most)
