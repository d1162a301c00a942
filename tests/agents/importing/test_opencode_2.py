import base64
import json
import sqlite3
from contextlib import closing

import pytest
from agents.importing.reading import read, turns

from longthread.agents import readers as transcripts
from longthread.agents.transcripts.transcript import NO_RESULT
from longthread.evaluation.simulator import PIXEL, Call, Reply, Result, User

LATER = 1_900_000_000_000


@pytest.fixture
def path(install):
    return install("opencode-2")


def execute(path, query, *values):
    with closing(sqlite3.connect(path)) as database, database:
        return database.execute(query, values).fetchall()


def add(path, kind, **data):
    """A last message, to the main session."""
    ((seq,),) = execute(path, "SELECT max(seq) + 1 FROM session_message")
    row = (f"msg_{seq}", transcripts.sources_at(path)[-1].id, kind, seq, LATER, LATER)
    execute(
        path,
        "INSERT INTO session_message VALUES (?,?,?,?,?,?,?)",
        *row,
        json.dumps({"time": {"created": LATER}} | data),
    )
    return row[:2]


def test_a_damaged_row_and_what_was_undone_are_skipped(path):
    ((row,),) = execute(path, "UPDATE session_message SET data = '{' WHERE data LIKE '%oldString%' RETURNING rowid")
    ((undone,),) = execute(path, "SELECT id FROM session_message WHERE data LIKE '%Have it checked%'")
    execute(path, "UPDATE session_v2 SET revert = ?", json.dumps({"messageID": undone}))
    before = path.read_bytes()
    assert [problem.line for problem in read(path).problems] == [row]
    assert [turn.text for turn in turns(path, User)] == ['"Slow the lamp down."']
    assert path.read_bytes() == before


def test_attachments_have_the_labels_with_which_they_are_sent(path):
    name = "ab" * 32
    execute(path, "INSERT INTO blob VALUES (?, 'image/png', 0, 1, 1, ?, 0)", name, base64.b64decode(PIXEL.data))
    files = [
        {"mime": "text/plain", "name": "a.txt", "data": base64.b64encode(b"hello").decode()},
        {"mime": "image/png", "uri": f"media:{name}", "source": {"uri": "file:///my%20lamp.png"}},
        {"mime": "image/png", "data": PIXEL.data},
    ]
    add(path, "user", text="Look.", files=files)
    assert turns(path)[-1] == User(
        "Look.\n\nAttached file: a.txt\n\nhello\n\nAttached file: /my lamp.png", (PIXEL,) * 2
    )


def test_a_shell_command_counts_once_and_instructions_not_at_all(path):
    before = len(turns(path))
    add(path, "shell", command="ls", output={"output": "a"})
    add(path, "shell", command="pwd", metadata={"background": True})
    add(path, "synthetic", text="pwd gave /")
    add(path, "system", text="New rules.")
    assert turns(path)[before:] == [User("$ ls\na"), User("pwd gave /")]


def test_a_reply_that_was_cut_off_is_read_from_its_parts(path):
    message, session = add(path, "assistant", content=[])
    tool = {"type": "tool", "id": "c", "name": "read", "state": {"status": "streaming", "input": '{"pa'}}
    for at, part in enumerate([{"type": "text", "text": "Reading."}, tool]):
        execute(path, "INSERT INTO session_part VALUES (?,?,?,'',NULL,0,0,?)", message, session, at, json.dumps(part))
    assert turns(path)[-2:] == [Reply("Reading.", (Call("read", {}, "c"),)), Result("c", NO_RESULT, is_error=True)]


@pytest.mark.parametrize(("ahead", "layout"), [(0, 2), (1, 1)])
def test_of_a_session_that_both_versions_hold_the_copy_used_last_counts(path, install, ahead, layout):
    session = transcripts.sources_at(path)[-1].id
    install("opencode")
    ((old,),) = execute(path, "SELECT id FROM session WHERE parent_id IS NULL")
    execute(path, "UPDATE session SET id = ? WHERE id = ?", session, old)
    execute(
        path, "UPDATE message SET session_id = ?, time_updated = ? WHERE session_id = ?", session, LATER + ahead, old
    )
    execute(path, "UPDATE session_message SET time_updated = ? WHERE session_id = ?", LATER, session)
    assert [source.layout for source in transcripts.sources_at(path) if source.id == session] == [layout]
