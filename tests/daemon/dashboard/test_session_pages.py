import json

import pytest
from playwright.sync_api import expect
from support.browser import HOSTILE
from support.daemon import cli

from longthread.evaluation.simulator import Call, Reply, Result, User

pytestmark = pytest.mark.browser


def test_from_the_overview_down_to_an_original_and_a_pin(page):
    page.goto("#/")
    expect(page.get_by_text("Nothing is failing")).to_be_visible()
    page.get_by_role("link", name="Fix the parser. <img").first.click()
    page.get_by_role("img", name="Tokens in the history").press("Home")
    expect(page.get_by_text("Request 1 ·")).to_be_visible()
    page.locator("summary").first.press("Enter")
    page.locator("summary", has_text="half an emoji").last.press("Enter")
    expect(page.locator("pre.original")).to_contain_text(HOSTILE)
    page.get_by_role("button", name="Pin this message").click()
    expect(page.locator(".pin")).to_contain_text(HOSTILE)
    page.get_by_role("button", name="Unpin").click()
    expect(page.locator(".pin")).to_have_count(0)


def test_an_edit_outlives_a_refresh_and_reaches_the_model(page, served):
    page.goto("#/session")
    page.locator("summary").first.click()
    page.get_by_role("button", name="Edit summary").first.click()
    editor = page.get_by_role("textbox")
    editor.fill(" ")
    editor.press("Control+Enter")
    expect(page.get_by_role("dialog")).to_contain_text("The summary is empty")
    editor.fill("We chose a Pratt parser.")
    scrolled = page.evaluate("scrollY")
    served.play(User("Go on."), Reply("OK."))
    expect(page.get_by_text("33 requests")).to_be_attached()
    expect(editor).to_be_focused()
    assert page.evaluate("scrollY") == scrolled > 0
    editor.press("Control+Enter")
    expect(page.locator("summary").first).to_contain_text("from the next fold")
    page.get_by_role("button", name="Fold", exact=True).click()
    expect(page.get_by_text("will fold at its next request")).to_be_visible()
    served.play(User("And on."), Reply("OK."))
    expect(page.locator("summary").first).not_to_contain_text("from the next fold")
    assert "We chose a Pratt parser." in cli("view")


def test_a_miss_shows_its_cause_and_first_difference(page, served):
    served.client.system += f" {HOSTILE}"
    served.play(User("Go on."), Reply("OK."))
    page.goto("#/")
    expect(page.get_by_role("heading", name="Overview")).to_be_visible()
    page.keyboard.type("gc")
    expect(page.locator("summary", has_text="Our fold").first).to_be_visible()
    page.locator("summary", has_text="First difference in the instructions").click()
    expect(page.locator("details[open] ins")).to_contain_text(HOSTILE)
    page.get_by_role("button", name="All", exact=True).click()
    expect(page.get_by_text("of 33")).to_be_visible()


def test_failures_are_shown(page, home):
    home.config_file.write_text("prot = 1")
    page.goto("#/")
    expect(page.locator(".notice").first).to_contain_text("prot")
    page.goto("#/session?id=nothing")
    expect(page.get_by_role("alert")).to_contain_text("There is no session 'nothing'")


def test_the_view_is_readable_and_what_waits_is_told(page, served):
    cli("pin", "Keep the tabs.")
    page.goto("#/session")
    expect(page.locator(".pin")).to_contain_text("from the next message")
    served.play(
        User("Go on."), Reply("", (Call("ctx_expand", {"ref": "m1"}, "back"),)), Result("back", "…"), Reply("OK.")
    )
    expect(page.locator(".pin")).not_to_contain_text("from the next message")
    expect(page.locator(".stat", has_text="Look-ups").locator("strong")).to_have_text("1")
    page.get_by_role("button", name="Unpin").click()
    page.get_by_role("button", name="Fold", exact=True).click()
    expect(page.locator(".notice.warn")).to_contain_text(["A fold is waiting", "Keep the tabs."])
    page.get_by_role("link", name="Read it").click()
    expect(page.locator("pre", has_text="<longthread-history>").first).to_be_visible()
    served.play(User("And on."), Reply("OK."))
    expect(page.get_by_text("A fold is waiting")).to_have_count(0)


def test_the_chosen_session_goes_along_and_the_picker_follows_back_and_forward(page, served):
    served.client.fork(0).send(User("A newer one."))
    newer = json.loads(cli("sessions", "--json"))[0]["id"]
    page.goto(f"#/session?id={served.session}")
    picker = page.get_by_label("Session", exact=True)
    expect(picker).to_have_value(served.session)
    for name in "Memories", "Cache":
        page.get_by_role("link", name=name, exact=True).click()
        expect(page.get_by_role("heading", name=name, exact=True)).to_be_visible()
    expect(picker).to_have_value(served.session)
    picker.select_option(newer)
    for step, session, shown in (page.go_back, served.session, "32 requests"), (page.go_forward, newer, "1 request"):
        expect(page.locator(".axis")).not_to_contain_text(shown)
        step()
        expect(page.locator(".axis")).to_contain_text(shown)
        expect(picker).to_have_value(session)


def test_the_second_of_two_edits_of_a_summary_is_refused(page, served):
    tabs = page, page.context.new_page()
    for number, tab in enumerate(tabs):
        tab.goto("#/session")
        tab.locator("summary").first.click()
        tab.get_by_role("button", name="Edit summary").first.click()
        tab.get_by_role("textbox").fill(f"From tab {number}.")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("dialog")).to_have_count(0)
    tabs[1].get_by_role("button", name="Save").click()
    expect(tabs[1].get_by_role("dialog")).to_contain_text("changed meanwhile")
    expect(tabs[1].get_by_role("textbox")).to_have_value("From tab 1.")
    assert served.get(f"session/outline?id={served.session}")[1]["blocks"][0]["text"] == "From tab 0."


def test_a_rewound_pin_and_a_forgotten_session_leave_the_page(page, served):
    length = len(served.client.turns)
    served.play(User("One."), Reply("A."))
    cli("pin", "Keep the tabs.")
    served.play(User("Two."), Reply("B."))
    page.goto("#/session")
    expect(page.locator(".pin")).to_have_count(1)
    served.client.rewind(length)
    served.play(User("Another way."), Reply("C."))
    expect(page.locator(".pin")).to_have_count(0)

    cli("forget", served.session, "--yes")
    expect(page.get_by_role("alert")).to_contain_text("There is no session")
    expect(page.locator("main button")).to_have_count(0)


def test_an_edited_message_is_a_miss_caused_by_history(page, served):
    served.play(User("Use tabs."), Reply("Tabs it is. " * 300), User("Go on."), Reply("OK."))
    served.client.turns[-4] = User("Use spaces.")
    served.play(User("And on."), Reply("OK."))
    page.goto("#/cache")
    expect(page.locator("tbody tr").first).to_contain_text("History")


def test_shadow_figures_and_recent_work_are_shown(page, served, home):
    with home.config_file.open("a") as config:
        config.write('[folding]\nmode = "shadow"\n')
    served.client.fork(0).send(User("Rename the ledger."))
    page.goto("#/")
    page.locator(".work").get_by_role("link", name="Rename the ledger.").click()
    expect(page.locator(".current")).to_contain_text("Rename the ledger.")
    page.get_by_role("link", name="Summary").click()
    expect(page.get_by_text("Nothing would have been folded in 1 request.")).to_be_visible()
