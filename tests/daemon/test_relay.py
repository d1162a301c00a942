"""What passes between client and provider, and when."""

import gzip
import json
import socket
import threading
from http.client import IncompleteRead

import pytest
import zstandard
from support.daemon import PATIENCE, Daemon, configure, exported, fetch, opened

from longthread.evaluation.simulator import DIALECTS, Client, Provider, Response, User
from longthread.evaluation.simulator.routes import path_for

EVERY_DIALECT = pytest.mark.parametrize("dialect", DIALECTS)
COMPRESSORS = {"gzip": gzip.compress, "zstd": zstandard.compress}
STREAM = {"content-type": "text/event-stream"}


def question(dialect, stream=False):
    return Client(dialect, "", stream=stream, system="Be brief.", turns=[User("Hello?")]).body()


def events(dialect):
    """A provider's streamed answer to the question."""
    return (
        Provider(lambda request: "Goodbye.")
        .handle(path_for(dialect, "simulated", stream=True), question(dialect, True))
        .chunks
    )


@EVERY_DIALECT
def test_a_short_request_and_its_answer_pass_unchanged(daemon, provider, dialect):
    provider.script = lambda request: Response(200, events(dialect), STREAM | {"request-id": "req_7"})
    sent = {"authorization": "Bearer k", "anthropic-beta": "a,b", "x-longthread-session": "s", "proxy-x": "1"}
    path = DIALECTS[dialect].PATH + "?beta=true&q=a%2Fb"

    status, body, headers = fetch(daemon.url + path, question(dialect, True), sent)

    assert (status, body, headers["request-id"]) == (200, b"".join(events(dialect)), "req_7")
    (record,) = provider.records
    assert (record.path, record.body) == (path, question(dialect, True))
    assert set(record.headers) == {"host", "content-length", "accept-encoding", "authorization", "anthropic-beta"}


@pytest.mark.parametrize("encoding", COMPRESSORS)
def test_compressed_requests_are_read_before_and_after_a_fold(home, project, upstream, provider, encoding):
    configure(home, upstream.url, window=8_000)
    with Daemon(home) as daemon:

        def send(body):
            return fetch(daemon.url + "/v1/responses", COMPRESSORS[encoding](body), {"content-encoding": encoding})[:2]

        client = Client("responses", send)
        for number in range(10):
            client.send(User(f"Note {number}. " + "word " * 800))

    assert provider.records[0].headers["content-encoding"] == encoding
    assert len(provider.records[-1].body) < len(client.body()) * 0.8
    assert len(exported()) == 20


@pytest.mark.parametrize("encoding", COMPRESSORS)
def test_a_compressed_answer_passes_as_it_is_and_is_journalled(daemon, provider, encoding):
    packed = COMPRESSORS[encoding](b"".join(events("chat")))
    provider.script = lambda request: Response(200, [packed[:30], packed[30:]], STREAM | {"content-encoding": encoding})

    _, body, headers = fetch(
        daemon.url + "/v1/chat/completions", question("chat", True), {"accept-encoding": f"br, {encoding}"}
    )

    assert (body, headers["content-encoding"]) == (packed, encoding)
    assert provider.records[0].headers["accept-encoding"] == encoding
    assert exported()[-1]["content"] == "Goodbye."


def test_other_routes_pass_through(daemon, provider):
    status, body, _ = fetch(daemon.url + "/v1/messages/count_tokens", question("anthropic"))
    assert (status, list(json.loads(body))) == (200, ["input_tokens"])

    fetch(daemon.url + "/v1/files/a%2Fb?purpose=x", iter([b"\x00not ", b"json"]))
    assert (provider.records[-1].path, provider.records[-1].body) == ("/v1/files/a%2Fb?purpose=x", b"\x00not json")

    status, body, _ = fetch(daemon.url + "/v1/models", method="GET")
    assert status == 404
    assert b"longthread" not in body


def test_a_history_that_the_provider_holds_goes_as_it_came(daemon, provider):
    body = b'{"model": "simulated", "previous_response_id": "resp_1", "input": [{"role": "user", "content": "On."}]}'
    fetch(daemon.url + "/v1/responses", body)
    fetch(daemon.url + "/v1/responses", plain := b'{"model": "simulated", "input": "Just text."}')

    assert [record.body for record in provider.records] == [body, plain]
    asked, replied = exported()
    assert (asked, replied["role"]) == ({"role": "user", "content": "Just text."}, "assistant")


@EVERY_DIALECT
def test_each_chunk_arrives_before_the_next_is_made(daemon, provider, dialect):
    received = threading.Semaphore(0)

    def paced():
        for event in events(dialect):
            yield event
            received.acquire(timeout=PATIENCE * 2)

    provider.script = lambda request: Response(200, paced(), STREAM)
    with opened(daemon.url + DIALECTS[dialect].PATH, question(dialect, True)) as response:
        for event in events(dialect):
            assert response.read(len(event)) == event
            received.release()
        assert response.read() == b""


@pytest.mark.parametrize("answer_begun", [False, True])
def test_a_client_that_hangs_up_cancels_the_upstream_call(home, project, answer_begun):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(PATIENCE)
        configure(home, f"http://127.0.0.1:{listener.getsockname()[1]}")
        with Daemon(home) as daemon, socket.create_connection(("127.0.0.1", home.last_port()), PATIENCE) as client:
            path, body = "/" + daemon.url.split("/", 3)[3], question("anthropic", True)
            head = f"POST {path}/v1/messages HTTP/1.1\r\nhost: x\r\ncontent-length: {len(body)}\r\n\r\n"
            client.sendall(head.encode() + body)
            call, _ = listener.accept()
            call.settimeout(PATIENCE)
            with call, call.makefile("rb") as incoming:
                while incoming.readline().strip():
                    pass
                assert incoming.read(len(body)) == body
                if answer_begun:
                    call.sendall(b"HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\n3\r\n:\n\n\r\n")
                    assert client.recv(4096).startswith(b"HTTP/1.1 200")
                client.close()

                assert incoming.read() == b""


@EVERY_DIALECT
def test_a_cut_stream_looks_cut_and_is_not_journalled(daemon, provider, dialect):
    start, received = b"".join(events(dialect)[:2]), threading.Event()

    def cut():
        yield start
        received.wait(PATIENCE)
        raise ConnectionError

    provider.script = lambda request: Response(200, cut(), STREAM)
    with opened(daemon.url + DIALECTS[dialect].PATH, question(dialect, True)) as response:
        assert response.read(len(start)) == start
        received.set()
        with pytest.raises(IncompleteRead):
            response.read()
    daemon.stop()

    assert exported()[-1]["role"] == "user"


def test_a_reply_is_journalled_if_the_client_leaves_at_its_last_event(daemon, provider):
    whole, left = b"".join(events("responses")), threading.Event()

    def lingering():
        yield whole
        left.wait(PATIENCE)

    provider.script = lambda request: Response(200, lingering(), STREAM)
    with opened(daemon.url + "/v1/responses", question("responses", True)) as response:
        response.read(len(whole))
    daemon.stop()
    left.set()

    assert "Goodbye." in json.dumps(exported()[-1])


def test_upstream_errors_and_redirects_reach_the_client_as_they_are(daemon, provider, upstream):
    for status, body in [
        (400, b'{"error": {"message": "temperature: out of range"}}'),
        (401, b'{"error": "bad key"}'),
        (429, b'{"error": {"message": "Too many tokens, please wait."}}'),
        (502, b"<html>\xff" + b"x" * (3 << 20)),
        (529, b""),
        (307, b"moved"),
    ]:
        provider.records.clear()
        staged = Response(status, [body], {"retry-after": "7", "location": f"{upstream.url}/elsewhere"})
        provider.script = lambda request, staged=staged: staged

        *answer, headers = fetch(daemon.url + "/v1/messages", question("anthropic"))

        assert (*answer, headers["retry-after"], len(provider.records)) == (status, body, "7", 1)
