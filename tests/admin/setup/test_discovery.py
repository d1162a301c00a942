"""Agents that are installed where PATH does not lead."""

import os

import pytest
from support.daemon import cli

from longthread.agents.discovery import find_installations


def found(agent, root):
    return [(each.kind, each.path) for each in find_installations(agent, os.environ, root)]


@pytest.mark.parametrize(
    ("place", "kind"),
    [
        ("bin/codex", "PATH"),
        (".local/bin/claude", "own installer"),
        (".claude/local/claude", "own installer"),
        (".opencode/bin/opencode", "own installer"),
        (".npm-global/bin/pi", "npm"),
        ("my prefix/bin/pi", "npm"),
        (".bun/bin/opencode", "bun"),
        (".volta/bin/codex", "volta"),
        ("root/opt/homebrew/bin/codex", "Homebrew"),
    ],
)
def test_a_program_is_found_with_its_kind(user, program, place, kind):
    (user / ".npmrc").write_text('prefix = "~/my prefix"\r\n')
    path = program(user / place)
    assert found(path.name, user / "root") == [(kind, path)]


def test_path_comes_first_then_the_newest_node_and_a_link_counts_once(user, program):
    old, new = (program(user / f".nvm/versions/node/{version}/bin/pi") for version in ("v9.1.0", "v22.1.0"))
    assert found("pi", user) == [("nvm", new), ("nvm", old)]
    (user / "bin/pi").symlink_to(old)
    program(user / ".bun/bin/pi").chmod(0o600)
    assert found("pi", user) == [("PATH", user / "bin/pi"), ("nvm", new)]


def test_an_extension_or_app_is_found_but_cannot_be_run(user):
    extension, app = user / ".cursor/extensions/openai.chatgpt-1.2.0", user / "root/Applications/Codex.app"
    for folder in extension, app:
        folder.mkdir(parents=True)
    assert found("codex", user / "root") == [("IDE extension", extension), ("desktop app", app)]
    assert "longthread install codex" in cli("run", "codex", status=1)


def test_run_starts_an_agent_outside_path_with_its_node_in_reach(user, project, program, monkeypatch):
    started, path = [], program(user / ".nvm/versions/node/v22.1.0/bin/pi")
    monkeypatch.setattr("longthread.daemon.control.ensure_running", lambda home: None)
    monkeypatch.setattr("longthread.cli.run._become", lambda argv, given: started.extend([argv[0], given["PATH"]]))
    cli("run", "pi")
    assert started == [str(path), f"{user / 'bin'}:{path.parent}"]
