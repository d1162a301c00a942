import pytest

from longthread.replay.grounding import is_grounded
from longthread.simulator import Call, Reply, Result

FIRST, SECOND = 'name = load("the first line")', 'name = load("the second line")'
READ = Result("c1", f"{FIRST}\n{SECOND}")
WRITE = Call("write", {"path": "a.py", "content": FIRST})


@pytest.mark.parametrize(
    ("old_text", "view", "history", "expected"),
    [
        (f"  {FIRST}\n}}", FIRST, [READ], True),
        (f"{FIRST}\n{SECOND}", FIRST, [READ], False),
        (f"{FIRST}\na line that was never shown at all", FIRST, [READ], True),
        ("a line that was never shown at all", "", [READ], None),
        ("}", "}", [Result("c1", "}")], None),
        (FIRST, WRITE.json, [Reply(calls=(WRITE,))], True),
        (FIRST, "", [Reply(calls=(WRITE,))], False),
    ],
)
def test_an_edit_is_judged_by_the_lines_that_the_agent_had_seen(old_text, view, history, expected):
    for arguments in ({"oldText": old_text}, {"edits": [{"oldText": old_text}]}):
        assert is_grounded(Call("edit", arguments), view, history) is expected


def test_other_calls_do_not_count():
    assert is_grounded(WRITE, FIRST, [READ]) is None
