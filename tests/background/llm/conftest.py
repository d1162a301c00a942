from functools import partial

import pytest
from support.scripted_model import ScriptedModel

from longthread.background.llm import open_run


@pytest.fixture(autouse=True)
def _no_real_provider(monkeypatch):
    for vendor in ("ANTHROPIC", "OPENAI", "GEMINI", "GOOGLE", "GOOGLE_GEMINI"):
        monkeypatch.delenv(f"{vendor}_API_KEY", raising=False)
        monkeypatch.delenv(f"{vendor}_BASE_URL", raising=False)


@pytest.fixture(autouse=True)
def pauses(monkeypatch):
    """The waits before retries, which are noted in place of being taken."""
    taken = []
    monkeypatch.setattr("longthread.background.llm.call.sleep", taken.append)
    return taken


@pytest.fixture
def model():
    with ScriptedModel() as model:
        yield model


@pytest.fixture
def start(home, database):
    return partial(open_run, home, database, "dreamer", "curate")


@pytest.fixture
def ask(start):
    """One call in a run of its own."""

    def ask(prompt="Say it.", **options):
        with start() as run:
            return run.ask("Be brief.", prompt, **options)

    return ask
