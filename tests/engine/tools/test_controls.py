"""The user's commands, and what the model sees after them."""

import json

from click.testing import CliRunner
from support.daemon import cli

from longthread.cli import main
from longthread.evaluation.simulator import Reply, User, conversation

MORE = [User("More."), Reply("Done.")]


def test_pins_outlast_folds_until_they_are_removed(rig):
    client = rig.play(rig.client(), [User("Start."), Reply("Use tabs."), *MORE])
    for _ in range(2):
        cli("pin", "The port", "is 8443.")
    cli("pin", "--ref", "m2")
    pins = json.loads(cli("pin", "--json"))
    assert [(pin["ref"], pin["text"]) for pin in pins] == [(None, "The port is 8443."), ("m00002", "Use tabs.")]
    assert "m00002: Use tabs." in cli("status")
    assert json.loads(cli("status", "--json"))["session"]["pins"] == pins
    rig.play(client, conversation(1, 20))
    cli("fold")
    rig.play(client, MORE)
    assert rig.causes() == ["asked for"]
    assert "The port is 8443." in rig.last.text
    cli("unpin", pins[0]["number"])
    cli("fold")
    rig.play(client, MORE)
    assert "8443" not in rig.last.text


def test_mistakes_are_explained(rig):
    assert "no sessions yet" in cli("fold", status=1)
    rig.play(rig.client(), MORE)
    assert "no session 'x'" in cli("fold", "--session", "x", status=1)
    assert "no text" in cli("pin", " ", status=1)
    assert "room for 8,000" in cli("pin", "word " * 6_000, status=1)
    assert "not one message" in cli("pin", "--ref", "m1-m2", status=1)
    assert "m00001 to m00002" in cli("pin", "--ref", "m7", status=1)
    assert "no pin 4" in cli("unpin", 4, status=1)


def test_pause_and_the_status_line_follow_the_session_named(rig):
    def line(text):
        return CliRunner().invoke(main, ["status", "--line", "--stdin"], input=text).output

    assert line('{"session_id": "older"}') == "longthread: no requests yet\n"
    for hint in ("older", "newer"):
        rig.play(rig.client(hint=hint), MORE)
    cli("pause", "--session", "older")
    assert "/200K | 0 folds | cache 0% | paused\n" in line('\ufeff{"session_id": "older"}\r\n')
    assert "Paused" in cli("status", "--session", rig.sessions()[1].id)
    assert "paused" not in cli("status", "--line")
    assert "folds again" in cli("resume", "--session", "older")
    assert "was not paused" in cli("resume", "--session", "older")
    assert "not JSON" in line("{")


def test_view_is_what_the_provider_got(rig, dialect):
    client = rig.play(rig.client(dialect), conversation(1, 20))
    cli("fold")
    rig.play(client, MORE)
    key = {"responses": "input", "gemini": "contents"}.get(dialect, "messages")
    assert json.loads(cli("view", "--json"))[key] == rig.last.request.json[key]
    shown = cli("view")
    assert all(text in shown for text in (client.system, "Run `command`", "<longthread-history>", "user\nMore."))
