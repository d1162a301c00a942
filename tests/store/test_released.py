"""Stores as earlier releases wrote them. Each archive has one folded session, its last request and the view it got."""

import json
from pathlib import Path
from zipfile import ZipFile

import pytest

from longthread.config.config import Config, ModelSettings
from longthread.core.agents.headers import Caller
from longthread.core.dialects import DIALECTS
from longthread.engine.engine import Engine, Incoming
from longthread.knowledge.history.originals import export_lines
from longthread.store.database import Database
from longthread.store.projects import checkout_of
from longthread.store.sessions import list_sessions

ARCHIVES = sorted((Path(__file__).parent / "released").glob("*.zip"))


@pytest.mark.sqlite
@pytest.mark.parametrize("archive", ARCHIVES, ids=lambda path: path.stem)
def test_a_session_is_whole_and_gets_the_view_that_it_had(archive, tmp_path):
    with ZipFile(archive) as files:
        files.extractall(tmp_path)
    request, dialect = (tmp_path / "request.json").read_bytes(), DIALECTS["anthropic"]
    with Database(tmp_path / "longthread.db") as database:
        (session,) = list_sessions(database, None)
        stored = [dialect.read(json.loads(line)["message"]) for line in export_lines(database, session.id)]
        sent = [dialect.read(message) for message in json.loads(request)["messages"]]
        assert stored[: len(sent)] == sent

        engine = Engine(database, Config(models={"simulated": ModelSettings(window=16_000)}))
        checkout = checkout_of(session.project_id, session.directory)
        turn = engine.prepare(
            Incoming(dialect, request, checkout, "simulator", Caller(session.hint)), session.updated_at
        )
        assert turn.managed.view.fold
        assert turn.body == (tmp_path / "view.json").read_bytes()
