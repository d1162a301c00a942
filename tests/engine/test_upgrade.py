"""A session that the last release folded goes on, and gets its conversation back."""

import json
from pathlib import Path
from zipfile import ZipFile

import pytest

from longthread.config.config import Config, ModelSettings
from longthread.core.agents.headers import Caller
from longthread.core.dialects import DIALECTS
from longthread.engine.engine import Engine, Incoming
from longthread.engine.tools.controls import ask_for_fold
from longthread.knowledge.history.branch import Branch
from longthread.store.connect import open_database
from longthread.store.projects import checkout_of
from longthread.store.sessions import list_sessions


@pytest.mark.sqlite
def test_the_next_fold_brings_back_the_answers_that_were_cut(tmp_path):
    with ZipFile(Path(__file__).parents[1] / "store/released/0013.zip") as files:
        files.extractall(tmp_path)
    request = json.loads((tmp_path / "request.json").read_bytes())
    endings = [f"I recommend option {task}.7.".encode() for task in range(2, 10)]
    assert not any(ending in (tmp_path / "view.json").read_bytes() for ending in endings)

    with open_database(tmp_path / "longthread.db") as database:
        session = next(session for session in list_sessions(database, None) if session.hint == "main")
        ask_for_fold(Branch.used_last(database, session))
        branch = Branch.used_last(database, session)
        (reply,) = branch.entries([branch.head])
        request["messages"] += [
            {"role": "assistant", "content": reply.message.text},
            {"role": "user", "content": "On."},
        ]
        engine = Engine(database, Config(models={"simulated": ModelSettings(window=100_000)}))
        checkout = checkout_of(session.project_id, session.directory)
        incoming = Incoming(DIALECTS["anthropic"], json.dumps(request).encode(), checkout, "simulator", Caller("main"))
        attempt = engine.prepare(incoming, session.updated_at)

        assert attempt.managed.placement.live.id == session.id
        assert b"<longthread-history>" in attempt.body
        assert [attempt.body.count(ending) for ending in endings] == [1] * len(endings)
        assert b"Never change the public API." in attempt.body
