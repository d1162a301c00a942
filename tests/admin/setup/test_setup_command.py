"""`longthread setup`, with and without a terminal, and shell completion."""

import json
import os
import pty
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support.daemon import PATIENCE, cli
from support.scripted_model import ScriptedModel, http_error

from longthread.config.config import load_config
from longthread.errors import UserError

BASH = shutil.which("bash")
ONLY_MODEL = ("setup", "--skip=install", "--skip=import", "--skip=embeddings")


@pytest.fixture
def downloads(monkeypatch):
    names = []
    monkeypatch.setattr("longthread.knowledge.search.model.download", lambda name, announce: names.append(name))
    monkeypatch.setattr("longthread.knowledge.search.model.is_on_disk", names.__contains__)
    return names


@pytest.fixture
def machine(user, project, program, downloads):
    """Claude Code outside PATH, with one past session."""
    program(user / ".local/bin/claude")
    (folder := user / ".claude/projects/p").mkdir(parents=True)
    shared = {"sessionId": "s", "cwd": str(project), "timestamp": "2025-01-01T00:00:00Z"}
    lines = [
        {"type": role, "uuid": role, "parentUuid": parent, "message": {"role": role, "content": "Hi."}, **shared}
        for role, parent in (("user", None), ("assistant", "user"))
    ]
    (folder / "s.jsonl").write_text("".join(f"{json.dumps(line)}\n" for line in lines))
    return user


def files(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_without_a_terminal_it_only_looks(machine, home, downloads):
    before = files(machine)
    assert ".local/bin/claude (own installer)" in cli("setup")
    assert (files(machine), downloads, cli("sessions", "--json")) == (before, [], "[]\n")


def test_yes_does_all_that_is_free_and_twice_is_once(machine, home, downloads, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "made-up")
    monkeypatch.setattr("longthread.admin.setup.model_offer.try_model", lambda *_: pytest.fail("called a model"))
    said = cli("setup", "--yes", "--install")
    assert "Imported 2 messages" in said
    assert "anthropic:claude-haiku-4-5: about $1.25" in said
    assert home.token() in (machine / ".claude/settings.json").read_text()
    once = files(machine)
    assert "Nothing to import" in cli("setup", "--yes")
    assert (files(machine), len(downloads), home.config_file.exists()) == (once, 1, False)


def test_yes_alone_edits_no_config_of_an_agent(machine):
    before = files(machine)
    assert "Not without --install" in cli("setup", "--yes")
    assert files(machine) == before


def test_where_no_model_can_run_nothing_is_downloaded_and_search_goes_by_words(machine, downloads, monkeypatch):
    monkeypatch.setattr("longthread.knowledge.search.model.find_spec", lambda name: None)
    assert "`embeddings` extra" in cli("setup", "--yes")
    cli("memory", "add", "Releases are cut on Tuesdays.")
    cli("index")
    assert "Tuesdays" in cli("search", "releases") and not downloads


def test_an_agent_that_can_only_be_run_is_still_imported(machine, project):
    entries = [{"type": "title", "pad": ""}, {"type": "session", "id": "o", "cwd": str(project)}]
    for role in "user", "assistant":
        message = {"role": role, "content": "Hi."}
        entries.append({"type": "message", "timestamp": "2025-01-01T00:00:00Z", "message": message})
    (folder := machine / ".omp/agent/sessions").mkdir(parents=True)
    (folder / "o.jsonl").write_text("\n".join(map(json.dumps, entries)))
    assert "longthread run omp" in cli("setup", "--yes", "--agent", "omp")
    assert [session["agent"] for session in json.loads(cli("sessions", "--json"))] == ["omp"]


def test_a_step_that_fails_does_not_stop_the_others(machine, monkeypatch):
    def fail(name, announce):
        raise UserError("No network.")

    monkeypatch.setattr("longthread.knowledge.search.model.download", fail)
    (machine / ".claude/settings.json").write_text("{")
    assert "failed: install, embeddings" in cli("setup", "--yes", "--install", status=1)
    assert len(json.loads(cli("sessions", "--json"))) == 1


def test_a_model_is_called_only_on_request_and_saved_only_if_it_answers(user, project, home):
    home.config_file.write_text("# Mine.\n")
    with ScriptedModel(http_error(401)) as model:
        chosen = (*ONLY_MODEL, "--yes", "--model=openai-chat:scripted", f"--url={model.url}")
        assert "401" in cli(*chosen, "--test", status=1)
        assert home.config_file.read_text() == "# Mine.\n"
        cli(*chosen)
        assert len(model.records) == 1
        model.play("ready")
        assert "answered" in cli(*ONLY_MODEL, "--test")
    assert home.config_file.read_text().startswith("# Mine.\n")
    assert sorted(run["outcome"] for run in json.loads(cli("runs", "--all", "--json"))) == ["ok", "provider error"]
    cli(*ONLY_MODEL, "--model=anthropic:claude-haiku-4-5")
    assert load_config(home.config_file).background.url is None


@pytest.mark.parametrize(
    "flags", [["--model=haiku"], ["--url=http://127.0.0.1:1"], ["--model=openai:m", "--key-env=sk-1"]]
)
def test_a_bad_flag_stops_it_before_any_step(machine, flags):
    assert "sk-1" not in cli("setup", "--yes", *flags, status=2)
    assert not (machine / ".claude/settings.json").exists()


def test_on_a_terminal_it_asks(user, project, home):
    ours, theirs = pty.openpty()
    with ScriptedModel("ready") as model:
        os.write(ours, f"7\nopenai-chat:scripted\n{model.url}\ny\n".encode())
        command = [sys.executable, "-m", "longthread", *ONLY_MODEL]
        subprocess.run(command, stdin=theirs, stdout=theirs, stderr=theirs, timeout=PATIENCE, check=True)
        assert len(model.records) == 1
    os.close(ours)
    os.close(theirs)
    background = load_config(home.config_file).background
    assert (background.model, background.url) == ("openai-chat:scripted", model.url)


@pytest.mark.skipif(not BASH, reason="bash is not installed")
def test_bash_completes_commands_and_choices():
    script = """
        eval "$(longthread completion bash)"
        try() {
            COMP_WORDS=(longthread "$@") COMP_CWORD=$# COMPREPLY=()
            _longthread_completion longthread
            echo "${COMPREPLY[*]}"
        }
        try setu; try install c
    """
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    done = subprocess.run([BASH, "-c", script], env=environment, capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("setup\nclaude codex\n", "")


@pytest.mark.parametrize("shell", ["zsh", "fish"])
def test_the_other_shells_get_their_own_script(shell):
    assert f"_LONGTHREAD_COMPLETE={shell}_complete" in cli("completion", shell)
