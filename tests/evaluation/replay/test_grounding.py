import json

import pytest

from longthread.evaluation.replay.grounding import is_grounded
from longthread.evaluation.simulator import Call, Reply, Result

FIRST, SECOND = 'name = load("the first line")', 'name = load("the second line")'
READ = Result("c1", f"{FIRST}\n{SECOND}")
WRITE = Call("write", {"path": "a.py", "content": FIRST})
PATCH = f"*** Begin Patch\n*** Update File: a.py\n@@\n-{FIRST}\n+pass\n*** End Patch"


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
    change = {"oldText": old_text, "newText": ""}
    for arguments in (change, {"edits": [change]}):
        assert is_grounded(Call("edit", {"path": "a.py", **arguments}), view, history) is expected


@pytest.mark.parametrize(
    "call",
    [
        Call("apply_patch", PATCH),
        Call("apply_patch", {"patchText": PATCH}),
        Call("exec", f"text(await tools.apply_patch({json.dumps(PATCH)}))"),
        Call("exec_command", {"cmd": f"apply_patch <<'EOF'\n{PATCH}\nEOF"}),
    ],
    ids=["custom", "function", "script", "shell"],
)
def test_patches_count(call):
    assert is_grounded(call, FIRST, [READ]) is True
    assert is_grounded(call, SECOND, [READ]) is False


def test_other_calls_do_not_count():
    assert is_grounded(WRITE, FIRST, [READ]) is None
