"""Files that were read and changed through a shell, after their messages are folded."""

import os

import pytest

from longthread.engine.checkout_reader import CheckoutReader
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


def use(tool, arguments, output, name):
    return [Reply(calls=(Call(tool, arguments, name),)), Result(name, output)]


def work(runs=40):
    return [
        turn for run in range(runs) for turn in use("bash", {"command": "make"}, f"log of {run}\n" * 200, f"w{run}")
    ]


def view_after_reading(rig, path, system="Work."):
    turns = [User("Look."), *use("read", {"path": str(path)}, "LIMIT = 10", "r"), *work(), Reply("Done.")]
    rig.play(rig.client(system=system), turns)
    assert rig.causes()
    return rig.last.text


@pytest.mark.parametrize(("disk", "stays"), [("LIMIT = 10\n", True), ("LIMIT = 100\n", False), (None, False)])
def test_text_is_compared_with_the_checkout_from_where_the_agent_works(rig, tmp_path, disk, stays):
    (folder := tmp_path / "sub").mkdir()
    (tmp_path / "c.py").write_text("ANOTHER = 1\n")
    if disk:
        (folder / "c.py").write_text(disk)
    view = view_after_reading(rig, "c.py", f"Working directory: {folder}")
    assert ("LIMIT = 10" in view) == stays
    assert ("Read them again" in view) != stays
    assert "LIMIT = 100" not in view


def test_a_shared_daemon_does_not_read_its_own_disk(rig, tmp_path, monkeypatch):
    (tmp_path / "c.py").write_text("LIMIT = 55\n")
    monkeypatch.setattr(type(rig.database), "sees_code", False)
    assert "LIMIT = 10" in view_after_reading(rig, tmp_path / "c.py")


def test_only_small_regular_files_inside_the_checkout_are_read(tmp_path):
    (root := tmp_path / "checkout").mkdir()
    (tmp_path / "outside").write_text("text")
    (root / "inside").write_text("text")
    (root / "large").write_bytes(b"x" * 3_000_000)
    (root / "out").symlink_to(tmp_path / "outside")
    (root / "in").symlink_to("inside")
    os.mkfifo(root / "pipe")
    read = CheckoutReader(str(root), "")
    assert [read(path) for path in ("in", f"{root}/inside", f"{root}/gone")] == ["text", "text", ""]
    unknown = "../outside", f"{tmp_path}/gone", "out", "large", "pipe", ".", "gone", "a\0b"
    assert [read(path) for path in unknown] == [None] * len(unknown)
    assert CheckoutReader(f"{tmp_path}/unmounted", "")(f"{tmp_path}/unmounted/a") is None


@pytest.mark.parametrize("runs", [0, 40])
def test_a_pointer_to_an_earlier_read_leads_somewhere(rig, dialect, runs):
    stub, text = "File unchanged since last read. Refer to that instead.", "1\tRATE = 417"
    turns = [User("Look."), *use("Read", {"file_path": "/p/a.py"}, text, "first")]
    turns += use("Read", {"file_path": "/p/a.py", "offset": 9}, "9\tOTHER = 1", "other")
    turns += [*work(runs), *use("Read", {"file_path": "/p/a.py"}, stub, "again"), Reply("Done.")]
    rig.play(rig.client(dialect), turns)
    after = rig.last.text.partition(stub)[2]
    assert f"the earlier read of /p/a.py is {rig.ref_of('RATE = 417')}" in after
    assert (text in after) == bool(runs)
