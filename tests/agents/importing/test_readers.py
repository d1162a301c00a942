import json
import shutil
import sqlite3
from contextlib import closing

import pytest
import zstandard
from agents.importing.reading import read, turns, write
from support.daemon import cli

from longthread.agents import readers as transcripts
from longthread.agents.transcripts.transcript import NO_RESULT
from longthread.evaluation.simulator import Reply, Result, User

IN_LINES = ["claude", "codex", "gemini", "omp", "pi"]
AGENTS = [*IN_LINES, "opencode", "opencode-2"]


def claude(uuid, parent, kind, content, reply_id="", **fields):
    message = {"content": content, "id": reply_id}
    return {"type": kind, "uuid": uuid, "parentUuid": parent, "sessionId": "s", "message": message, **fields}


def codex(kind, **payload):
    return {"type": kind, "payload": payload}


def codex_turn(asked, answered):
    return [
        codex("event_msg", type="task_started"),
        codex("response_item", type="message", role="user", content=[{"text": asked}]),
        codex("response_item", type="message", role="assistant", content=[{"text": answered}]),
    ]


@pytest.mark.parametrize("agent", AGENTS)
def test_a_real_transcript_is_read_across_its_compaction(install, agent):
    path = install(agent)
    said = "\n".join(turn.text for turn in turns(path, User))
    assert (said.count("Slow the lamp down."), said.count("Have it checked.")) == (1, 1)
    assert [len(reply.calls) for reply in turns(path, Reply)[:3]] == [3, 1, 0]
    results = turns(path, Result)
    assert any("LAMP_SECONDS = 5" in result.text for result in results[:3])
    assert sum(len(result.images) for result in results) == 1
    assert not any(result.text == NO_RESULT for result in results)
    assert not any("own summary" in turn.text for turn in turns(path))
    transcript = read(path)
    assert transcript.problems == []
    assert transcript.model.startswith({"codex": "gpt", "gemini": "gemini"}.get(agent, "claude"))
    # Codex's summary is encrypted by the provider.
    assert ["own summary" in summary for summary in transcript.summaries] == ([] if agent == "codex" else [True])


@pytest.mark.parametrize("agent", AGENTS)
def test_replay_reads_it_and_finds_its_edit(install, agent):
    figures = json.loads(cli("replay", install(agent), "--json"))
    grounding = None if agent == "omp" else 1.0  # its edits name lines by number, and quote none
    sides = [value for value in figures.values() if isinstance(value, dict) and "grounding" in value]
    assert [(side["grounding"], side["refused"]) for side in sides] == [(grounding, 0)] * 3


@pytest.mark.parametrize("agent", IN_LINES)
def test_any_one_line_may_be_damaged(install, agent):
    path = install(agent)
    lines, whole, (source,) = path.read_text().splitlines(), len(turns(path)), transcripts.sources_at(path)
    for index, line in enumerate(lines):
        path.write_text("\n".join([*lines[:index], line[:-5], *lines[index + 1 :]]))
        assert [problem.line for problem in read(path).problems] == [index + 1]
        assert len(turns(path)) >= whole - 4  # at worst a reply goes, and the results of its three calls
        assert transcripts.sources_at(path)[0].id == source.id


@pytest.mark.parametrize("agent", IN_LINES)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_bom_crlf_and_blank_lines_change_nothing(install, agent, encoding):
    path = install(agent)
    clean = read(path)
    path.write_bytes(path.read_text().replace("\n", "\r\n\r\n").encode(encoding))
    assert read(path) == clean
    assert transcripts.sources_at(path)[0].agent == agent


def test_claude_leaves_out_what_was_rewound_and_keeps_what_was_typed_mid_turn(tmp_path):
    typed = {"attachment": {"type": "queued_command", "prompt": "and hurry"}}
    path = write(
        tmp_path / "s.jsonl",
        claude("a", None, "user", "start"),
        claude("b", "a", "assistant", "ready", "r1"),
        claude("c", "b", "user", "taken back"),
        claude("d", "c", "assistant", "gone", "r2"),
        claude("e", "b", "user", "instead"),
        claude("f", "e", "attachment", "", **typed),
        claude("g", "f", "assistant", "API Error", "r3", isApiErrorMessage=True),
        claude("h", None, "user", "a subagent's errand", isSidechain=True),
    )
    hurry = User("<system-reminder>\nand hurry\n</system-reminder>")
    assert turns(path) == [User("start"), Reply("ready"), User("instead"), hurry]


def test_codex_leaves_out_what_was_rolled_back(tmp_path):
    undo = codex("event_msg", type="thread_rolled_back", num_turns=1)
    entries = [codex("session_meta", id="t"), *codex_turn("a", "b"), *codex_turn("c", "d"), undo, *codex_turn("e", "f")]
    assert [turn.text for turn in turns(write(tmp_path / "r.jsonl", *entries))] == ["a", "b", "e", "f"]


def test_a_codex_fork_takes_its_start_from_its_compressed_parent(tmp_path):
    entries = [codex("session_meta", id="old"), *codex_turn("a", "b"), *codex_turn("later", "on")]
    plain = write(tmp_path / "plain", *(entry | {"ordinal": at} for at, entry in enumerate(entries)))
    for name in ("archived_sessions", "sessions"):
        (tmp_path / name).mkdir()
    (tmp_path / "archived_sessions/rollout-old.jsonl.zst").write_bytes(zstandard.compress(plain.read_bytes()))
    header = codex("session_meta", id="new", history_base={"thread_id": "old", "end_ordinal_exclusive": 4})
    fork = write(tmp_path / "sessions/rollout-new.jsonl", header, *codex_turn("c", "d"))
    assert [turn.text for turn in turns(fork)] == ["a", "b", "c", "d"]

    shutil.rmtree(tmp_path / "archived_sessions")
    assert [turn.text for turn in turns(fork)] == ["c", "d"]
    assert "forked from is gone" in read(fork).problems[0].reason


def test_opencode_skips_a_damaged_row_and_what_was_undone(install):
    path = install("opencode")
    with closing(sqlite3.connect(path)) as database, database:
        (row,) = database.execute("SELECT min(rowid) FROM part WHERE data LIKE '%gone.py%'").fetchone()
        database.execute("UPDATE part SET data = '{' WHERE rowid = ?", [row])
        (undone,) = database.execute("SELECT message_id FROM part WHERE data LIKE '%Have it checked%'").fetchone()
        database.execute("UPDATE session SET revert = ?", [json.dumps({"messageID": undone})])
    before = path.read_bytes()
    assert [problem.line for problem in read(path).problems] == [row]
    assert [turn.text for turn in turns(path, User)] == ['"Slow the lamp down."']
    assert path.read_bytes() == before


def test_one_session_of_a_database_has_an_address(install):
    path = install("opencode")
    subagent = transcripts.sources_at(path)[0]
    assert [turn.text for turn in turns(path.with_name(f"opencode.db#{subagent.id}"), User)] == ["Look around."]
    assert "holds no session 'nope'" in cli("replay", f"{path}#nope", status=1)
