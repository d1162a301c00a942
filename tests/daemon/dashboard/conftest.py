"""A daemon that holds a folded session and a few memories, all made by real traffic and commands."""

import json
from dataclasses import dataclass

import pytest
from support.browser import HOSTILE, chromium, watched_page
from support.daemon import Daemon, cli, configure, fetch

from longthread.evaluation.simulator import (
    Call,
    Client,
    Model,
    Playback,
    Provider,
    Reply,
    Result,
    Server,
    User,
    conversation,
)

WINDOW = 16_000
AS_AN_AGENT = {"x-longthread-recent-work": "on"}


@dataclass
class Served:
    url: str  # of the dashboard
    client: Client
    playback: Playback
    session: str = ""

    def play(self, *turns):
        for _ in self.client.play(turns, self.playback):
            pass

    def post(self, action, **arguments):
        status, body, _ = fetch(f"{self.url}api/{action}", arguments, {"Content-Type": "application/json"})
        return status, json.loads(body)

    def get(self, action):
        status, body, _ = fetch(f"{self.url}api/{action}", method="GET")
        return status, json.loads(body)


@pytest.fixture
def served(home, project, monkeypatch):
    monkeypatch.setattr("longthread.daemon.worker_keeper._SETTLE_SECONDS", 3_600)  # no page needs the worker
    playback = Playback()
    with Server(Provider(playback, Model(window=WINDOW))) as server:
        configure(home, server.url, WINDOW)
        with Daemon(home) as daemon:
            served = Served(home.dashboard_url(), Client("anthropic", daemon.url, headers=AS_AN_AGENT), playback)
            served.play(
                User(f"Fix the parser. {HOSTILE}"),
                Reply(HOSTILE, (Call("bash", {"command": HOSTILE}, "hostile"),)),
                Result("hostile", f"{HOSTILE} half an emoji: \ud83d"),
                Reply("Done."),
                *conversation(seed=1, rounds=30),
            )
            cli("memory", "add", "The parser is generated; edit the grammar.")
            cli("memory", "add", f"Never trust {HOSTILE}")
            served.session = json.loads(cli("sessions", "--json"))[0]["id"]
            yield served


@pytest.fixture(scope="module")  # Playwright holds the thread's event loop, which other tests need
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture
def page(browser, served):
    with watched_page(browser, served.url) as page:
        yield page
