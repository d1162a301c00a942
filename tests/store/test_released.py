"""Stores as earlier releases wrote them.

Each archive has a folded session, its last request and the view that it got. From 0013 on, `contents.json` has what
that release's own commands printed.
"""

import json
from operator import itemgetter
from pathlib import Path
from zipfile import ZipFile

import pytest

from longthread.config.config import Config, ModelSettings
from longthread.core.agents.headers import Caller
from longthread.core.dialects import DIALECTS
from longthread.core.folding.head import render_block
from longthread.engine.engine import Engine, Incoming
from longthread.knowledge.history.branch import Branch
from longthread.knowledge.history.originals import expand, export_lines
from longthread.store.connect import open_database
from longthread.store.controls import list_summaries
from longthread.store.folds import list_blocks, list_folds, load_fold
from longthread.store.memories import list_memories
from longthread.store.notes import list_open_notes
from longthread.store.projects import checkout_of
from longthread.store.sessions import list_sessions

ARCHIVES = sorted((Path(__file__).parent / "released").glob("*.zip"))


@pytest.mark.sqlite
@pytest.mark.parametrize("archive", ARCHIVES, ids=lambda path: path.stem)
def test_a_session_is_whole_and_gets_the_view_that_it_had(archive, tmp_path):
    with ZipFile(archive) as files:
        files.extractall(tmp_path)
    request, dialect = (tmp_path / "request.json").read_bytes(), DIALECTS["anthropic"]
    with open_database(tmp_path / "longthread.db") as database:
        session = list_sessions(database, None)[0]
        lines = list(export_lines(database, session.id))
        stored = [
            dialect.read(json.loads(lines[ref - 1])["message"]) for ref in Branch.used_last(database, session).steps
        ]
        sent = [dialect.read(message) for message in json.loads(request)["messages"]]
        assert stored[: len(sent)] == sent

        engine = Engine(database, Config(models={"simulated": ModelSettings(window=16_000)}))
        checkout = checkout_of(session.project_id, session.directory)
        turn = engine.prepare(
            Incoming(dialect, request, checkout, "simulator", Caller(session.hint)), session.updated_at
        )
        assert turn.managed.view.fold
        assert turn.body == (tmp_path / "view.json").read_bytes()


@pytest.mark.sqlite
def test_forks_pins_summaries_memories_and_notes_are_all_there(tmp_path):
    with ZipFile(ARCHIVES[1]) as files:
        files.extractall(tmp_path)
    expected = json.loads((tmp_path / "contents.json").read_bytes())
    with open_database(tmp_path / "longthread.db") as database:
        sessions = {session.hint: session for session in list_sessions(database, None)}
        main, project_id = sessions["main"], sessions["main"].project_id
        assert sessions["fork"].forked_from == main.id
        for hint, session in sessions.items():
            assert list(map(json.loads, export_lines(database, session.id))) == expected["sessions"][hint]
            assert all(load_fold(database, session.id, fold.number) for fold in list_folds(database, session.id))
            assert all("".join(expand(database, session.id, f"b{b.number}")) for b in list_blocks(database, session.id))
        assert len(list_folds(database, main.id)) > 1
        assert {summary.author for summary in list_summaries(database, main.id)} == {"agent", "historian"}
        blocks = {f"b{block.number}": render_block(block) for block in list_blocks(database, main.id)}
        assert all(block["text"].splitlines()[0] in blocks[block["id"]] for block in expected["blocks"])
        text, message = Branch.used_last(database, main).controls("pin")
        assert (text.text, message.first) == ("Never change the public API.", 4)
        memories = {memory.id: memory for memory in list_memories(database, project_id)}
        for known in expected["memories"]:
            memory = memories.pop(known["id"])
            assert (memory.text, memory.importance, memory.pinned) == itemgetter("text", "importance", "pinned")(known)
            assert [(a.path, a.symbol) for a in memory.anchors] == list(
                zip(known["files"], known["symbols"], strict=True)
            )
        assert not memories
        notes = [(note.text, note.condition) for note in list_open_notes(database, project_id)]
        assert sorted(notes) == [(note["text"], note["condition"]) for note in expected["notes"]]
