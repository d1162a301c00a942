import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.browser


def test_the_keyboard_opens_and_closes_its_own_help(page):
    page.goto("#/")
    expect(page.get_by_role("heading", name="Overview")).to_be_visible()
    page.keyboard.press("?")
    expect(page.get_by_role("dialog", name="Keyboard")).to_be_visible()
    page.keyboard.press("Escape")
    expect(page.get_by_role("dialog")).to_have_count(0)
