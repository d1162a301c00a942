"""Making a consistent store of the rows that were saved."""

import secrets
import sqlite3
from collections import Counter
from pathlib import Path

from longthread.store.integrity import changed_messages
from longthread.store.packing import LOST
from longthread.store.projects import UNKNOWN

# The refs that other rows name, and that must therefore never be given to another message.
_NAMED = """
    SELECT parent FROM messages WHERE session_id = :id UNION SELECT tip FROM sessions WHERE id = :id
    UNION SELECT at FROM folds WHERE session_id = :id UNION SELECT through FROM folds WHERE session_id = :id
    UNION SELECT last FROM blocks WHERE session_id = :id UNION SELECT at FROM summaries WHERE session_id = :id
    UNION SELECT at FROM wishes WHERE session_id = :id UNION SELECT head FROM requests WHERE session_id = :id
"""
_ADD_LOST = """
    INSERT INTO messages (session_id, ref, parent, identity, gist, reply, aside, dialect, created_at, body)
    VALUES (?, ?, ?, ?, 0, FALSE, FALSE, 'anthropic', ?, ?)
"""


def mark_changed(store: sqlite3.Connection) -> None:
    """Mark damaged messages as lost. Their identity stays for now, since that finds them in a backup."""
    store.executemany("UPDATE messages SET body = ? WHERE id = ?", [(LOST, key) for key in changed_messages(store)])


def fill_from(store: sqlite3.Connection, backup: Path, damaged: set[str]) -> Counter[str]:
    """How many rows each table took. One that is whole takes none, so what was deleted from it stays deleted."""
    store.execute("ATTACH ? AS backup", (str(backup),))
    tables = {name for (name,) in store.execute("SELECT name FROM backup.sqlite_master")}
    taken = Counter[str]()
    for table in damaged & tables:
        taken[table] = store.execute(f'INSERT OR IGNORE INTO main."{table}" SELECT * FROM backup."{table}"').rowcount
    query = """
        UPDATE main.messages AS ours SET body = old.body, rider = old.rider FROM backup.messages AS old
        WHERE ours.body = ?1 AND old.body != ?1
            AND (ours.session_id, ours.ref, ours.identity) = (old.session_id, old.ref, old.identity)
    """
    taken["messages"] += store.execute(query, (LOST,)).rowcount
    query = """
        UPDATE main.sqlite_sequence AS ours SET seq = max(ours.seq, old.seq) FROM backup.sqlite_sequence AS old
        WHERE ours.name = old.name
    """
    store.execute(query)
    store.execute("DETACH backup")
    return +taken


def mend(store: sqlite3.Connection, damaged: set[str]) -> None:
    store.execute("BEGIN")
    if "projects" in damaged:
        _add_projects(store)
    if "sessions" in damaged:
        _add_sessions(store)
    if "messages" in damaged:
        for session_id, forked_from in store.execute("SELECT id, forked_from FROM sessions").fetchall():
            _fill_gaps(store, session_id, is_fork=bool(forked_from))
    # With another identity, the text is stored again when the agent next sends it.
    store.execute("UPDATE messages SET identity = abs(random() / 2) + 1 WHERE body = ?", (LOST,))
    while orphans := store.execute("PRAGMA foreign_key_check").fetchall():
        for table, row_id, *_ in orphans:
            store.execute(f'DELETE FROM "{table}" WHERE rowid = ?', (row_id,))
    store.execute("COMMIT")


def _add_projects(store: sqlite3.Connection) -> None:
    """Recreate lost projects to which checkouts and marks still point."""
    query = "SELECT project_id FROM sessions UNION SELECT project_id FROM memories UNION SELECT project_id FROM notes"
    for (project_id,) in store.execute(query).fetchall():
        if project_id:
            values = project_id, secrets.token_hex(8), f"recovered-{project_id}"
            store.execute("INSERT OR IGNORE INTO projects (id, key, name) VALUES (?, ?, ?)", values)


def _add_sessions(store: sqlite3.Connection) -> None:
    """Recreate lost sessions whose messages survive. Their project is known only if there is just one."""
    query = """
        SELECT session_id, min(created_at), max(created_at), max(ref) FROM messages
        WHERE session_id NOT IN (SELECT id FROM sessions) GROUP BY session_id
    """
    if not (orphans := store.execute(query).fetchall()):
        return
    if len(projects := store.execute("SELECT id FROM projects").fetchall()) != 1:
        store.execute("INSERT OR IGNORE INTO projects (key, name) VALUES (?, 'unknown')", (UNKNOWN,))
        projects = store.execute("SELECT id FROM projects WHERE key = ?", (UNKNOWN,)).fetchall()
    query = """
        INSERT INTO sessions (id, created_at, updated_at, recency, tip, project_id, directory, hint, root, agent, title)
        VALUES (?1, ?2, ?3, ?3, ?4, ?5, '', '', 0, '', '(recovered)')
    """
    store.executemany(query, [(*orphan, *projects[0]) for orphan in orphans])


def _fill_gaps(store: sqlite3.Connection, session_id: str, *, is_fork: bool) -> None:
    """Each lost message gets a row that says so. A fork has gaps of its own, so there only a named ref counts."""
    query = "SELECT ref, aside, created_at FROM messages WHERE session_id = ?"
    present = {ref: (aside, time) for ref, aside, time in store.execute(query, (session_id,))}
    named = {ref for (ref,) in store.execute(_NAMED, {"id": session_id}) if ref > 0} | present.keys()
    step, time, before_gap = 0, min((time for _, time in present.values()), default=0), None
    for ref in sorted(named) if is_fork else range(1, max(named, default=0) + 1):
        if ref not in present:
            store.execute(_ADD_LOST, (session_id, ref, step, 0, time, LOST))
            before_gap = before_gap or step
        aside, time = present.get(ref, (False, time))
        step = step if aside else ref
    if before_gap:  # the agent's next request starts a branch there, on which its pins must hold
        query = "UPDATE wishes SET at = min(at, ?) WHERE session_id = ? AND kind = 'pin' AND first = 0"
        store.execute(query, (before_gap, session_id))
