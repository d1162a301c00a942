"""The provider takes less than the config says. The client never finds out."""

import json
from dataclasses import replace

import pytest

from longthread.evaluation.simulator import DIALECTS, Client, Playback, Refused, Response, User, conversation


def long_chat(dialect, daemon, provider):
    """A client whose next request holds a long history that the daemon has not seen."""
    provider.script = playback = Playback()
    client = Client(dialect, provider.transport(dialect), stream=True)
    list(client.play(conversation(seed=1, rounds=40, lines=150, reasoning=False), playback))
    assert provider.records[-1].usage.tokens > 25_000
    provider.records.clear()
    provider.script, client.target = lambda request: "It fits.", daemon.url
    return client


@pytest.mark.parametrize("dialect", DIALECTS)
@pytest.mark.parametrize("limit", [{"window": 12_000}, {"max_bytes": 55_000}], ids=["tokens", "bytes"])
def test_a_refused_view_is_folded_and_sent_again(daemon, provider, dialect, limit):
    client = long_chat(dialect, daemon, provider)
    provider.model = replace(provider.model, **limit)

    assert client.send(User("Go on.")).text == "It fits."
    assert not provider.records[0].accepted

    provider.records.clear()
    client.send(User("And on."))
    assert [record.accepted for record in provider.records] == [True]


ERROR = {"code": "context_length_exceeded", "message": "Your input exceeds the context window of this model."}
FAILED_STREAMS = {
    "responses": [{"type": "response.created"}, {"type": "response.failed", "response": {"error": ERROR}}],
    "anthropic": [{"type": "ping"}, {"type": "error", "error": ERROR}],
    "chat": [{"error": ERROR}],
}


@pytest.mark.parametrize(("dialect", "events"), FAILED_STREAMS.items(), ids=FAILED_STREAMS)
def test_an_overflow_that_opens_a_stream_is_retried(daemon, provider, dialect, events):
    client = long_chat(dialect, daemon, provider)
    answers = iter([Response(200, [f"data: {json.dumps(event)}\n\n".encode() for event in events], {})])
    provider.script = lambda request: next(answers, "It fits.")

    assert client.send(User("Go on.")).text == "It fits."
    first, second = provider.records
    assert len(second.body) < len(first.body)


def test_a_refusal_that_no_view_cures_reaches_the_client(daemon, provider):
    client = long_chat("anthropic", daemon, provider)
    provider.script = lambda request: Response(400, [b"prompt is too long"])

    with pytest.raises(Refused) as refusal:
        client.send(User("Go on."))

    assert (refusal.value.status, refusal.value.body) == (400, b"prompt is too long")
    assert len(provider.records) <= 6
