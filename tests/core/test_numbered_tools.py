"""The tools of Oh My Pi and OpenCode 2. The results are in the forms that the real programs gave."""

import random

import pytest

from longthread.core.actions import Change, Doubt, Failure, FileAction, Plan, Read, Splice
from longthread.core.folding.known_file import KnownFile
from longthread.core.messages import Call, Result
from longthread.core.tool_calls import understand

WHOLE = Read("a", ["x", "y"], whole=True)
TIME = "\n\nWall time: 0.54 seconds"


def did(tool, args, output):
    return understand(Call("1", tool, args), Result("1", output))


def learnt(tool, args, output):
    return [action for action in did(tool, args, output) if isinstance(action, FileAction)]


@pytest.mark.parametrize(
    ("path", "output", "reads"),
    [
        ("a", "[a#A68E]\n1:x\n2:y", [WHOLE]),
        ("a:1-2", "[a#A68E]\n1:x\n2:y", [Read("a", ["x", "y"])]),
        ("a", "[a#A68E]\n1:x\n\n[Showing lines 1-1 of 9. Use :2 to continue]", [Read("a", ["x"])]),
        ("a", "[a#A68E]\n1:x\n…\n6:y\n\n[…4ln elided]", [Read("a", ["x"]), Read("a", ["y"], 6)]),
        ("a", f"[a#A68E]\n1:{'w' * 768}…\n2:y\n\n[Some lines truncated to 768 chars]", [Read("a", ["y"], 2)]),
        ("a:5-6:raw", "x\ny", []),
        ("a", "Read file a, lines 1-2\n1: x\n2: y", [WHOLE]),
        ("a", "Read file a, lines 1-1\n1: x\n[Output truncated. Continue reading with offset: 2]", [Read("a", ["x"])]),
        ("a", "Read file a, lines 1-2\n1: w... (line truncated to 2000 chars)\n2: y", [Read("a", ["y"], 2)]),
        ("a", "Read directory a, entries 1-2\nx\ny", []),
        ("a", '{"error":{"type":"tool.execution","message":"File not found: a"},"content":[]}', [Doubt("a")]),
    ],
)
def test_reads(path, output, reads):
    assert learnt("read", {"path": path}, output) == reads


def test_a_listing_is_no_file():
    assert learnt("read", {"i": "Looking", "path": "."}, ".\n  - a.py   32B   just now") == []


@pytest.mark.parametrize(
    ("patch", "warning", "changes"),
    [
        ("PUT 1.=2:\n+p\n+\nCUT 4.=4", "", [Splice("a", 4, 1, []), Splice("a", 1, 2, ["p", ""])]),
        ("PUT <3:\n+p\nPUT >5:\n+q", "", [Splice("a", 6, 0, ["q"]), Splice("a", 3, 0, ["p"])]),
        ("PUT 1.=1:\n+p", "\n\nWarnings:\nRecovered by remapping", [Change("a")]),
        ("PUT 1*:\n+p", "", [Change("a")]),
        ("PUT >1:\n+p\nPUT <2:\n+q", "", [Change("a")]),
        ("PUT 1.=1:\n+p\nMV b", "", [Change("a"), Change("b")]),
    ],
)
def test_edits_by_line_number(patch, warning, changes):
    actions = did("edit", {"input": f"[a#A68E]\n{patch}"}, f"[a#3F41]\n1:p{warning}")
    assert actions == [*changes, Read("a", ["p"])]


@pytest.mark.parametrize(
    ("tool", "output", "reads"),
    [
        ("bash", f"x\ny{TIME}", [WHOLE]),
        ("bash", f"x\ny{TIME}\n\n[Some lines truncated to 768 chars]", []),
        ("shell", "x\ny", [WHOLE]),
        ("shell", "y\n[showing lines 2-2 of 2; full output saved to /tmp/out]", []),
    ],
)
def test_a_file_read_through_the_shell(tool, output, reads):
    assert [(each.path, each.lines) for each in learnt(tool, {"command": "cat a"}, output)] == [
        (each.path, each.lines) for each in reads
    ]


@pytest.mark.parametrize(
    ("tool", "output"), [("bash", f"no{TIME}\n\nCommand exited with code 3"), ("shell", "no\nExited with code 3")]
)
def test_a_failed_command(tool, output):
    assert [type(action) for action in did(tool, {"command": "make"}, output)] == [Failure]


def test_the_plan_is_in_the_result():
    assert did("todo", {"op": "done", "task": "one"}, "- [X] one\n- [ ] two") == [Plan("- [X] one\n- [ ] two")]


@pytest.mark.parametrize("seed", range(30))
def test_spliced_text_stands_at_its_number_in_the_real_file(seed):
    rng = random.Random(seed)

    def fresh(count):
        return [f"{rng.getrandbits(48):x}" for _ in range(count)]

    real, file = fresh(80), KnownFile("a")
    if seed % 2:
        file.replace("\n".join(real), 1)
    for ref in range(1, 40):
        start, count = rng.randrange(len(real)), rng.randint(0, 3)
        if rng.random() < 0.3:
            file.read(Read("a", real[start : start + 9], start + 1), ref)
        else:
            count = min(count, len(real) - start)
            real[start : start + count] = new = fresh(rng.randint(0, 4))
            file.splice(Splice("a", start + 1, count, new), ref)
        assert all(each.text == "\n".join(real[each.start - 1 : each.end - 1]) for each in file.excerpts)
    if seed % 2:
        assert (file.whole, [each.text for each in file.excerpts]) == (True, ["\n".join(real)])
