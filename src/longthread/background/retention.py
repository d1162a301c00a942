"""Deleting whole sessions, oldest first, to keep within `[retention]`."""

import time
from dataclasses import dataclass
from typing import Literal

from longthread.config.config import load_config
from longthread.config.home import Home
from longthread.config.retention import RetentionSettings
from longthread.store import jobs
from longthread.store.database import Database
from longthread.store.purge import expire_session
from longthread.store.sessions import Session, list_sessions
from longthread.store.sizes import session_bytes, used_bytes

JOB = "retention"
_DAY = 86_400
_IN_USE = _DAY  # no limit takes a session that was used this recently
_LOOK_AGAIN = 6 * 3_600


@dataclass(frozen=True)
class Expired:
    session: Session
    cause: Literal["age", "size"]
    bytes: int


def find_expired(database: Database, settings: RetentionSettings, now: float) -> list[Expired]:
    """The sessions that are past the limits, oldest first."""
    excess = used_bytes(database) - (settings.max_store_mib << 20) if settings.max_store_mib else 0
    oldest_kept = now - settings.max_age_days * _DAY if settings.max_age_days else float("-inf")
    idle = [session for session in reversed(list_sessions(database, None)) if session.updated_at < now - _IN_USE]
    if not idle or (excess <= 0 and idle[0].updated_at >= oldest_kept):
        return []
    sizes, expired = session_bytes(database), []
    for session in idle:
        is_old = session.updated_at < oldest_kept
        if not is_old and excess <= 0:
            break
        expired.append(Expired(session, "age" if is_old else "size", sizes.get(session.id, 0)))
        excess -= expired[-1].bytes
    return expired


def delete_expired(database: Database, expired: list[Expired]) -> list[Expired]:
    """Gives those that went. One that has been taken up again stays."""
    deleted = [each for each in expired if expire_session(database, each.session)]
    for project_id in {each.session.project_id for each in deleted}:
        jobs.enqueue(database, "index", str(project_id), time.time())
    return deleted


def start_schedule(home: Home, database: Database) -> None:
    if load_config(home.config_file).retention.is_on:
        jobs.enqueue(database, JOB, "", time.time())


def run_due(home: Home, database: Database, _subject: str) -> float | None:
    """Delete expired sessions. The file is not shrunk, which would hold up requests; new messages reuse its pages."""
    settings = load_config(home.config_file).retention
    delete_expired(database, find_expired(database, settings, time.time()))
    return time.time() + _LOOK_AGAIN if settings.is_on else None
