"""Files that were read and changed through a shell, after their messages are folded."""

from longthread.evaluation.simulator import Call, Reply, Result, User


def test_shell_reads_and_patches_outlive_their_messages(rig, dialect):
    patch = "*** Begin Patch\n*** Update File: a.py\n@@\n-MAX = 3\n+LIMIT = 3\n*** End Patch"
    uses = [
        ("bash", {"command": "cat a.py"}, "import os\nMAX = 3\n"),
        ("bash", {"command": "cat b.py"}, "STALE = 1\n"),
        ("apply_patch", {"patchText": patch}, "Success."),
        ("bash", {"command": "sed -i s/1/2/ b.py"}, "ok"),
        *(("bash", {"command": "make"}, f"a line of the log of run {run}\n" * 60) for run in range(40)),
    ]
    turns = [User("Rename the limit.")]
    for number, (tool, arguments, output) in enumerate(uses):
        turns += [Reply(calls=(Call(tool, arguments, f"c{number}"),)), Result(f"c{number}", output)]
    rig.play(rig.client(dialect), [*turns, Reply("Done.")])
    assert "import os\nLIMIT = 3" in rig.last.text
    assert "STALE" not in rig.last.text
    assert "./: b.py" in rig.last.text
