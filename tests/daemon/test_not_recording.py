"""The switch that keeps a project or a session out of the store."""

import json

import pytest
from support.daemon import cli, exported, fetch


def ask(url, texts, name="one", header="x-longthread-session"):
    """A conversation in which each earlier text was answered. Gives what the agent sent."""
    turns = [[{"role": "user", "content": text}, {"role": "assistant", "content": "OK."}] for text in texts]
    body = {"model": "simulated", "max_tokens": 100, "messages": [each for turn in turns for each in turn][:-1]}
    assert fetch(f"{url}/v1/messages", body, {header: name})[0] == 200


def test_a_project_stops_with_the_next_request_and_can_start_again(daemon, provider):
    cli("memory", "add", "Use tabs.")
    said = ["One.", "Two.", "Three.", "Four."]
    ask(daemon.url, said)
    assert "not recorded" in cli("record", "off")
    ask(daemon.url, [*said, "Platypus."])
    ask(daemon.url, ["Platypus."], "two")
    assert "longthread" not in provider.records[-1].text + provider.records[-2].text
    assert "Platypus" not in str(exported())
    assert "Recording is off" in cli("status")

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


@pytest.mark.parametrize("what", ["one", "--project"])
def test_an_agent_does_not_bring_back_what_was_forgotten_unless_the_user_says_so(daemon, what):
    claude = "x-claude-code-session-id"
    ask(daemon.url, ["Platypus."], header=claude)
    assert "longthread record on one" in cli("forget", what, "--yes")
    ask(daemon.url, ["Platypus.", "Go on."], header=claude)
    ask(daemon.url, ["Hello."], "two", claude)
    assert [each["title"] for each in json.loads(cli("sessions", "--json"))] == ["Hello."]
    assert "Session one is recorded" in cli("record", "on", "one")
    ask(daemon.url, ["Platypus.", "Go on.", "And on."], header=claude)
    assert "Platypus." in cli("sessions")


def test_a_script_may_use_the_name_of_a_forgotten_session_again(daemon):
    ask(daemon.url, ["Platypus."])
    assert "recorded as a new session" in cli("forget", "one", "--yes")
    ask(daemon.url, ["Hello."])
    assert "Hello." in cli("sessions")
