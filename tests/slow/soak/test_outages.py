"""Each way for the store to fail, as a user meets it."""

import random

import pytest
from click.testing import CliRunner
from slow.soak.outages import OUTAGES
from slow.soak.stage import Stage
from support.daemon import cli, fetch

from longthread.cli import main
from longthread.evaluation.simulator import Reply, User, conversation


class WorstLuck(random.Random):
    """No byte of disk is left, and the file's header is what is damaged."""

    def choice(self, options):
        return options[0]


DARK = [User("Said in the dark."), Reply("Answered in the dark.")]


@pytest.fixture
def stage(forks, tmp_path, monkeypatch):
    with Stage(tmp_path, forks, WorstLuck(), intensity=0) as stage:
        monkeypatch.setenv("LONGTHREAD_HOME", str(stage.home.data))
        monkeypatch.chdir(tmp_path)
        stage.process.start()
        yield stage


@pytest.fixture
def client(stage):
    """Of a session that has been folded."""
    client = stage.client("anthropic", "chat")
    play(stage, client, conversation(1, 8, lines=40))
    cli("fold")
    play(stage, client, [User("Go on."), Reply("Gone on.")])
    assert "longthread-history" in stage.last.text
    return client


def play(stage, client, turns):
    list(client.play(turns, stage.playback))


def all_that_is_said(stage):
    dashboard = fetch(f"{stage.home.dashboard_url()}api/overview/problems", method="GET")[1].decode()
    commands = [CliRunner().invoke(main, command).output for command in (["status"], ["status", "--line"], ["doctor"])]
    return [text.lower() for text in (dashboard, *commands)]


@pytest.mark.parametrize("outage", OUTAGES)
def test_the_session_goes_on_says_so_and_catches_up(stage, client, outage):
    view = stage.last.request.digests
    stage.begin_outage(outage)
    play(stage, client, DARK)

    assert stage.last.request.digests[: len(view)] == view
    assert client.turns[-1].text == DARK[-1].text
    assert not [text for text in all_that_is_said(stage) if "not recording" not in text]
    assert outage == "full disk" or "not recording" in stage.home.log.read_text()

    stage.end_outage()
    assert {turn.text for turn in DARK} <= stage.disk.texts
    assert not any("is not recording" in text for text in all_that_is_said(stage))
    assert "has since resumed" in cli("status")


@pytest.mark.parametrize("outage", OUTAGES)
def test_the_daemon_starts_all_the_same(stage, client, outage):
    stage.begin_outage(outage, before_start=True)
    newcomer = stage.client("chat", "another chat")
    play(stage, newcomer, DARK)
    assert "NOT RECORDING" in cli("status", "--line")

    stage.end_outage()
    play(stage, newcomer, [User("More."), Reply("Done.")])
    play(stage, client, [User("More."), Reply("Done.")])
    assert "longthread-history" in stage.last.text
    stage.check_disk()
    assert {turn.text for turn in DARK} <= stage.disk.texts
