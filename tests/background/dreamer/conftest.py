import pytest
from support.dreaming import NET, Dreamer, Repo
from support.scripted_model import ScriptedModel


@pytest.fixture(autouse=True)
def _on_its_own(monkeypatch):
    for role in ("AUTHOR", "COMMITTER"):
        monkeypatch.setenv(f"GIT_{role}_NAME", "Test")
        monkeypatch.setenv(f"GIT_{role}_EMAIL", "test@example.invalid")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", "/dev/null")
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    monkeypatch.setattr("longthread.background.llm.call.sleep", lambda seconds: None)


@pytest.fixture
def repo(project):
    return Repo(project).commit({"src/net.py": NET})


@pytest.fixture
def model():
    with ScriptedModel() as scripted:
        yield scripted


@pytest.fixture
def dreamer(home, database, repo):
    return Dreamer(home, database, repo)
