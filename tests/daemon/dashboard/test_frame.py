import pytest
from playwright.sync_api import expect
from support.daemon import cli
from support.dreaming import Repo

from longthread.evaluation.simulator import Client, User

pytestmark = pytest.mark.browser


def test_the_keyboard_opens_and_closes_its_own_help(page):
    page.goto("#/")
    expect(page.get_by_role("heading", name="Overview")).to_be_visible()
    page.keyboard.press("?")
    expect(page.get_by_role("dialog", name="Keyboard")).to_be_visible()
    page.keyboard.press("Escape")
    expect(page.get_by_role("dialog")).to_have_count(0)


def test_text_stays_text_and_a_redraw_keeps_what_was_typed(page):
    page.goto("#/")
    refused, kept = page.evaluate("""async () => {
        const { h, patch } = await import("./dom.js");
        const attempts = [["script"], ["a", { href: "javascript:1" }], ["p", { onclick: "1" }], ["img", { src: "x" }]];
        const refused = attempts.map((attempt) => { try { return !h(...attempt); } catch { return true; } });
        const box = document.body.appendChild(h("div", h("input", { value: "stored" })));
        const input = box.firstChild;
        input.focus();
        input.value = "typed";
        patch(box, h("p", "<b>new</b>"), h("input", { value: "changed" }));
        return [refused, [box.lastChild.value, document.activeElement === input, box.textContent]];
    }""")
    assert refused == [True] * 4
    assert kept == ["typed", True, "<b>new</b>"]


def test_a_hidden_tab_asks_for_nothing_until_it_is_shown(page):
    page.clock.install()
    page.goto("#/")
    expect(page.get_by_role("heading", name="Overview")).to_be_visible()
    page.evaluate("""() => {
        Object.defineProperty(document, "hidden", { value: true, configurable: true });
        window.asked = 0;
        window.fetch = new Proxy(fetch, { apply: (real, _, values) => (asked++, real(...values)) });
    }""")
    page.clock.run_for(600_000)
    assert page.evaluate("asked") == 0
    page.evaluate("delete document.hidden; document.dispatchEvent(new Event('visibilitychange'))")
    assert page.evaluate("asked") > 0


def test_a_new_repository_gets_its_own_page_and_no_page_changes_project_by_itself(page, tmp_path, monkeypatch):
    page.goto("#/")
    expect(page.get_by_role("heading", name="Sessions in project")).to_be_visible()
    (fresh := tmp_path / "fresh").mkdir()
    monkeypatch.chdir(Repo(fresh).path)
    other = page.context.new_page()
    other.goto(cli("dashboard", "--no-open").strip())
    expect(other.locator(".card", has_text="Sessions in fresh")).to_contain_text("longthread run claude")
    Client("anthropic", cli("url", "sim").strip()).send(User("Work elsewhere."))
    expect(page.locator("#project option")).to_have_text(["fresh", "project"])
    expect(page.locator("#project")).to_have_value("1")
    expect(page.get_by_role("heading", name="Sessions in project")).to_be_visible()
