import pytest
from playwright.sync_api import expect
from support.browser import HOSTILE

from longthread.store.connect import open_store
from longthread.store.problems import Problem, save_problem

pytestmark = pytest.mark.browser

KEY = "sk-" + "A1b2" * 8


def test_the_end_of_the_log_and_the_problems_are_shown_without_secrets(page, served, home):
    page.goto("#/logs")
    expect(page.get_by_text("Nothing has gone wrong.")).to_be_visible()

    old = "".join(f"2026-01-31 10:00:00,000 INFO line {number}\n" for number in range(20_000))
    home.log.write_bytes(f"{old}2026-01-31 10:00:01,000 ERROR {HOSTILE} {KEY} {served.url}\r\n".encode() + b"\xff\n")
    with open_store(home) as database:
        save_problem(database, Problem(served.session, 1, f"{HOSTILE} {KEY}"))
    expect(page.locator("tbody tr")).to_contain_text(f"{HOSTILE} [redacted]")
    expect(page.locator(".log .bad")).to_contain_text(f"{HOSTILE} [redacted]")
    expect(page.locator(".log .bad")).to_be_in_viewport()
    assert home.dashboard_token() not in page.locator("main").inner_text()

    page.keyboard.press("/")
    page.keyboard.type("line 19999")
    expect(page.locator(".log span")).to_have_count(1)
    assert served.get(f"logs/tail?q={KEY[:9]}")[1]["lines"] == []
