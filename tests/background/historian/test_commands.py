import json

import pytest
from click.testing import CliRunner
from support.chronicler import faithful, span_of
from support.daemon import cli
from support.scripted_model import http_error

from longthread.cli import main


def anew(request):
    return faithful(request, "Rebuilt")


def edit(block, data):
    return CliRunner().invoke(main, ["blocks", block, "--edit"], input=data, catch_exceptions=False)


def listed():
    return json.loads(cli("blocks", "--json"))


@pytest.fixture
def folded(story, model):
    story.tasks(8)
    story.update()
    story.fold()
    return story


def test_blocks_are_listed_shown_and_edited(folded):
    first, *_, ahead = listed()
    assert (first["author"], first["waiting"], ahead["id"], ahead["waiting"]) == ("historian", False, None, True)
    assert edit(first["id"], "\ufeffWe chose\r\nSQLite.\x1b[2J\r\n".encode()).exit_code == 0
    assert "user (waiting)" in cli("blocks")
    assert cli("blocks", first["id"]).endswith("We chose\nSQLite.\\x1b[2J\n")
    assert "A summary as the user edited it:\nWe chose\nSQLite." in folded.fold()


@pytest.mark.parametrize(
    ("block", "data", "error"),
    [
        ("b1", b" ", "empty"),
        ("b1", b"\xe9x", "UTF-8"),
        ("b1", b"x " * 9_000, "Shorten"),
        ("b99", b"x", "no block b99"),
        ("m2", b"x", "no block"),
    ],
    ids=["empty", "latin", "long", "unknown", "message"],
)
def test_a_bad_edit_changes_nothing(story, block, data, error):
    story.tasks(6)
    story.fold()
    result = edit(block, data)
    assert (result.exit_code, story.summaries()) == (1, [])
    assert error in result.stderr


def test_a_rebuild_resumes_swaps_when_complete_and_keeps_the_users_edit(folded, model):
    edit(listed()[0]["id"], b"My own words.")
    before, asked = listed(), len(model.requests)
    model.play(anew, anew, http_error(429, retry_after=900))
    assert "Run it again" in cli("rebuild", status=1)
    assert listed() == before
    drafted = {span_of(request) for request in model.requests[asked : asked + 2]}
    asked = len(model.requests)
    model.play(anew)
    cli("rebuild")
    assert not drafted & {span_of(request) for request in model.requests[asked:]}
    assert listed()[0]["text"] == "My own words."
    assert all("Rebuilt" in block["text"] for block in listed()[1:] if block["author"] != "digest")
    view = folded.fold()
    assert "My own words." in view
    assert "Rebuilt" in view
    assert "Worked" not in view


def test_a_rebuild_goes_on_past_the_budget_of_one_run(folded, model, home):
    home.config_file.write_text(model.table(token_budget=4_000))
    model.play(anew)
    cli("rebuild")
    assert all("Rebuilt" in block["text"] for block in listed() if block["author"] != "digest")
    assert sum(run["task"] == "rebuild" for run in json.loads(cli("runs", "--json"))) > 1


def test_a_span_that_cannot_be_rebuilt_keeps_its_summary_in_the_end(folded, model):
    model.play(lambda request: "No." if span_of(request).startswith("m00001") else anew(request))
    for _ in range(3):
        cli("rebuild", status=1)
    assert "keep what they had: 1" in cli("rebuild")
    assert ["Worked" in block["text"] for block in listed()[:2]] == [True, False]


def test_a_rebuild_needs_a_model(story):
    story.tasks(1)
    assert "Set model under [background]" in cli("rebuild", status=1)
    assert "has been folded yet" in cli("blocks")
