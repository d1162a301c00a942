import pytest
from playwright.sync_api import expect
from support.browser import HOSTILE
from support.daemon import cli

from longthread.knowledge.search import searcher

pytestmark = pytest.mark.browser


def test_a_hit_opens_among_its_neighbours_with_the_match_marked(page, home):
    with home.config_file.open("a") as config:
        config.write('[search]\nmodel = ""\n')
    cli("index")
    page.goto("#/search?q=emoji&kind=message")
    hit = page.locator("tbody tr").first
    expect(hit).to_contain_text("in “Fix the parser.", timeout=90_000)
    hit.get_by_role("button").click()
    page.get_by_role("link", name="Open the session").click()
    current = page.locator(".current")
    expect(current.locator("mark")).to_have_text("emoji")
    expect(current.locator("mark")).to_be_in_viewport()
    expect(page.locator(".neighbour code")).to_have_text(["m00001", "m00002", "m00004", "m00005", "m00006"])
    page.get_by_role("button", name="Next").click()
    expect(current).to_contain_text("Done.")
    for ref, shown in ("b1", "m00001"), ("m20", "m00020"), ("m999", "Its refs run from"):
        page.get_by_role("searchbox").fill(ref)
        page.keyboard.press("Enter")
        expect(page.locator(".current b, .page > .notice")).to_contain_text([shown])


@pytest.mark.parametrize(("stored", "asked"), [("NFC", "NFD"), ("NFD", "NFC")])
def test_a_match_is_marked_in_either_unicode_form(page, stored, asked):
    page.goto("#/search")
    marks = page.evaluate(
        """async ([stored, asked]) => {
            const { marked } = await import(new URL("original.js", document.querySelector("script[type=module]").src));
            const parts = marked("un café 결제".normalize(stored), "café 결제".normalize(asked));
            return [parts].flat().filter((part) => part.textContent).map((mark) => mark.textContent.normalize());
        }""",
        [stored, asked],
    )
    assert marks == ["café", "결제"]


def test_a_search_runs_outside_the_daemon_and_leads_to_what_it_found(page, served, home, monkeypatch):
    monkeypatch.delattr(searcher, "search")  # the daemon is a thread of this process
    with home.config_file.open("a") as config:
        config.write('[search]\nmodel = ""\n')
    page.goto("#/search")
    expect(page.get_by_role("searchbox")).to_be_focused()
    page.get_by_role("searchbox").fill("-- onerror (trust")
    page.get_by_label("Kind").select_option("memory")
    hit = page.locator("tbody tr").first
    expect(hit).to_contain_text(HOSTILE, timeout=90_000)
    expect(hit.locator("mark")).to_have_text(["trust", "onerror"])
    hit.get_by_role("link").press("Enter")
    expect(page.get_by_role("heading", name="Memory 2")).to_be_visible()

    assert "is not a time" in served.get("search/find?project=1&q=x&since=soon")[1]["error"]
    home.config_file.write_text("prot = 1\n")
    assert "line 1" in served.get("search/find?project=1&q=x")[1]["error"]
