import pytest
from support.dreaming import counts, tool_results
from support.scripted_model import Call, calls

TASK = "map-memories"


def anchor(memory_id, *files):
    return Call("anchor", {"id": memory_id, "files": list(files), "reason": "It is there."})


def test_code_maps_what_it_can_with_no_model(dreamer, repo, model):
    (early,) = dreamer.remember("`open_pool` keeps five connections.")
    repo.commit({"src/pool.py": "def open_pool():\n    return 5\n"})
    dreamer.use(model)
    result = dreamer.run(TASK)
    assert (result["by_code"], dreamer.listed()[early]["files"], model.requests) == (1, ["src/pool.py"], [])
    dreamer.cli("dream", "--undo", result["run"])
    assert dreamer.run(TASK)["items"] == {}


def test_a_model_maps_the_rest(dreamer, repo, model):
    waits, habit, ahead = dreamer.remember("Waits double.", "We ship on Mondays.", "`open_pool` keeps five.")
    dreamer.use(model)
    model.play(
        calls(Call("search_files", {"text": "ATTEMPT"}), Call("read_file", {"path": "src/net.py", "first_line": 5})),
        calls(
            anchor(waits, "src/net.py::retry_delay"),
            Call("independent", {"id": habit, "reason": "A habit."}),
            Call("not_found", {"id": ahead}),
        ),
        "Done.",
    )
    assert counts(dreamer.run(TASK)) == (3, 0, 0)
    found, read = tool_results(model.requests[1])
    assert found.startswith("src/net.py:1: def retry_delay") and read.startswith("5: def parse_header")
    listed = dreamer.listed()
    assert [listed[each]["state"] for each in (waits, habit, ahead)] == ["anchored", "independent", "unmapped"]
    assert listed[waits]["symbols"] == ["retry_delay"]
    assert dreamer.run(TASK)["items"] == {}
    repo.commit({"src/pool.py": "def open_pool():\n    return 5\n"})
    assert dreamer.run(TASK)["by_code"] == 1


@pytest.fixture
def off_limits(repo, tmp_path):
    """Names that lead to text which the model must not see."""
    (outside := tmp_path / "outside.txt").write_text("marmalade")
    (repo.path / "out").symlink_to(outside)
    (repo.path / "in").symlink_to(".env")
    repo.commit({".gitignore": ".env\n", ".env": "marmalade", "moved/outside.txt": "tracked", "blob": "marmalade\0"})
    repo.write({"untracked.txt": "marmalade"})
    (repo.path / "moved").rename(tmp_path / "elsewhere")
    (repo.path / "moved").symlink_to(tmp_path)
    links = ["out", "in", "moved/outside.txt"]
    return [*links, ".env", "untracked.txt", "../outside.txt", str(outside), ".git/config", "src", "blob", "", "a\0b"]


def test_only_tracked_files_can_be_read(dreamer, model, off_limits):
    dreamer.remember("Waits double.")
    dreamer.use(model)
    reads = [Call("read_file", {"path": path}) for path in off_limits]
    model.play(calls(Call("search_files", {"text": "marmal"}), Call("list_files", {}), *reads), "Done.")
    dreamer.run(TASK, status=1)
    found, listed, *refused = tool_results(model.requests[1])
    assert found == "No line matches."
    assert "src/net.py" in listed and ".env" not in listed
    assert len(refused) == len(reads) and all("not a tracked text file" in each for each in refused)


def test_paths_are_checked_strictly(dreamer, model, off_limits):
    (waits,) = dreamer.remember("Waits double.")
    dreamer.use(model)
    wrong = [anchor(waits, "src/net.py", path) for path in (*off_limits, "net.py", "src/net.py::absent")]
    model.play(calls(*wrong, anchor(waits)), "Done.")
    assert counts(dreamer.run(TASK, status=1)) == (0, 1, 0)
    assert all(each.startswith("Refused") for each in tool_results(model.requests[1]))
    assert dreamer.listed()[waits]["state"] == "unmapped"


def test_a_long_file_comes_in_pages(dreamer, repo, model):
    repo.commit({"long.txt": "line\n" * 1000})
    dreamer.remember("Waits double.")
    dreamer.use(model)
    model.play(calls(Call("read_file", {"path": "long.txt"})), "Done.")
    dreamer.run(TASK, status=1)
    assert tool_results(model.requests[1])[0].endswith("300: line\n[There is more. Read on with first_line.]")
