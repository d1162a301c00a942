import json

import pytest

from longthread.agents.readers import read, sources_at
from longthread.core.turns import Billed, Reply

AT = "2026-01-01T00:00:00Z"


def claude(usage):
    message = {"id": "r", "content": "Hi", "usage": usage}
    return [{"type": "assistant", "uuid": "a", "parentUuid": None, "sessionId": "s", "message": message}]


def codex(*sizes):
    counts = ({"last_token_usage": {"input_tokens": size, "cached_input_tokens": 20}} for size in sizes)
    return [
        {"type": "session_meta", "payload": {"id": "s"}},
        {"type": "response_item", "payload": {"type": "function_call", "call_id": "c", "name": "ls"}},
        {"type": "response_item", "payload": {"type": "function_call_output", "call_id": "c", "output": "a"}},
        *({"type": "event_msg", "payload": {"type": "token_count", "info": info}} for info in counts),
    ]


def transcript_of(path, entries):
    path.write_text("\n".join(json.dumps({"timestamp": AT} | entry) for entry in entries))
    return read(sources_at(path)[0])


CLAUDE_USAGE = {"input_tokens": 1, "cache_read_input_tokens": 20, "cache_creation_input_tokens": 300}
PI_REPLY = {"role": "assistant", "content": "Hi", "usage": {"input": 1, "cacheRead": 20, "cacheWrite": 300}}


@pytest.mark.parametrize(
    ("entries", "expected"),
    [
        (claude(CLAUDE_USAGE | {"cache_creation": {"ephemeral_1h_input_tokens": 300}}), Billed(321, 20, 300, 300)),
        (claude("damaged"), None),
        (claude({"input_tokens": -5}), None),
        (codex(321, 0, 999), Billed(321, 20)),
        ([{"type": "message", "message": PI_REPLY}], Billed(321, 20, 300)),
        ([{"type": "gemini", "id": "r", "content": "Hi", "tokens": {"input": 321, "cached": 20}}], Billed(321, 20)),
    ],
)
def test_a_reply_carries_what_its_request_was_billed(tmp_path, entries, expected):
    transcript = transcript_of(tmp_path / "session.jsonl", entries)
    assert [turn.billed for _, turn in transcript.events if isinstance(turn, Reply)] == [expected]


def test_an_encrypted_compaction_has_its_time_and_no_summary(tmp_path):
    transcript = transcript_of(tmp_path / "session.jsonl", [*codex(), {"type": "compacted", "payload": {}}])
    assert (transcript.compactions, transcript.summaries) == ([(1_767_225_600, "")], [])
