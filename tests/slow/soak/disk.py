"""What is on disk, read from outside the daemon with plain SQL."""

import json
import sqlite3
from collections import Counter

from longthread.store.packing import unpack_message

_SESSIONS = """
    SELECT id, hint, (SELECT coalesce(max(ref), 0) FROM messages WHERE session_id = sessions.id),
        (SELECT coalesce(max(number), 0) FROM folds WHERE session_id = sessions.id)
    FROM sessions
"""


class Disk:
    def __init__(self, path):
        self._path, self._connection = path, None
        self.messages = {}  # by session and ref
        self.texts = set()  # every string in them
        self.folds = Counter()  # how many the sessions of each name have had
        self._newest = Counter()

    def close(self):
        if self._connection:
            self._connection.close()
        self._connection = None

    def query(self, sql, *parameters):
        # Read-only, so that closing it leaves the log for the next daemon to recover.
        self._connection = self._connection or sqlite3.connect(f"{self._path.as_uri()}?mode=ro", uri=True)
        return self._connection.execute(sql, parameters).fetchall()

    def read_on(self):
        """Take in what has been added."""
        self.folds.clear()
        added = "SELECT ref, body FROM messages WHERE session_id = ? AND ref > ?"
        for session, hint, newest, folds in self.query(_SESSIONS):
            self.folds[hint] += folds
            for ref, body in (
                self.query(added, session, self._newest[session]) if newest > self._newest[session] else ()
            ):
                self.messages[session, ref] = body
                self.texts.update(_strings(json.loads(unpack_message(body))))
                self._newest[session] = max(self._newest[session], ref)

    def check_nothing_changed(self):
        stored = {
            (session, ref): body for session, ref, body in self.query("SELECT session_id, ref, body FROM messages")
        }
        assert stored.items() >= self.messages.items(), "A ref must keep its message for ever."


def _strings(value):
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _strings(inner)
