import json

import pytest
from agents.importing.reading import WHEN, read, turns, write
from support.daemon import cli, exported

from longthread.agents import readers as transcripts
from longthread.agents.importing.finding import find_transcripts
from longthread.core.dialects import DIALECTS
from longthread.evaluation.simulator import Reply, Result, User

HEADER = {"sessionId": "s", "projectHash": "0"}


def user(name, content=None):
    return {"id": name, "type": "user", "content": content or name}


def reply(name, content=None, **fields):
    return {"id": name, "type": "gemini", "content": content or name, "model": "gemini-3", **fields}


def compaction(name, *kept):
    """What the CLI adds: a summary, its fixed reply, and copies under new ids."""
    texts = [name, "Got it. Thanks for the additional context!", *kept]
    return [
        {"id": f"{name}{at}", "type": ("user", "gemini")[at % 2], "content": text, "timestamp": WHEN}
        for at, text in enumerate(texts)
    ]


def removal(*ids):
    return {"$patch": {"removeIds": ids}}


@pytest.fixture
def session(user_home):
    return lambda *entries: write(user_home / ".gemini/tmp/project/chats/session-1.jsonl", HEADER, *entries)


def said(path):
    return "".join(turn.text for turn in turns(path))


TALK = [user("a"), reply("b"), user("c"), reply("d")]
COMPACTED = [*TALK, *compaction("S", "c", "d"), removal(*"abcd"), user("e"), reply("f")]


@pytest.mark.parametrize(
    ("entries", "expected", "summaries"),
    [
        ([*TALK, {"$rewindTo": "c"}, user("e")], "abe", ""),
        ([*TALK, {"$rewindTo": "a damaged line"}], "abcd", ""),
        ([*TALK, removal("c", "d")], "ab", ""),
        ([*TALK, {"$patch": {"updates": [{"id": "b", "content": "masked"}]}}], "abcd", ""),
        (COMPACTED, "abcdef", "S"),
        ([*COMPACTED, {"$rewindTo": "S2"}], "ab", "S"),
        ([*COMPACTED, *compaction("T", "e", "f"), removal("S0", "S1", "S2", "S3", "e", "f")], "abcdef", "ST"),
        ([*TALK, *[{"$set": {"messages": compaction("S", "c", "d")}}] * 2, user("e")], "abcde", "S"),
    ],
)
def test_only_a_rewind_takes_something_back(session, entries, expected, summaries):
    path = session(*entries)
    assert (said(path), read(path).summaries) == (expected, list(summaries))


def test_the_clis_own_messages_are_left_out_but_a_prompt_may_start_with_a_slash(session):
    info = {"id": "i", "type": "info", "content": "Help."}
    path = session(user("<session_context>x</session_context>"), user("/help"), info, user("/etc is odd"), reply("So."))
    assert turns(path) == [User("/etc is odd"), Reply("So.")]


def test_a_result_is_taken_from_the_next_message_or_from_beside_its_call(session):
    def result(name, **response):
        return {"functionResponse": {"id": name, "name": "run", "response": response}}

    calls = [{"id": "1", "name": "run", "result": [result("1", error="No.")]}, {"id": "2", "name": "run"}]
    path = session(user("a"), reply("b", toolCalls=calls), user("c", [result("2", code=0, said="Yes.")]))
    assert turns(path, Result) == [Result("1", "No.", is_error=True), Result("2", '{"code":0,"said":"Yes."}')]


def test_attached_files_are_not_stored_as_the_users_words(session):
    texts = ["Explain @a.py", "\n--- Content from referenced files ---", "x = 1", "\n--- End of content ---"]
    path = session(user("a", [{"text": text} for text in texts]), reply("b"))
    (path.parents[1] / ".project_root").write_text(f"\ufeff{path.cwd()}\r\n")
    cli("import")
    assert [DIALECTS["gemini"].read(message).text for message in exported()] == ["Explain @a.py", "b"]
    assert json.loads(cli("sessions", "--json"))[0]["title"] == "Explain @a.py"


def test_a_subagent_has_the_id_that_its_requests_would_carry(tmp_path, monkeypatch):
    project = tmp_path / "moved/.gemini/tmp/project"
    write(project / "chats/parent/s.jsonl", HEADER | {"kind": "subagent"})
    (project / ".project_root").write_text("/project")
    monkeypatch.setenv("GEMINI_CLI_HOME", str(tmp_path / "moved"))
    assert [(each.id, each.directory) for each in find_transcripts((), ["gemini"]).sources] == [
        ("parent/s", "/project")
    ]


def test_a_message_of_the_wrong_shape_is_named(session):
    path = session(user("a"), reply("b", toolCalls=7), reply("c"))
    assert (said(path), [problem.line for problem in read(path).problems]) == ("ac", [3])
    assert transcripts.sources_at(path)[0].directory == ""
