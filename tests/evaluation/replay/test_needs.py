import json

import pytest

from longthread.evaluation.replay.needs import AROUND, Context, needs_of
from longthread.evaluation.replay.recording import text_of
from longthread.evaluation.simulator import Call, Reply, Result

FIRST, SECOND = 'name = load("the first line")', 'name = load("the second line")'
READ = Result("c1", f"{FIRST}\n{SECOND}")
WRITE = Call("write", {"path": "a.py", "content": FIRST})
PATCH = f"*** Begin Patch\n*** Update File: a.py\n@@\n-{FIRST}\n+pass\n*** End Patch"


def is_grounded(call, view, history):
    needs = needs_of(Reply(calls=(call,)), Context("\n".join(map(text_of, history))))
    return not needs.missing_from(Context(view)).edits if needs.edits else None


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


def test_names_count_if_they_are_particular_and_were_seen():
    seen = Context("lib/price_list.py defines loadPriceList and sum_up since 4be91c07, file_path_name")
    command = "git show 4be91c07:lib/price_list.py | grep -e loadPriceList -e sum_up -e never_seen_before"
    needs = needs_of(Reply(calls=(Call("bash", {"file_path_name": [command]}),)), seen)
    assert [need.text for need in needs.names] == ["4be91c07", "price_list.py", "loadPriceList"]


def test_a_look_up_brings_the_passage_once():
    filler = "x" * 10 * AROUND
    needs = needs_of(
        Reply(calls=(Call("apply_patch", PATCH), Call("ls", "a_b_c"))), Context(f"{filler}{FIRST} a_b_c{filler}")
    )
    assert f"{FIRST} a_b_c" in needs.looked_up()
    assert len(needs.looked_up()) < 3 * AROUND
