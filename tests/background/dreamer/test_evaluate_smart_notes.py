import json
from datetime import date, timedelta

import pytest
from support.dreaming import counts
from support.past import assert_told, opening, session
from support.postgres import stored_bytes
from support.scripted_model import Call, calls

from longthread.knowledge.history.hints import hint
from longthread.knowledge.memory.notes import add_note, close_note

TASK = "evaluate-smart-notes"
QUOTE = [{"path": "src/net.py", "quote": "def retry_delay(attempt):"}]


def due(note_id=1, **proof):
    return Call("due", {"id": note_id, "reason": "It has happened.", **proof})


def notes(dreamer):
    return json.loads(dreamer.cli("note", "list", "--json").stdout)


@pytest.fixture(autouse=True)
def _waiting(dreamer, model):
    dreamer.cli("note", "add", "Drop the shim.", "--when", "v2 is out")
    dreamer.use(model)


@pytest.mark.parametrize("proof", [{"evidence": QUOTE}, {"facts": ["Tag v2 exists."]}, {"absent": ["src/legacy.py"]}])
def test_a_note_comes_due_with_its_proof_until_that_is_undone(dreamer, model, repo, proof):
    repo.git("tag", "v2")
    assert opening(dreamer) == ""
    model.play(calls(due(**proof)), "Done.")
    run = dreamer.run(TASK)["run"]
    assert "Drop the shim." in opening(dreamer)
    assert "Drop the shim." in hint(dreamer.database, dreamer.checkout, "Hello.", [], "")
    assert notes(dreamer)[0]["evidence"].startswith("It has happened. ")
    assert "d1: note 1 is due" in dreamer.cli("dream", "--show", run).stdout
    dreamer.cli("dream", "--undo", "d1")
    assert (opening(dreamer), dreamer.run(TASK)["items"]) == ("", {})


def test_false_proof_is_refused(dreamer, model, repo):
    repo.git("switch", "-qc", "side")
    repo.commit({"VERSION": "version = 2"})
    bad = {
        "Without proof": due(),
        "not among the facts": due(facts=["Tag v2 exists."]),
        "not absent": due(absent=["retry_delay"]),
        "not a tracked": due(evidence=[{"path": "VERSION", "quote": "version = 2"}]),
        "not in this batch": due(2, evidence=QUOTE),
    }
    model.play(calls(*bad.values()), "Done.")
    assert counts(dreamer.run(TASK, status=1)) == (0, 1, 0)
    assert_told(model.requests[1], *bad)
    assert not notes(dreamer)[0]["due"]


def test_a_note_is_checked_again_only_when_its_answer_may_differ(dreamer, model, repo, monkeypatch):
    dreamer.cli("note", "add", "Renew it.", "--when", "it is March")
    model.play(calls(Call("not_yet", {"id": 1}), Call("not_yet", {"id": 2})), "Done.")
    dreamer.run(TASK)
    assert dreamer.run(TASK)["items"] == {}

    class Tomorrow(date):
        today = staticmethod(lambda: date.today() + timedelta(days=1))

    monkeypatch.setattr("longthread.background.dreamer.tasks.evaluate_smart_notes.date", Tomorrow)
    assert list(dreamer.run(TASK, "--dry-run")["items"]) == ["2"]
    repo.git("tag", "v2")
    assert list(dreamer.run(TASK, "--dry-run")["items"]) == ["1", "2"]


def test_a_note_that_was_closed_meanwhile_is_left(dreamer, model):
    model.play(lambda _: close_note(dreamer.database, dreamer.checkout, 1) or calls(due(evidence=QUOTE)), "Done.")
    assert dreamer.run(TASK)["changes"] == 0


def test_the_record_goes_with_the_notes_session(dreamer, model):
    source = session(dreamer)
    add_note(dreamer.database, dreamer.checkout, "Tell them.", "zanzibar is gone", source)
    model.play(calls(Call("not_yet", {"id": 1}), due(2, absent=["zanzibar"])), "Done.")
    assert dreamer.run(TASK)["changes"] == 1
    dreamer.cli("forget", source, "--yes")
    assert b"zanzibar" not in stored_bytes(dreamer.home)
