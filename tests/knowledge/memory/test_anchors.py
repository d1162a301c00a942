"""What a memory is tied to, and when it becomes doubtful."""

import subprocess

import pytest

from longthread.knowledge.code import working_tree
from longthread.knowledge.memory.standing import active_memories, standings

FACT = "`retry_delay` doubles the wait."


def test_only_an_edit_to_the_symbol_brings_doubt(repo, memory):
    memory("add", FACT)
    repo.replace("src/net.py", "':'", "'='")
    repo.replace("src/net.py", "\n", "\r\n")
    assert memory.state() == ("anchored", "src/net.py")
    repo.replace("src/net.py", "2**attempt", "5")
    assert memory.state() == ("doubtful", "src/net.py")
    memory("add", FACT)
    assert memory.state() == ("doubtful", "src/net.py")
    memory("confirm", 1)
    assert memory.state() == ("anchored", "src/net.py")


def test_renames_are_followed_when_staged_and_through_rewrites(repo, memory):
    memory("add", FACT)
    repo.git("mv", "src/net.py", "src/a b.py")
    assert memory.state() == ("anchored", "src/a b.py")
    repo.commit()
    repo.replace("src/a b.py", "def parse_header", "".join(f"N{n} = {n}\n" for n in range(200)) + "def other")
    repo.commit()
    repo.git("mv", "src/a b.py", "é.py")
    repo.commit()
    assert memory.state() == ("anchored", "é.py")
    repo.git("rm", "é.py")
    assert memory.state() == ("doubtful", "src/net.py")


def test_doubt_is_per_checkout_even_in_one_from_before_a_rename(repo, memory, monkeypatch):
    repo.git("worktree", "add", "-q", "../old")
    repo.git("mv", "src/net.py", "src/http.py")
    repo.commit()
    memory("add", FACT)
    repo.replace("src/http.py", "2**attempt", "5")
    assert memory.state() == ("doubtful", "src/http.py")
    monkeypatch.chdir("../old/src")
    assert memory.state() == ("anchored", "src/net.py")


@pytest.mark.parametrize(
    ("text", "files", "symbols"),
    [
        ("Call retry_delay first.", ["src/net.py"], ["retry_delay"]),
        ("Use net.parse_header(line).", ["src/net.py"], ["parse_header"]),
        ("All network code is in src/net.py.", ["src/net.py"], []),
        ("See net.py:12 for that.", ["src/net.py"], []),
        ("The retry delay in `src/net.py` doubles.", ["src/net.py"], ["retry_delay"]),
        ("`pool_size` must stay under 10.", ["app.toml"], ["db.pool_size"]),
        ("`load_all` is slow.", [], []),
        ("`load_all` in b/io.py is slow.", ["b/io.py"], ["load_all"]),
        ("io.py is slow.", [], []),
        ("Never push to `main`.", [], []),
        ("Releases are cut on Tuesdays.", [], []),
        ("`secret_thing` is in untracked.py and ../outside.py and link.py.", [], []),
    ],
)
def test_anchors_come_from_the_text(repo, memory, text, files, symbols):
    (repo.path.parent / "outside.py").write_text("def secret_thing(): ...\n")
    (repo.path / "link.py").symlink_to("../outside.py")
    twice = "def load_all(): ...\n"
    repo.commit(
        {"a/io.py": twice + "def main(): ...\n", "b/io.py": twice, "app.toml": "[db]\npool_size = 8\n"}
        | {"tests/test_net.py": "def retry_delay(): ...\n"}
    )
    repo.write({"untracked.py": "def secret_thing(): ...\n"})
    memory("add", text)
    assert [(each["files"], each["symbols"]) for each in memory.all()] == [(files, symbols)]


@pytest.mark.parametrize("file", ["../outside.py", "link.py", "up/outside.py", "new.py", "src", ".git/config", "a\0b"])
def test_only_a_tracked_file_inside_can_be_given(repo, memory, file):
    (repo.path.parent / "outside.py").write_text("x = 1\n")
    (repo.path / "link.py").symlink_to("../outside.py")
    (repo.path / "up").symlink_to("..")
    repo.commit().write({"new.py": "x = 1\n"})
    assert "not a tracked file" in memory("add", "A fact.", "--file", file, status=1)
    assert memory.all() == []


def test_a_file_that_becomes_a_link_out_is_not_read(repo, memory):
    memory("add", FACT)
    (repo.path / "src").rename(repo.path.parent / "outside")
    (repo.path / "src").symlink_to("../outside")
    assert memory.state() == ("doubtful", "src/net.py")


def test_a_given_anchor_outlasts_an_edit_and_a_named_one_goes_with_its_words(repo, memory, monkeypatch):
    repo.commit({"limits.py": "MOST = 3\nLEAST = 1\n"})
    monkeypatch.chdir("src")
    memory("add", FACT, "--file", "../limits.py::MOST")
    memory("edit", 1, "`parse_header` splits.")
    assert memory.all()[0]["symbols"] == ["MOST", "parse_header"]
    assert "defines no 'NONE'" in memory("edit", 1, "--file", "net.py::NONE", status=1)


def test_a_folder_without_git_has_anchors(project, memory):
    (project / "net.py").write_text("def retry_delay(): return 1\n")
    memory("add", FACT)
    assert memory.state() == ("anchored", "net.py")
    (project / "net.py").write_text("def retry_delay(): return 2\n")
    assert memory.state() == ("doubtful", "net.py")
    assert [file.name for file in project.iterdir()] == ["net.py"]


def test_unchanged_files_need_neither_git_nor_a_parser(memory, database, checkout, monkeypatch):
    memory("add", FACT)
    monkeypatch.setattr(subprocess, "run", None)
    monkeypatch.setattr(working_tree, "find_symbols", None)
    assert [each.state for each in standings(checkout, active_memories(database, checkout))] == ["anchored"]


def test_many_lines_parse_each_file_once(repo, memory, monkeypatch):
    repo.commit({f"p{n}.py": "".join(f"def limit_{i}(): ...\n" for i in range(n, 60, 3)) for n in range(3)})
    parsed, parse = [], working_tree.find_symbols
    monkeypatch.setattr(working_tree, "find_symbols", lambda path, text: parsed.append(path) or parse(path, text))
    memory("add", "--stdin", stdin="".join(f"`limit_{i}` allows {i}.\n" for i in range(60)))
    assert [each["files"] for each in memory.all()] == [[f"p{i % 3}.py"] for i in range(60)]
    assert sorted(parsed) == ["p0.py", "p1.py", "p2.py"]
