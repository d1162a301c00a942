import pytest
from playwright.sync_api import expect
from support.browser import HOSTILE
from support.daemon import cli
from support.scripted_model import ScriptedModel

pytestmark = pytest.mark.browser


def test_a_mistyped_key_gets_its_line_and_a_good_edit_keeps_comments_and_line_ends(page, home):
    text = f"# {HOSTILE}\nmax_body_mib = 64  # enough\n{home.config_file.read_text()}"
    home.config_file.write_bytes(before := text.replace("\n", "\r\n").encode())
    page.goto("#/settings")
    editor = page.get_by_label("config.toml")
    expect(editor).to_have_value(text)

    editor.fill(text.replace("max_body", "max_bdoy"))
    editor.press("Control+Enter")
    expect(page.locator(".notice.bad")).to_contain_text("line 2")
    expect(page.locator(".notice.bad")).to_contain_text("max_body_mib")
    assert editor.evaluate("(e) => e.value.slice(e.selectionStart, e.selectionEnd)") == "max_bdoy_mib = 64  # enough"
    assert home.config_file.read_bytes() == before

    for size in "32", "16":
        editor.fill(text.replace("= 64", f"= {size}"))
        editor.press("Control+Enter")
        expect(page.get_by_role("row", name="max_body_mib")).to_contain_text(f"{size}user")
        assert home.config_file.read_bytes() == before.replace(b"= 64", f"= {size}".encode())


def test_an_edit_made_meanwhile_is_never_overwritten(page, home):
    text = home.config_file.read_text()
    page.goto("#/settings")
    editor = page.get_by_label("config.toml")
    editor.fill(f"# from the page\n{text}")
    home.config_file.write_text(theirs := f"prot = 1\n{text}")
    expect(page.get_by_text("changed elsewhere")).to_be_visible()
    page.get_by_role("button", name="Save").press("Enter")
    expect(page.get_by_text("has changed since you opened it")).to_be_visible()
    expect(editor).to_have_value(f"# from the page\n{text}")
    assert home.config_file.read_text() == theirs

    page.get_by_role("button", name="Discard").press("Enter")
    expect(editor).to_have_value(theirs)
    expect(page.locator(".notice.bad")).to_contain_text("line 1")


def test_a_value_that_is_not_in_force_says_so(page, home):
    with ScriptedModel() as model:
        page.goto("#/settings")
        editor = page.get_by_label("config.toml")
        editor.fill(f"port = 7999\n{home.config_file.read_text()}{model.table(daily_dollars=0.5)}")
        editor.press("Control+Enter")
        expect(page.get_by_text("A restart is needed for port.")).to_be_visible()
        expect(page.get_by_role("row", name="port 7999")).to_contain_text("restart needed")
        expect(page.get_by_role("row", name="daily_dollars")).to_contain_text("cannot count openai-chat:scripted")
        assert "has no known price" in cli("dream", "classify-memories", status=1)
        assert not model.records
