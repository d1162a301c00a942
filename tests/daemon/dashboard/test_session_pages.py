import pytest
from playwright.sync_api import expect
from support.browser import HOSTILE
from support.daemon import cli

from longthread.evaluation.simulator import Reply, User

pytestmark = pytest.mark.browser


def test_from_the_overview_down_to_an_original_and_a_pin(page):
    page.goto("#/")
    expect(page.get_by_text("Nothing is failing")).to_be_visible()
    page.get_by_role("link", name="Fix the parser. <img").click()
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
