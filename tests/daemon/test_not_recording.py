"""The switch that keeps a project or a session out of the store."""

import json

from support.daemon import cli, exported, fetch


def ask(url, texts, name="one"):
    """A conversation in which each earlier text was answered. Gives what the agent sent."""
    turns = [[{"role": "user", "content": text}, {"role": "assistant", "content": "OK."}] for text in texts]
    body = {"model": "simulated", "max_tokens": 100, "messages": [each for turn in turns for each in turn][:-1]}
    assert fetch(f"{url}/v1/messages", body, {"x-longthread-session": name})[0] == 200


def test_a_project_stops_with_the_next_request_and_can_start_again(daemon, provider):
    cli("memory", "add", "Use tabs.")
    said = ["One.", "Two.", "Three.", "Four."]
    ask(daemon.url, said)
    assert "not recorded" in cli("record", "off")
    ask(daemon.url, [*said, "Platypus."])
    ask(daemon.url, ["Platypus."], "two")
    assert "longthread" not in provider.records[-1].text + provider.records[-2].text
    assert "Platypus" not in str(exported())

    cli("forget", "--project", "--yes")
    assert "not recorded" in cli("record")
    cli("record", "on")
    ask(daemon.url, ["Back."], "three")
    assert "Back." in str(exported())


def test_a_session_that_started_unrecorded_stays_so_when_it_is_resumed(daemon):
    ask(cli("url", "sim", "--no-record").strip(), ["Platypus."])
    ask(daemon.url, ["Platypus.", "Go on."])
    ask(daemon.url, ["Look for the platypus."], "one/subagent")
    assert json.loads(cli("sessions", "--json")) == []
    ask(daemon.url, ["Hello."], "two")
    assert "Hello." in str(exported())
    cli("record", "off", "two")
    ask(daemon.url, ["Hello.", "Platypus."], "two")
    assert "Platypus" not in str(exported())
