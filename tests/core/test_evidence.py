"""Which file text and output a fold keeps."""

import re

import msgspec
import pytest

from longthread.core.folding.budget import Budget
from longthread.core.folding.evidence import keep_evidence
from longthread.core.folding.steps import steps_of
from longthread.core.folding.tail import Tail
from longthread.core.folding.working_set import WorkingSet
from longthread.core.messages import Call, Context, Entry, Message, Result, Text
from longthread.core.text import count_tokens

READ = "read", {"path": "/p/c.py"}, "LIMIT = 10\nX = 1"
GREP = "bash", {"command": "rg -n LIMIT"}, "c.py:1:LIMIT = 10\nd.py:4:print(LIMIT)"
TWO_FILES = "bash", {"command": "cat c.py d.py"}, "LIMIT = 10\nX = 1\n" + "print(LIMIT)\n" * 20
EDIT = "edit", {"path": "c.py", "oldText": "LIMIT = 10", "newText": "LIMIT = 55"}, "Edited."


def messages(events):
    for number, event in enumerate(events):
        if isinstance(event, tuple):
            yield Message("assistant", (Call(f"c{number}", *event[:2]),))
            yield Message("user", (Result(f"c{number}", event[2]),))
        elif isinstance(event, str):
            yield from (Message("assistant", (Text("Done."),)), Message("user", (Text(event),)))
        else:
            yield event


def fold(folded, tail=(), disk=None, known=None, room=90_000, **budget):
    known, cut = known or WorkingSet(), len(list(messages(folded)))
    steps = list(steps_of(Entry(*each) for each in enumerate(messages([*folded, *tail]), 1)))
    for step in steps[:cut]:
        known.absorb(step, "/p")
    witness = disk and (lambda path: disk.get(path.removeprefix("/p/")))
    return "\n".join(keep_evidence(known, Tail(steps[cut:], Budget(150_000, 10**7, **budget)), room, "/p", witness, []))


def code(name, functions):
    body = "".join(f"    total += {line} * step\n" for line in range(20))
    return "\n".join(f"def {name}_{number}(step):\n{body}" for number in range(functions))


def reading(name, functions=40):
    return "read", {"path": f"{name}.py"}, code(name, functions)


def idle(replies):
    return [("bash", {"command": "make"}, "all is well")] * replies


def test_files_read_for_the_work_at_hand_stay_whole():
    view = fold([reading(name) for name in ("alpha", "beta", "gamma")])
    assert all(code(name, 40) in view for name in ("alpha", "beta", "gamma"))


def test_a_file_goes_once_the_work_has_moved_on_and_is_named():
    view = fold([reading("alpha"), *[*idle(10), "Next."] * 8, reading("beta")])
    assert "alpha_" not in view
    assert code("beta", 40) in view
    assert "You read these too:\n./: alpha.py (m00002)" in view


def test_of_an_old_file_the_paragraph_that_is_talked_about_stays():
    view = fold([reading("alpha"), *idle(60), "Next.", reading("beta")], ["Now change alpha_17."])
    *_, (label, text) = re.findall(r"\[lines (\d+-\d+), m00002\]\n(.*?)\n(?=[\[<])", view, re.DOTALL)
    first, last = map(int, label.split("-"))
    assert text.split("\n") == code("alpha", 40).split("\n")[first - 1 : last]
    assert "def alpha_17(step):" in text
    assert "alpha_30" not in view


def test_a_short_file_that_was_edited_last_outlasts_many_reads_in_a_small_room():
    assert "LIMIT = 55\nX = 1" in fold([READ, EDIT, *(reading(f"file{n}") for n in range(30))], room=4_000)


def test_output_stays_for_its_names_and_plain_output_goes():
    log = "bash", {"command": "make"}, "a plain line of the log\n" * 300
    view = fold([("bash", {"command": "gh issue view 7"}, "The option retry_backoff is ignored."), log])
    assert "[of: gh issue view 7]\n[all of it]\nThe option retry_backoff is ignored." in view
    assert "plain line" not in view


def test_files_that_a_long_search_found_are_named():
    hits = "".join(f"src/part{n // 200}.py:{n}:some words that go on and on and say little\n" for n in range(2_000))
    view = fold([reading("alpha"), ("bash", {"command": "rg -n words"}, hits), *idle(20)])
    assert all(f"part{n}.py" in view for n in range(8))
    assert view.count("some words") < 300


@pytest.mark.parametrize("room", [-5, 500, 3_000, 20_000])
def test_the_room_is_kept(room):
    assert count_tokens(fold([reading(f"file{n}") for n in range(60)], room=room)) <= max(room, 1)


@pytest.mark.parametrize(
    "keep",
    [
        *({"keep_files": (pattern,)} for pattern in ("alpha.*", "/p/a*", "p/**/*.py", "p/")),
        *({"keep_tools": (pattern,)} for pattern in ("re*", "Read")),
    ],
)
def test_files_that_the_user_asks_for_stay(keep):
    assert code("alpha", 400) in fold([reading("alpha", 400), *idle(90), "Next.", *idle(90)], **keep)


def test_a_file_that_the_user_asks_for_stays_when_it_was_printed_with_another():
    both = "bash", {"command": "cat alpha.py beta.py"}, code("alpha", 100)
    assert code("alpha", 100) in fold([both, *idle(90), "Next.", *idle(90)], keep_files=("alpha.py",))


def test_results_that_the_user_asks_for_outlive_many_folds():
    known, manual = WorkingSet(), "A plain line of the manual.\n" * 200 + "The end."
    fold([("mcp__docs__get", {"page": 1}, manual)], known=known, keep_tools=("mcp__docs__*",))
    for _ in range(3):
        assert manual in fold(idle(150), known=known, keep_tools=("mcp__docs__*",))


CHANGES = {
    "notice": Message("system", (Text("Note: /p/c.py changed on disk since you last read it."),)),
    "reminder": Message("user", (Context("<system-reminder>\nNote: /p/c.py was modified, either by the user"),)),
    "a command's": ("Bash", {"command": "x"}, "[This command modified 1 file you've previously read: c.py. Call Read"),
    "the user's command": Message("user", (Context("<bash-input>git checkout c.py</bash-input>"),)),
    "write": ("write", {"path": "c.py", "content": "LIMIT = 55"}, "Wrote it."),
    "git": ("bash", {"command": "git pull"}, "Fast-forward"),
} | {
    command: ("bash", {"command": command}, "ok")
    for command in (
        "gh pr checkout 12", "git reset --keep HEAD~", "git bisect good", "timeout 9 git pull", "gofmt -w .",
        "python -m black .", "gsed -i s/10/55/ c.py", "awk -i inplace -f fix c.py",
        "sed -i.bak -e s/10/55/ sub/../c.py", "for f in *.py; do sed -i s/10/55/ $f; done",
    )
}  # fmt: skip


@pytest.mark.parametrize("seen", [READ, GREP, TWO_FILES], ids=["read", "search", "cat"])
@pytest.mark.parametrize("change", CHANGES)
def test_text_goes_when_its_file_changes(seen, change):
    assert "LIMIT = 10" in fold([seen])
    assert "LIMIT = 10" not in fold([seen, CHANGES[change]])
    assert "LIMIT = 10" not in fold([seen], [CHANGES[change]])


@pytest.mark.parametrize("seen", [GREP, TWO_FILES], ids=["search", "cat"])
def test_an_edit_takes_its_old_lines_out_of_output(seen):
    view = fold([seen, EDIT])
    assert "LIMIT = 10" not in view
    assert "LIMIT = 55" in view
    assert "print(LIMIT)" in view


@pytest.mark.parametrize(
    ("read_as", "edited_as"),
    [("/home/u/p/c.py", "~/p/c.py"), ("/tmp/p/c.py", "/private/tmp/p/c.py"), ("c.py", "/p/sub/c.py"),
     ("C.py", "c.py"), ("@c.py", "c.py"), ("C:\\p\\c.py", "c:/p/c.py"), ("sub/../c.py", "./c.py")],
)  # fmt: skip
def test_another_spelling_of_the_path(read_as, edited_as):
    assert "LIMIT = 10" not in fold(
        [("read", {"path": read_as}, READ[2]), ("edit", EDIT[1] | {"path": edited_as}, "ok")]
    )


def test_a_namesake_in_another_folder_is_another_file():
    assert "LIMIT = 10" in fold([READ, ("edit", EDIT[1] | {"path": "/p/sub/c.py"}, "ok")])


PART = "bash", {"command": "sed -n 1p c.py"}, "LIMIT = 10\n"


@pytest.mark.parametrize("seen", [READ, PART, GREP, TWO_FILES], ids=["read", "part", "search", "cat"])
def test_the_disk_removes_text_and_adds_none(seen):
    disk = {"c.py": "LIMIT = 10\r\nX = 1\r\n", "d.py": "print(LIMIT)\n"}
    assert "LIMIT = 10" in fold([seen], disk=disk)
    view = fold([seen], disk=disk | {"c.py": "LIMIT = 55\nX = 1\n"})
    assert "LIMIT = " not in view
    assert seen not in (READ, PART) or "before you edit them:\n./: c.py (m00002)" in view


AMID = code("alpha", 1) + "LIMIT = 10\n" + code("beta", 1)


@pytest.mark.parametrize(
    ("command", "output"),
    [
        ("ls; cat c.py; git status -s", f"README\n{AMID}?? new"),
        ("grep -n -A50 alpha c.py", "\n".join(f"{n}-{line}" for n, line in enumerate(AMID.split("\n"), 1))),
        ("rg .", "\n".join(f"c.py:{line}" for line in AMID.split("\n"))),
    ],
    ids=["mixed", "one file", "no numbers"],
)
def test_the_disk_removes_a_changed_line_from_output_that_holds_more_than_the_file(command, output):
    seen = "bash", {"command": command}, output
    assert output in fold([seen], disk={"c.py": AMID})
    view = fold([seen], disk={"c.py": AMID.replace("LIMIT = 10", "LIMIT = 55")})
    assert "LIMIT = " not in view
    assert "def beta_0" in view


def test_the_disk_says_nothing_about_another_version_of_a_file():
    seen = "bash", {"command": "git show main:c.py > old; cat old c.py; ls"}, AMID
    assert "LIMIT = 10" in fold([seen], disk={"c.py": AMID.replace("LIMIT = 10", "LIMIT = 55")})


def test_an_edit_reaches_output_that_was_printed_through_a_pattern():
    seen = "bash", {"command": "cat *.py"}, AMID
    assert "LIMIT = 10" not in fold([seen, EDIT])
    assert "LIMIT = 10" in fold([seen, ("edit", EDIT[1] | {"path": "c.md"}, "Edited.")])


def test_the_disk_is_compared_with_the_text_after_the_tails_edits():
    assert "LIMIT = 10\nX = 1" in fold([READ], [EDIT], disk={"c.py": "LIMIT = 55\nX = 1\n"})
    assert "X = 1" not in fold([READ], [EDIT], disk={"c.py": "LIMIT = 55\nX = 2\n"})


def test_lines_that_have_moved_lose_their_exact_numbers():
    assert "[about lines 1-1, m00002]" in fold([PART], disk={"c.py": "import os\nLIMIT = 10\n"})


def test_a_fold_that_is_dropped_leaves_the_working_set_as_it_was():
    known = WorkingSet()
    fold([READ, GREP], known=known)
    before, draft = msgspec.json.encode(known), known.copy()
    fold([EDIT, "Go on with some_name."], known=draft)
    assert msgspec.json.encode(known) == before != msgspec.json.encode(draft)
    assert msgspec.json.decode(before, type=WorkingSet) == known
