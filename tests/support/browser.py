"""Real Chromium, watched for anything that a page must never do."""

import os
import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

PATIENCE = 30_000  # milliseconds
HOSTILE = (
    '<img src=x onerror="console.error(1)"><script>console.error(2)</script></textarea></pre>'
    '<a href="javascript:console.error(3)">${x} &amp; {{7*7}}'
)
_FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
_REFUSED_INPUT = "status of 422"  # how Chromium logs a UserError, which the page shows


@contextmanager
def chromium():
    if not (path := next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)):
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("Chromium is not on PATH.")
    expect.set_options(timeout=PATIENCE)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=_FLAGS)


@contextmanager
def watched_page(browser, url, **options):
    """`goto("#/cache")` opens a page. A console error, a CSP violation or an outside request fails the test."""
    faults = []

    def on_console(message):
        if message.type == "error" and _REFUSED_INPUT not in message.text:
            faults.append(message.text)

    def on_outside_request(route):
        faults.append(f"Outside request: {route.request.url}")
        route.abort()

    with browser.new_context(base_url=url, viewport={"width": 1280, "height": 900}, **options) as context:
        context.set_default_timeout(PATIENCE)
        context.route(lambda asked: not asked.startswith(url), on_outside_request)
        context.add_init_script(
            "addEventListener('securitypolicyviolation', (e) => console.error(e.violatedDirective))"
        )
        page = context.new_page()
        page.on("console", on_console)
        page.on("pageerror", lambda error: faults.append(str(error)))
        yield page
        assert page.locator("body :is(img, script, iframe, a:not([href^='#']))").count() == 0
    assert not faults
