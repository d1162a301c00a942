"""Tracking whether a session's requests have gone only to local models, or to hosted ones too."""

from longthread.store import erasure, sessions
from longthread.store.database import Database
from longthread.store.sessions import Session


def note_exposure(database: Database, session: Session, least: int, most: int) -> None:
    """Record where a session's requests go. If that is further than before, drop recent work that must stay local.

    After a change, daemons reload the session.
    """
    if most > session.most_exposure:
        allowed = {each.id for each in sessions.list_sessions(database, None) if each.least_exposure >= most}
        erasure.erase_recaps(database, session.id, lambda quoted: quoted not in allowed)
    if least < session.least_exposure or most > session.most_exposure:
        sessions.widen_exposure(database, session.id, least, most)
