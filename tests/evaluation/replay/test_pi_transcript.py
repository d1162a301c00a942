import json
from pathlib import Path

import pytest

from longthread.agents import readers as transcripts
from longthread.agents.transcripts.transcript import NO_RESULT, with_safe_ids
from longthread.errors import UserError
from longthread.evaluation.simulator import Call, Image, Reply, Result, User

WHEN = "2026-01-01T00:00:00.000Z"
HEADER = {"type": "session", "version": 3, "id": "s", "timestamp": WHEN, "cwd": "/project"}


def read_transcript(path):
    return transcripts.read(*transcripts.sources_at(path))


def message(role, content="", *, tree=None, **fields):
    links = {"id": tree[0], "parentId": tree[1]} if tree else {}
    return {"type": "message", "timestamp": WHEN, "message": {"role": role, "content": content, **fields}, **links}


def call(call_id):
    return {"type": "toolCall", "id": call_id, "name": "read", "arguments": {"path": "a.py"}}


@pytest.fixture
def read(tmp_path):
    def read(*entries, encoding="utf-8", end="\n"):
        lines = [
            entry if isinstance(entry, str) else json.dumps(entry, ensure_ascii=False) for entry in (HEADER, *entries)
        ]
        (tmp_path / "session.jsonl").write_bytes(end.join(lines).encode(encoding))
        return read_transcript(tmp_path / "session.jsonl")

    return read


def turns(transcript):
    return [event.turn for event in transcript.events]


def test_every_kind_of_entry(read):
    image = {"type": "image", "data": "AAAA", "mimeType": "image/jpeg"}
    transcript = read(
        message("user", [{"type": "text", "text": "Look"}, image], timestamp=1_500),
        message("assistant", [{"type": "thinking", "thinking": "Hm"}, call("c1")], model="m-1"),
        message("toolResult", [image], toolCallId="c1", isError=True),
        message("assistant", [{"type": "text", "text": "Half a"}, call("c2")], stopReason="aborted"),
        message("toolResult", "Aborted", toolCallId="c2"),
        {"type": "compaction", "timestamp": WHEN, "summary": "So far"},
        {"type": "model_change", "modelId": "other"},
        message("bashExecution", command="ls", output="a.py"),
        message("bashExecution", command="env", output="private", excludeFromContext=True),
        {"type": "custom_message", "timestamp": WHEN, "content": "From an extension"},
        {"type": "branch_summary", "timestamp": WHEN, "summary": "Tried that"},
    )

    picture = (Image("AAAA", "image/jpeg"),)
    assert turns(transcript) == [
        User("Look", picture),
        Reply("", (Call("read", {"path": "a.py"}, "c1"),), "Hm"),
        Result("c1", "", picture, is_error=True),
        User("$ ls\na.py"),
        User("From an extension"),
        User("Tried that"),
    ]
    assert [event.time for event in transcript.events[:2]] == [1.5, 1_767_225_600]
    assert (transcript.model, transcript.summaries, transcript.problems) == ("m-1", ["So far"], [])


def test_only_the_newest_branch_of_a_tree_is_read(read):
    transcript = read(
        message("user", "abandoned root", tree=("z", None)),
        message("user", "start", tree=("a", None)),
        message("assistant", "dead end", tree=("b", "a")),
        message("assistant", "second try", tree=("c", "a")),
    )
    assert turns(transcript) == [User("start"), Reply("second try")]


def test_damaged_lines_are_reported_and_the_branch_goes_on(read):
    transcript = read(
        message("user", "start", tree=("a", None)),
        message("assistant", [call("c1")], tree=("b", "a")),
        '{"type": "message", "id": "c", "parentId": "b", "mess',
        message("user", 42, tree=("d", "c")),
        message("assistant", "end", tree=("e", "d")),
    )
    assert [problem.line for problem in transcript.problems] == [4, 5]
    assert turns(transcript)[0] == User("start")
    assert turns(transcript)[2:] == [Result("c1", NO_RESULT, is_error=True), Reply("end")]


def test_call_ids_become_unique_and_portable(read):
    round_trip = [message("assistant", [call("c:1|item")]), message("toolResult", "text", toolCallId="c:1|item")]
    results = [turn for _, turn in with_safe_ids(read(*round_trip * 2).events) if isinstance(turn, Result)]
    assert results == [Result("c_1", "text"), Result("c_1_1", "text")]


@pytest.mark.parametrize("end", ["\n", "\r\n", "\n\n \n"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_encodings_and_line_ends(read, encoding, end):
    transcript = read(message("user", "naïve\u2028text"), encoding=encoding, end=end)
    assert (turns(transcript), transcript.problems) == ([User("naïve\u2028text")], [])


@pytest.mark.parametrize("content", [b"", b"hello\n", b'{"a": 1}\n', b"\x89PNG\x00\xff", b"[" * 5_000], ids=range(5))
def test_other_files_are_refused(tmp_path, content):
    (tmp_path / "file").write_bytes(content)
    with pytest.raises(UserError, match="not a transcript"):
        read_transcript(tmp_path / "file")


def test_a_missing_file_is_named():
    with pytest.raises(UserError, match="Cannot read nowhere"):
        read_transcript(Path("nowhere.jsonl"))
