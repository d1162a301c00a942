"""Google's own SDK through the daemon."""

import json

import pytest
from google import genai
from google.genai import errors, types
from google.oauth2.credentials import Credentials
from support.daemon import cli, exported, fetch

from longthread.evaluation.simulator import Call, Model, Provider, Reply, Response

KEY = "made-up-key-0123456789"
ROUNDS = 14
ASK = "Run every check."


def check(number: int) -> str:
    """Run one check."""
    return "".join(f"check {number} line {line} passed\n" for line in range(100))


@pytest.fixture
def provider():
    return Provider(lambda request: Reply("Hello there, you.", reasoning="A greeting."), Model(window=12_000))


def connect(daemon, *, vertex=False):
    if not vertex:
        return genai.Client(api_key=KEY, http_options={"base_url": daemon.url})
    login = {"project": "p", "location": "global", "credentials": Credentials(KEY)}
    return genai.Client(vertexai=True, **login, http_options={"base_url": daemon.url})


def say(chat, text, stream):
    chunks = chat.send_message_stream(text) if stream else [chat.send_message(text)]
    parts = [part for chunk in chunks for part in chunk.parts]
    return "".join(part.text or "" for part in parts if not part.thought)


@pytest.mark.parametrize(
    ("model", "stream", "vertex"),
    [
        ("gemini-3-pro", False, False),
        ("gemini-3-pro", True, False),
        ("gemini-2.5-pro", True, False),
        ("gemini-3-pro", True, True),
    ],
)
def test_a_chat_that_calls_its_functions_folds_and_keeps_its_cache(home, daemon, provider, model, stream, vertex):
    with home.config_file.open("a") as config:
        config.write(f'[models."{model}"]\nwindow = 12000\n')
    calls = ((Call("check", {"number": at}), Call("check", {"number": -at})) for at in range(1, ROUNDS + 1))
    replies = (Reply("Two more checks.", pair, "On we go.") for pair in calls)
    provider.script = lambda request: next(replies, Reply("All checks pass.", reasoning="Done."))
    config = {
        "tools": [check],
        "automatic_function_calling": {"maximum_remote_calls": 99},
        "thinking_config": {"include_thoughts": True},
    }
    with connect(daemon, vertex=vertex) as client:
        chat = client.chats.create(model=model, config=config)
        assert say(chat, ASK, stream).endswith("All checks pass.")
        assert say(chat, "Sure?", stream) == "All checks pass."
    daemon.stop()

    assert provider.refusals == []
    last = provider.records[-1]
    assert (ASK in last.text, check(1) in last.text, b"skip_thought" in last.body) == (True, False, False)
    status = json.loads(cli("status", "--json"))
    assert status["problems"] == []
    pairs = list(zip(provider.records, provider.records[1:], strict=False))
    breaks = [b for a, b in pairs if b.request.digests[: len(a.request.digests)] != a.request.digests]
    assert 0 < len(breaks) == len(status["session"]["folds"]) < ROUNDS / 2
    assert all(b.usage.cache_read > a.usage.tokens - 128 for a, b in pairs[1:] if b not in breaks)
    assert [message["role"] for message in exported()] == ["user", "model"] * (ROUNDS + 2)


def test_plain_and_streamed_calls_and_a_count_of_tokens(daemon, provider):
    image = types.Part.from_bytes(data=b"\xfb\xff\xfe" * 9, mime_type="image/png")
    question = {"model": "simulated", "contents": ["Hello?", image]}
    with connect(daemon) as client:
        answer = client.models.generate_content(**question)
        streamed = "".join(chunk.text or "" for chunk in client.models.generate_content_stream(**question))
        count = client.models.count_tokens(model="simulated", contents="Only counted.")

    assert answer.text == streamed == "Hello there, you."
    assert count.total_tokens == 4
    assert len(exported()) == 2
    assert json.loads(cli("view", "--json"))["model"] == "simulated"


def test_a_stream_as_a_json_array_is_journalled_and_no_key_is_kept(home, daemon, provider, caplog):
    body = {
        "system_instruction": {"parts": {"text": "Be brief."}},
        "tools": [{"googleMaps": {"authConfig": {"apiKey": KEY}}}],
        "contents": [{"parts": [{"text": "Hello?"}]}],
    }
    path = f"/v1beta/models/simulated:streamGenerateContent?key={KEY}"
    status, answer, _ = fetch(daemon.url + path, body, {"x-goog-api-key": KEY})
    daemon.stop()

    assert (status, len(json.loads(answer)) > 1) == (200, True)
    assert (provider.records[0].path, provider.records[0].headers["x-goog-api-key"]) == (path, KEY)
    assert exported()[-1]["parts"][0]["text"] == "Hello there, you."
    assert "Be brief." in cli("view")
    assert KEY not in cli("view", "--json") + caplog.text
    assert not [file for file in home.data.rglob("*") if file.is_file() and KEY.encode() in file.read_bytes()]


def test_errors_of_ours_and_of_the_provider_are_understood(daemon, provider):
    quota = {"error": {"code": 429, "message": "Quota exceeded.", "status": "RESOURCE_EXHAUSTED"}}
    provider.script = lambda request: Response(429, [json.dumps(quota).encode()])
    for url, name in (daemon.url, "RESOURCE_EXHAUSTED"), (daemon.url + "x", "NOT_FOUND"):
        with genai.Client(api_key=KEY, http_options={"base_url": url}) as client:
            with pytest.raises(errors.ClientError) as raised:
                client.models.generate_content(model="simulated", contents="Hello?")
            assert raised.value.status == name
