"""What the daemon refuses by itself: clearly, in the client's dialect, and without calling the provider."""

import gzip
import json
import socket

import pytest
import zstandard
from support.daemon import Daemon, cli, configure, exported, fetch

from longthread.evaluation.simulator import DIALECTS, Client, User

MIB = 1 << 20


def error_of(dialect, answer):
    status, body, headers = answer
    document = json.loads(body)
    assert headers["content-type"] == "application/json"
    if dialect == "anthropic":
        assert (document["type"], set(document["error"])) == ("error", {"type", "message"})
    elif dialect == "gemini":
        assert (set(document["error"]), document["error"]["code"]) == ({"code", "message", "status"}, status)
    else:
        assert (list(document), set(document["error"])) == (["error"], {"type", "message", "param", "code"})
    return status, document["error"]["message"]


def bad_bodies(key):
    def holding(item):
        return b'{"model": "simulated", "%s": [%s]}' % (key, item)

    def nested(depth):
        return holding(b'{"role": "user", "content": %s}' % (b"[" * depth + b"]" * depth))

    large = holding(b'{"role": "user", "content": "%s"}' % (b"x" * MIB))
    return [
        (b"", None, 400, "one JSON object"),
        (b"", None, 400, "one JSON object"),  # aiohttp shares one reader between empty bodies
        (b"[]", None, 400, "one JSON object"),
        (holding(b'{"role": "user"}')[:-3], None, 400, "one JSON object"),
        (holding(b"7"), None, 400, "[0] must be a JSON object"),
        (holding(b'{"role": "user", "content": "\xff"}'), None, 400, "UTF-8"),
        (b'{"%s": [{}], "%s": [{}]}' % (key, key), None, 400, "twice"),
        (nested(201), None, 400, "200 levels"),
        (nested(200_000), None, 400, "200 levels"),
        (b"{}", "gzip", 400, "not valid gzip"),
        (gzip.compress(large)[:40], "gzip", 400, "not valid gzip"),
        (b"plain text", "zstd", 400, "not valid zstd"),
        (b"{}", "br", 415, "gzip, zstd"),
        (large, None, 413, "max_body_mib"),
        (iter([large]), None, 413, "max_body_mib"),  # sent in chunks, with no length
        (gzip.compress(large), "gzip", 413, "max_body_mib"),
        (zstandard.compress(large), "zstd", 413, "max_body_mib"),
    ]


@pytest.mark.parametrize("dialect", DIALECTS)
def test_bad_bodies_are_refused_and_the_session_goes_on(home, project, upstream, provider, dialect):
    configure(home, upstream.url, top="max_body_mib = 1")
    with Daemon(home) as daemon:
        client = Client(dialect, daemon.url)
        client.send(User("Before."))
        before = exported()
        for body, encoding, expected, words in bad_bodies(
            {"responses": b"input", "gemini": b"contents"}.get(dialect, b"messages")
        ):
            headers = {"content-encoding": encoding} if encoding else {}
            status, message = error_of(dialect, fetch(daemon.url + DIALECTS[dialect].PATH, body, headers))
            assert (status, words in message) == (expected, True), message
        client.send(User("After."))

    assert len(provider.records) == 2
    assert exported()[:-2] == before


@pytest.mark.parametrize("dialect", DIALECTS)
def test_bad_addresses_are_refused(daemon, provider, dialect):
    origin, token, name, checkout = daemon.url.rsplit("/", 3)
    for base, expected, words in [
        (f"{origin}/{token[:-1]}/{name}/{checkout}", 401, "token"),
        (f"{origin}/%C3%A9%FF/{name}/{checkout}", 401, "token"),
        (origin, 401, "token"),
        (f"{origin}/{token}/nobody/{checkout}", 404, "no provider 'nobody'"),
        (f"{origin}/{token}/{name}/0000", 404, "no known project"),
        (f"{origin}/{token}/{name}", 404, "no known project"),
    ]:
        status, message = error_of(dialect, fetch(base + DIALECTS[dialect].PATH, b"{}"))
        assert (status, words in message) == (expected, True), message
    assert provider.records == []


def test_only_the_health_check_needs_no_token(daemon):
    origin = daemon.url.rsplit("/", 3)[0]
    assert fetch(f"{origin}/healthz", method="GET")[:2] == (200, b"ok\n")
    assert fetch(f"{origin}/wrong/_/daemon", method="GET")[0] == 401
    assert fetch(f"{origin}/wrong/_/stop")[0] == 401
    assert "is running" in cli("status")


def test_a_websocket_is_told_to_use_http(daemon):
    headers = {"connection": "Upgrade", "upgrade": "websocket"}
    status, message = error_of("responses", fetch(daemon.url + "/v1/responses", None, headers, "GET"))
    assert (status, "Use HTTP" in message) == (426, True)


def test_a_provider_that_is_down_gives_502_and_the_question_is_kept(home, project):
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        configure(home, f"http://127.0.0.1:{silent.getsockname()[1]}")
        with Daemon(home) as daemon:
            body = {"model": "simulated", "messages": [{"role": "user", "content": "Anyone?"}]}
            status, message = error_of("anthropic", fetch(daemon.url + "/v1/messages?key=secret", body))

    assert (status, "provider 'sim'" in message, "secret" in message) == (502, True, False)
    assert exported() == body["messages"]
