"""A user whose home holds the transcripts that the real agents wrote (see make_fixtures.py)."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

FIXTURES = Path(__file__).with_name("fixtures")
FOLDERS = {
    "claude": ".claude/projects/-home-user-project",
    "codex": ".codex/sessions/2026/12/25",
    "pi": ".pi/agent/sessions/--home-user-project--",
    "opencode": ".local/share/opencode",
    "opencode-2": ".local/share/opencode",
    "omp": ".omp/agent/sessions/-project",
    "gemini": ".gemini/tmp/project/chats",
}
OVERRIDES = ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "PI_CODING_AGENT_DIR", "PI_CODING_AGENT_SESSION_DIR", "OPENCODE_DB")


@pytest.fixture(autouse=True)
def user_home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "user"))
    for name in (*OVERRIDES, "XDG_DATA_HOME", "PI_CONFIG_DIR", "GEMINI_CLI_HOME"):
        monkeypatch.delenv(name, raising=False)
    return tmp_path / "user"


@pytest.fixture
def install(user_home, project):
    """Puts an agent's transcripts where it keeps them, as if it had run in `directory`. Gives the main one."""

    def install(agent, directory=project):
        (folder := user_home / FOLDERS[agent]).mkdir(parents=True, exist_ok=True)
        if agent == "gemini":
            (folder.parent / ".project_root").write_text(str(directory))
        for fixture in (FIXTURES / agent).iterdir():
            text = fixture.read_text().replace("/home/user/project", str(directory))
            if fixture.suffix == ".sql":
                with closing(sqlite3.connect(folder / "opencode.db")) as database:
                    database.executescript(text)
            else:
                (folder / fixture.name).write_text(text)
        return min(path for path in folder.iterdir() if not path.name.startswith("agent-"))

    return install


@pytest.fixture
def pi_session(user_home, project):
    """Writes a Pi transcript in which the user and the model take turns to say `texts`."""

    def write(name, *texts):
        path = user_home / FOLDERS["pi"] / f"{name}.jsonl"
        path.parent.mkdir(parents=True, exist_ok=True)
        entries = [{"type": "session", "id": name, "cwd": str(project)}]
        for index, text in enumerate(texts):
            message = {"role": ("user", "assistant")[index % 2], "content": text, "timestamp": 1_000 * (index + 1)}
            entries.append({"type": "message", "timestamp": "2026-01-01T00:00:00Z", "message": message})
        path.write_text("".join(json.dumps(entry) + "\n" for entry in entries))
        return path

    return write
