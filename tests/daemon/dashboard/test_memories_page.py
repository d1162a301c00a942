import json
import re

import pytest
from click.testing import CliRunner
from playwright.sync_api import expect
from support.browser import HOSTILE
from support.daemon import cli

from longthread.cli import main
from longthread.evaluation.simulator import Call, Reply, User

pytestmark = pytest.mark.browser


def shown(memory_id):
    return json.loads(cli("memory", "show", memory_id, "--json"))


def notes():
    return [note["text"] for note in json.loads(cli("note", "list", "--json"))]


def press(scope, name):
    scope.get_by_role("button", name=name, exact=True).press("Enter")


def test_memories_are_filtered_and_changed_in_bulk_by_keyboard(page):
    page.goto("#/memories")
    rows = page.locator("tbody tr")
    expect(rows).to_contain_text([HOSTILE, "The parser"])
    page.keyboard.press("/")
    page.keyboard.type("GRAMMAR parser")
    expect(rows).to_have_count(1)
    page.get_by_role("link", name="Facts").press("Enter")
    expect(rows).to_have_count(2)
    expect(page.get_by_role("searchbox")).to_have_value("")

    page.get_by_label("Select this page").press("Space")
    press(page, "Archive")
    expect(page.get_by_text("Archived 2 memories.")).to_be_visible()
    assert [shown(each)["status"] for each in (1, 2)] == ["archived", "archived"]
    press(page, "Undo")
    expect(rows).to_have_count(2)
    assert [shown(each)["status"] for each in (1, 2)] == ["active", "active"]


def test_an_edit_can_be_undone_and_never_overwrites_another(page, served):
    page.goto("#/memories?id=2")
    dialog = page.get_by_role("dialog")
    press(page, "Edit")
    expect(dialog.get_by_label("Text", exact=False).first).to_have_value(f"Never trust {HOSTILE}")
    dialog.locator("textarea").fill("Trust is earned.")
    page.keyboard.press("Control+Enter")
    expect(page.locator(".wording")).to_have_text("Trust is earned.")
    press(page, "Undo c3")
    expect(page.locator(".wording")).to_have_text(f"Never trust {HOSTILE}")

    press(page, "Edit")
    dialog.locator("textarea").fill("From the page.")
    cli("memory", "edit", 2, "From the terminal.")
    press(dialog, "Save")
    expect(dialog).to_contain_text("changed meanwhile")
    expect(dialog.locator("textarea")).to_have_value("From the page.")
    assert shown(2)["text"] == "From the terminal."

    stale = [{"id": 2, "version": 1}, {"id": 1, "version": 1}]
    _, outcome = served.post("memories/apply", project=1, verb="delete", memories=stale)
    assert (outcome["changed"], len(outcome["refusals"])) == (1, 1)
    assert [shown(each)["status"] for each in (1, 2)] == ["deleted", "active"]


def test_a_doubtful_memory_stands_beside_its_diff_until_it_is_confirmed(page, project):
    (project / "net.py").write_text("def retry_delay(attempt):\n    return 2**attempt\n")
    cli("memory", "add", "`retry_delay` doubles the wait.")
    (project / "net.py").write_text(
        f"def retry_delay(attempt):\n    token = 'x9Kq2LmZ7pw4'\n    return 3  # {HOSTILE}\n"
    )
    page.goto("#/memories?shelf=doubtful")
    expect(page.locator("del")).to_have_text("-    return 2**attempt")
    expect(page.locator("ins")).to_contain_text(["[redacted]", HOSTILE])

    press(page, "Edit")
    page.get_by_role("dialog").get_by_label("Importance").select_option("5")
    page.get_by_role("dialog").get_by_label("Export").select_option(label="private")
    press(page, "Save")
    expect(page.get_by_text("Updated memory 3.")).to_be_visible()
    assert [shown(3)[name] for name in ("importance", "shareable", "state")] == [5, False, "doubtful"]

    page.reload()
    press(page, "It still holds")
    expect(page.get_by_text("No memory's code has changed.")).to_be_visible()
    assert shown(3)["state"] == "anchored"


def test_a_source_links_to_its_message(page, served):
    arguments = {"action": "add", "text": "Releases are monthly."}
    served.play(User(f"Remember that. {HOSTILE}"), Reply("Noted for later.", (Call("ctx_memory", arguments, "call"),)))
    CliRunner().invoke(main, ["tool", "ctx_memory", "--call-id", "call"], json.dumps(arguments))
    (source,) = shown(3)["sources"]
    page.goto("#/memories?id=3")
    page.get_by_role("button", name=source["ref"]).press("Enter")
    expect(page.get_by_role("dialog")).to_contain_text("Noted for later.")
    page.get_by_role("link", name="Open the session").press("Enter")
    expect(page).to_have_url(re.compile(f"#/session.*{served.session}"))
    expect(page.get_by_role("dialog")).to_have_count(0)


def test_notes_primers_and_the_profile_have_their_own_shelves(page):
    cli("memory", "add", "Q: How is it built? A: With make.", "--category", "primers")
    page.goto("#/memories?shelf=primers")
    expect(page.locator("tbody tr")).to_contain_text(["With make."])

    page.get_by_role("link", name="Your profile").press("Enter")
    expect(page.locator("tbody tr")).to_have_count(0)
    press(page, "Add a memory")
    page.keyboard.type("I like short answers.")
    page.keyboard.press("Control+Enter")
    expect(page.locator("tbody tr")).to_contain_text(["I like short answers."])
    assert (shown(4)["scope"], shown(4)["shareable"]) == ("user", False)

    page.get_by_role("link", name="Notes").press("Enter")
    press(page, "Add a note")
    page.keyboard.insert_text(HOSTILE)
    page.keyboard.press("Control+Enter")
    expect(page.locator("tbody tr")).to_contain_text([HOSTILE])
    press(page.locator("tbody"), "Close")
    expect(page.get_by_text("No open notes.")).to_be_visible()
    assert notes() == []


def test_a_double_click_archives_once_across_pages_and_undo_outlasts_the_filter(page):
    CliRunner().invoke(
        main, ["memory", "add", "--stdin"], "\n".join(f"Service {n} owns queue q{n}." for n in range(58))
    )
    page.goto("#/memories")
    page.get_by_label("Select this page").check()
    page.get_by_role("button", name="Next").click()
    expect(page.locator("tbody tr")).to_have_count(10)
    expect(page.get_by_text("50 selected")).to_be_visible()
    page.get_by_role("button", name="Select all 60").click()
    expect(page.get_by_text("60 selected")).to_be_visible()
    page.get_by_role("button", name="Archive").dblclick()
    expect(page.get_by_text("Archived 60 memories.")).to_be_visible()
    page.get_by_label("Status").select_option("archived")
    expect(page.get_by_text("of 60")).to_be_visible()
    page.get_by_role("button", name="Undo").click()
    expect(page.get_by_text("Undid 60 changes.")).to_be_visible()
    assert len(json.loads(cli("memory", "list", "--json"))) == 60


def test_a_double_click_closes_one_note_which_can_be_reopened_and_edited(page):
    for text in "First.", "Second.", "Third.":
        cli("note", "add", text)
    page.goto("#/memories?shelf=notes")
    rows = page.locator("tbody tr")
    rows.first.get_by_role("button", name="Close").click()
    expect(rows).to_have_count(2)
    rows.first.get_by_role("button", name="Close").dispatch_event("click", {"detail": 2})  # it has moved up meanwhile
    page.get_by_label("Status").select_option(label="Closed")
    expect(rows).to_contain_text(["First."])
    assert notes() == ["Second.", "Third."]
    press(rows, "Reopen")
    expect(rows).to_have_count(0)

    page.get_by_label("Status").select_option(label="Open")
    press(rows.first, "Edit")
    page.locator("textarea").fill("From the page.")
    cli("note", "edit", 1, "From the terminal.")
    press(page, "Save")
    expect(page.get_by_role("dialog")).to_contain_text("changed meanwhile")
    press(page, "Cancel")
    expect(rows.first).to_contain_text("From the terminal.")
    press(rows.first, "Edit")
    page.locator("textarea").fill("From the page.")
    press(page, "Save")
    expect(rows.first).to_contain_text("From the page.")
