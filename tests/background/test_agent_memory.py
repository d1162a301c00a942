"""What agents save for themselves reaches the others."""

import json
import re
import subprocess
from pathlib import Path

import pytest
from support.dreaming import Repo
from support.rig import Rig

from longthread.admin.forget import forget_memories, forget_project
from longthread.agents.saved import items_in
from longthread.background.agent_memory import take_in
from longthread.core.agents.headers import Caller
from longthread.evaluation.simulator import Client, Reply, User
from longthread.knowledge.memory.adding import add_memories
from longthread.knowledge.memory.draft import Draft
from longthread.knowledge.memory.editing import edit, set_status
from longthread.store.memories import Cause, list_memories
from longthread.store.projects import register_checkout

FACT, OTHER = "`retry_delay` doubles the wait.", "Releases are cut on Tuesdays."
USER = Cause("user")


@pytest.fixture
def repo(tmp_path):
    (folder := tmp_path / "my repo").mkdir()
    repo = Repo(folder)
    repo.commit({"net.py": "def retry_delay(n):\n    return 2 ** n\n"})
    return repo


@pytest.fixture
def rig(tmp_path, repo):
    with Rig(tmp_path, window=60_000) as rig:
        rig.checkout = register_checkout(rig.database, repo.path)
        yield rig


def write(path, text, encoding="utf-8"):
    (file := Path.home() / path).parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text, encoding)
    return file


def claude_saves(repo, text, name="retry.md"):
    folder = Path(".claude/projects", re.sub(r"[^a-zA-Z0-9]", "-", str(repo.path)), "memory")
    write(folder / "MEMORY.md", f"# Memory\n- [Retry]({name}) — how it waits\n")
    return write(folder / name, f"---\nname: retry\ndescription: {text}\nmetadata:\n  type: project\n---\n\n{text}\n")


def active(rig):
    assert take_in(rig.database, rig.config, rig.checkout) == []
    return list_memories(rig.database, rig.checkout.project_id)


def texts(rig):
    return sorted(memory.text for memory in active(rig))


def first_view(rig, agent):
    caller = Caller(str(rig.now), agent, role="main")
    rig.play(Client("anthropic", rig.transport("anthropic", caller)), [User("What of retry_delay?"), Reply("Hi.")])
    return rig.last.text


def test_another_agent_has_it_at_once_and_its_own_only_when_it_is_doubtful(rig, repo):
    file = claude_saves(repo, FACT)
    assert f"{FACT} (net.py; saved by Claude Code)" in first_view(rig, "codex_exec")
    assert FACT not in first_view(rig, "claude-cli")
    repo.write({"net.py": "def retry_delay(n):\n    return 5\n"})
    assert re.search(rf"DOUBTFUL.*saved by Claude Code in {file}", first_view(rig, "claude-cli"))
    assert sorted(path.name for path in Path.home().glob(".claude/**/*") if path.is_file()) == ["MEMORY.md", "retry.md"]


def test_a_request_leaves_the_anchors_of_many_to_the_worker(rig, repo):
    for number in range(6):
        claude_saves(repo, f"{FACT} Rule {number}.", f"{number}.md")
    assert first_view(rig, "codex_exec").count("(not checked; saved by Claude Code)") == 6
    assert [len(each.anchors) for each in active(rig)] == [1] * 6


def test_edits_moves_and_deletions_are_followed(rig, repo):
    claude_saves(repo, FACT)
    (first,) = active(rig)
    assert not first.shareable and active(rig) == [first]
    claude_saves(repo, OTHER).unlink()
    file = claude_saves(repo, OTHER)
    assert [(each.id, each.text) for each in active(rig)] == [(first.id, OTHER)]
    moved = file.rename(file.with_name("releases.md"))
    assert [each.id for each in active(rig)] == [first.id]
    moved.unlink()
    assert active(rig) == []


@pytest.mark.parametrize("how", ["deleted", "archived", "purged", "project"])
def test_what_the_user_put_away_stays_away(rig, repo, how):
    file = claude_saves(repo, FACT)
    (memory,) = active(rig)
    if how == "purged":
        forget_memories(rig.home, rig.database, [memory])
    elif how == "project":
        forget_project(rig.home, rig.database, rig.checkout.project_id)
    else:
        set_status(rig.database, memory, how, USER)
    assert active(rig) == []
    file.unlink()
    assert active(rig) == []
    claude_saves(repo, f"{FACT} Always.")
    assert active(rig) == []


def test_the_users_own_words_stand(rig, repo):
    add_memories(rig.database, rig.checkout, [Draft(OTHER)], USER)
    claude_saves(repo, OTHER, "releases.md")
    claude_saves(repo, FACT)
    (saved,) = (each for each in active(rig) if each.text == FACT)
    edit(rig.database, rig.checkout, saved, Draft("It triples the wait."), USER)
    claude_saves(repo, "Releases are cut daily.", "releases.md")
    for text in "It waits.", "It waits long.":
        claude_saves(repo, text)
        assert texts(rig) == ["It triples the wait.", "Releases are cut daily.", OTHER]


def test_codex_and_gemini_give_only_this_projects(rig, repo):
    def group(folder, fact):
        return (
            f"# Task Group: net\n\nscope: retries\napplies_to: cwd={folder}; reuse_rule=always\n\n## Task 1: x\n\n"
            f"### keywords\n\n- retry, wait\n\n## Reusable knowledge\n\n- {fact} [Task 1]\n\n"
        )

    write(".codex/memories/MEMORY.md", group(repo.path, FACT) + group(f"{repo.path}2", "Not ours."))
    for name, root, fact in ("a", repo.path, OTHER), ("b", repo.path.parent, "Not ours."):
        write(f".gemini/tmp/{name}/.project_root", str(root))
        write(f".gemini/tmp/{name}/memory/MEMORY.md", f"- {fact}\r\n- <private>A\n- B</private>\n", "utf-16")
    write(".gemini/GEMINI.md", "Be brief.\n\n## Gemini Added Memories\n- I use tabs.\n")
    found = {each.text: (each.origins[0].agent, each.scope) for each in active(rig)}
    assert found == {FACT: ("codex", "project"), OTHER: ("gemini", "project"), "I use tabs.": ("gemini", "user")}


def test_a_worktree_shares_claudes_folder(rig, repo, tmp_path):
    claude_saves(repo, FACT)
    subprocess.run(["git", "worktree", "add", "-q", tmp_path / "second"], cwd=repo.path, check=True)
    rig.checkout = register_checkout(rig.database, tmp_path / "second")
    assert FACT not in first_view(rig, "claude-cli")
    assert texts(rig) == [FACT]


def test_only_the_users_settings_can_move_the_folder(rig, repo):
    diary = write("diary/today.md", "- Dear diary.\n")
    moved = json.dumps({"autoMemoryDirectory": str(diary.parent)})
    repo.commit({".claude/settings.json": moved, ".claude/settings.local.json": moved})
    claude_saves(repo, FACT).with_name("link.md").symlink_to(diary)
    assert texts(rig) == [FACT]
    write(".claude/settings.json", moved)
    assert "Dear diary." in texts(rig)


def test_files_that_cannot_be_read_delete_nothing(rig, repo):
    claude_saves(repo, FACT)
    before = active(rig)
    write(".claude/settings.json", "{")
    (fault,) = take_in(rig.database, rig.config, rig.checkout)
    assert "settings.json" in fault and list_memories(rig.database, rig.checkout.project_id) == before


def test_an_item_keeps_what_it_needs_to_be_true():
    text = "# Notes\n## Avoid\n- mocks\n  of the store\n- sleeps\n\nNever:\n- push\n- tag\n\nRun\n```\n# a\n\n- b\n```"
    assert list(items_in(text)) == [
        ("Avoid", "mocks\n  of the store"),
        ("Avoid", "sleeps"),
        ("Avoid", "Never:\n- push\n- tag"),
        ("Avoid", "Run\n```\n# a\n\n- b\n```"),
    ]
