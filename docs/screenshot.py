"""Remakes dashboard.png: a scripted agent works through a real daemon, and Chromium looks at the result.

Run it with `make screenshot`. It needs Chromium on PATH, and leaves your own longthread alone.
"""

import random
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

from playwright.sync_api import sync_playwright

from longthread.evaluation.demo.installation import Installation
from longthread.evaluation.simulator import Call, Client, Model, Playback, Provider, Reply, Result, Server, Turn, User

MODEL, WINDOW = "claude-sonnet-4-5", 200_000
MODULES = ("invoices", "refunds", "ledger", "payouts", "taxes", "credits", "exports", "webhooks", "plans", "coupons")
TASKS = ("Move {} from floats to integer cents", "Add property tests for rounding in {}", "Make {} safe to retry")
PINS = ("Amounts are integer cents everywhere. Round half to even, once, at the end.", "Never edit a merged migration.")


def work() -> Iterator[Turn]:
    chance, ids = random.Random(7), count()

    def use(tool: str, output: str, **arguments: str) -> Iterator[Turn]:
        call = Call(tool, arguments, f"call_{next(ids)}")
        yield from (Reply(calls=(call,)), Result(call.id, output))

    for task in TASKS:
        for module in MODULES:
            yield User(task.format(module))
            lines = range(chance.randint(150, 700))
            source = "".join(f"def {module}_{n}(amount):\n    return amount * RATE[{n}]\n" for n in lines)
            yield from use("read", source, path=f"billing/{module}.py")
            for _ in range(chance.randint(1, 4)):
                report = "".join(
                    f"tests/test_{module}.py::test_case_{n} PASSED\n" for n in range(chance.randint(20, 400))
                )
                yield from use("bash", report, command=f"pytest -v tests/test_{module}.py")
            yield Reply(f"Done: billing/{module}.py is changed, and its tests pass.")


@contextmanager
def dashboard() -> Iterator[str]:
    playback = Playback()
    with TemporaryDirectory() as folder, Server(Provider(playback, Model(window=WINDOW))) as server:
        (project := Path(folder, "billing")).mkdir()
        config = f'[providers.simulator]\nurl = "{server.url}"\n[models."{MODEL}"]\nwindow = {WINDOW}\n'
        installation = Installation(Path(folder, "home"), project, config)
        with installation.serving():
            url = installation.run("url", "simulator").strip()
            client = Client("anthropic", url, MODEL, "You are a careful coding agent. " * 600)
            for _ in client.play(work(), playback):
                pass
            for pin in PINS:
                installation.run("pin", pin)
            yield installation.run("dashboard", "--no-open").strip().partition("#")[0]


if __name__ == "__main__":
    with dashboard() as url, sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--disable-background-networking"]
        )
        page = browser.new_page(viewport={"width": 1280, "height": 1120}, color_scheme="light")
        page.goto(f"{url}#/session")
        page.locator("summary").first.wait_for()
        page.screenshot(path=Path(__file__).with_name("dashboard.png"))
