import json

from support.daemon import cli

from longthread.store.notes import record_check


def listed(*options):
    return [
        (note["text"], note["condition"], note["due"]) for note in json.loads(cli("note", "list", "--json", *options))
    ]


def test_a_note_is_edited_closed_and_reopened(database, project):
    cli("note", "add", "Remove the shim.", "--when", "v2 is out")
    with database.write() as connection:
        record_check(connection, 1, met=True, evidence="It is tagged.")
    cli("note", "edit", 1, "Remove both shims.")
    assert listed() == [("Remove both shims.", "v2 is out", True)]
    cli("note", "edit", 1, "--when", "v3 is out")
    cli("note", "close", 1)
    assert (listed(), listed("--closed")) == ([], [("Remove both shims.", "v3 is out", False)])
    assert "no open note 1" in cli("note", "edit", 1, "Too late.", status=1)
    cli("note", "reopen", 1)
    assert (len(listed()), listed("--closed")) == (1, [])
    assert "no closed note 1" in cli("note", "reopen", 1, status=1)
