import json
import math
import subprocess

import pytest
from support.daemon import cli
from support.rig import Rig

from longthread.config.config import ModelSettings, SearchSettings
from longthread.errors import UserError
from longthread.evaluation.simulator import Reply, User
from longthread.knowledge.search import model, searcher, upkeep


@pytest.fixture
def rig(home, project, tmp_path, monkeypatch):
    """On the store that commands open, with no embedding model. A search always catches up fully."""
    monkeypatch.setattr(searcher, "CATCH_UP_SECONDS", math.inf)
    home.config_file.write_text('[search]\nmodel = ""\n')
    subprocess.run(["git", "init", "-q"], check=True)
    with Rig(tmp_path, window=200_000, settings=ModelSettings(cache_read=0, cache_ttl="never")) as rig:
        yield rig.move_to(home, project)


@pytest.fixture
def chat(rig):
    """Plays turns as a new session, and gives its id. Texts take turns between the user and the model."""

    def play(name, *turns, dialect="anthropic"):
        turns = [(User, Reply)[at % 2](each) if isinstance(each, str) else each for at, each in enumerate(turns)]
        rig.play(rig.client(dialect, name), turns)
        return next(session.id for session in rig.sessions() if session.hint == name)

    return play


@pytest.fixture
def find(rig):
    return lambda query, *options: json.loads(cli("search", "--json", *options, "--", query))


@pytest.fixture
def texts(find):
    return lambda query, *options: [hit["text"] for hit in find(query, *options)]


@pytest.fixture
def catch_up(home, rig):
    return lambda seconds=math.inf: upkeep.catch_up(home, rig.database, rig.checkout.project_id, seconds)


@pytest.fixture
def git(project):
    who = ["-c", "user.name=Ada", "-c", "user.email=ada@example.invalid", "-c", "commit.gpgsign=false"]
    return lambda *arguments: subprocess.check_output(["git", *who, *arguments], text=True).strip()


@pytest.fixture
def weights(home, rig):
    """Switches the default model on."""
    name = SearchSettings().model
    try:
        if not model.is_on_disk(name):
            model.download(name, announce=print)
    except UserError as fault:
        pytest.skip(f"needs the embedding model: {fault}")
    home.config_file.write_text("")
    return name
