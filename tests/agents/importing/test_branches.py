"""Every branch and root of a transcript comes in, at the place where it left the others."""

import json
import sqlite3
from contextlib import closing

import pytest
from agents.importing.reading import write
from support.daemon import cli

from longthread.agents.pi import transcript
from longthread.core.dialects import DIALECTS
from longthread.core.messages import plain_text
from longthread.evaluation.simulator.generate import PIXEL


def imported(path):
    """The texts from the root to each leaf, the latest branch first; and what `import` said."""
    outcome = json.loads(cli("import", "--json", path))[-1]
    lines = {line["ref"]: line for line in map(json.loads, cli("export", outcome["session"]).splitlines())}

    def texts(ref):
        line = lines.get(ref)
        return [*texts(line["parent"]), plain_text(DIALECTS[line["dialect"]].read(line["message"]))] if line else []

    parents = {line["parent"] for line in lines.values()}
    path.touch()
    assert {each["added"] for each in json.loads(cli("import", "--json", path))} == {0}
    return [texts(ref) for ref in lines if ref not in parents], outcome


def claude(name, parent, kind, content=None, **more):
    message = {"message": {"id": name, "content": content or name}} if kind in ("user", "assistant") else {}
    return {"uuid": name, "parentUuid": parent, "type": kind, "sessionId": "s", **message, **more}


# Both `y` and `z` were taken back, and `z` hangs off `y`'s branch.
TREE = [
    ("a", None),
    ("A", "a"),
    ("x", "A"),
    ("X", "x"),
    ("z", "X"),
    ("Z", "z"),
    ("y", "X"),
    ("Y", "y"),
    ("b", "A"),
    ("B", "b"),
]


def role(text):
    return "assistant" if text.isupper() else "user"


def as_claude():
    return [claude(text, parent, role(text)) for text, parent in TREE]


def as_pi():
    yield {"type": "session", "id": "s", "cwd": ""}
    for text, parent in TREE:
        yield {"type": "message", "id": text, "parentId": parent, "message": {"role": role(text), "content": text}}


def as_codex():
    yield {"type": "session_meta", "payload": {"id": "s"}}
    for text, _ in TREE:
        if turns := {"y": 1, "b": 2}.get(text):
            yield {"type": "event_msg", "payload": {"type": "thread_rolled_back", "num_turns": turns}}
        if text.islower():
            yield {"type": "event_msg", "payload": {"type": "task_started"}}
        yield {"type": "response_item", "payload": {"type": "message", "role": role(text), "content": text}}


def as_gemini():
    yield {"sessionId": "s", "projectHash": "0"}
    for text, _ in TREE:
        if first := {"y": "z", "b": "x"}.get(text):
            yield {"$rewindTo": first}
        yield {"id": text, "type": "gemini" if text.isupper() else "user", "content": text}


@pytest.mark.parametrize("entries", [as_claude, as_pi, as_codex, as_gemini])
def test_rewinds(project, entries):
    branches, _ = imported(write(project / "s.jsonl", *entries()))
    assert list(map("".join, branches)) == ["aAbB", "aAxXyY", "aAxXzZ"]


@pytest.mark.parametrize(("agent", "table"), [("opencode", "session"), ("opencode-2", "session_v2")])
def test_what_opencode_has_undone(install, agent, table):
    path = install(agent)
    column, rows = ("message_id", "part") if table == "session" else ("id", "session_message")
    with closing(sqlite3.connect(path)) as database, database:
        (undone,) = database.execute(f"SELECT {column} FROM {rows} WHERE data LIKE '%Have it checked%'").fetchone()
        database.execute(f"UPDATE {table} SET revert = ?", [json.dumps({"messageID": undone})])
    (branch,), _ = imported(path)
    assert "Slow the lamp down" in branch[0]
    assert any("Have it checked" in text for text in branch)


def test_a_second_root_and_a_prompt_that_hangs_off_a_progress_entry(project):
    entries = [
        claude("before", None, "user"),
        claude("early", "before", "assistant"),
        claude("root", None, "progress"),
        claude("ask", "root", "user"),
        claude("call", "ask", "assistant", [{"type": "tool_use", "id": "t", "name": "Bash"}]),
        claude("tick", "call", "progress"),
        claude("result", "call", "user", [{"type": "tool_result", "tool_use_id": "t", "content": "listing"}]),
        claude("answer", "result", "assistant"),
        claude("again", "tick", "user"),
        claude("last", "again", "assistant"),
        claude("late", "tick", "progress"),
    ]
    branches, _ = imported(write(project / "s.jsonl", *entries))
    assert [(branch[0], branch[-1]) for branch in branches] == [("ask", "last"), ("ask", "answer"), ("before", "early")]


def test_a_queued_image_comes_in_and_the_rest_is_counted(project):
    image = {"type": "image", "source": {"data": PIXEL.data, "media_type": "image/png"}}
    queued = {"type": "queued_command", "prompt": [{"type": "text", "text": "See this."}, image]}
    entries = [
        claude("a", None, "user", [{"type": "text", "text": "Read it."}, {"type": "document"}]),
        claude("b", "a", "assistant", [{"type": "thinking", "thinking": "Hm."}, {"type": "text", "text": "Yes."}]),
        claude("c", "b", "attachment", attachment=queued),
        claude("d", "c", "attachment", attachment={"type": "todo_reminder"}),
        claude("e", "d", "user", [{"type": "tool_result", "tool_use_id": "gone", "content": "Stray."}]),
        claude("f", "e", "assistant", isApiErrorMessage=True),
    ]
    path = write(project / "s.jsonl", *entries)
    assert "failed replies (1)" in cli("import", "--dry-run", path)
    (branch,), outcome = imported(path)
    assert "See this." in branch[-1]
    assert "[image" in branch[-1]
    assert outcome["left_out"] == dict.fromkeys(
        ["other_content", "reasoning", "agent_text", "unpaired_result", "failed_reply"], 1
    )


def test_a_transcript_that_does_not_fit_in_memory_is_named_and_stops_no_other(pi_session, monkeypatch):
    huge, _ = pi_session("huge", "a", "b"), pi_session("small", "c", "d")
    read = transcript.read_lines

    def short_of_memory(path):
        if path == huge:
            raise MemoryError
        return read(path)

    monkeypatch.setattr(transcript, "read_lines", short_of_memory)
    assert f"out of memory on {huge}" in cli("import", status=1)
    assert len(json.loads(cli("sessions", "--json"))) == 1
