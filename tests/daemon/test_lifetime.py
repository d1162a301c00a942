"""Starting, stopping and dying, and what stays on disk."""

import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
from support.daemon import PATIENCE, Daemon, DaemonProcess, cli, configure, exported, fetch

from longthread.daemon import control
from longthread.errors import UserError
from longthread.evaluation.simulator import Client, Playback, User, conversation


def test_a_killed_daemon_comes_back_with_the_same_url_and_a_warm_cache(home, project, upstream, provider):
    configure(home, upstream.url, window=16_000)
    provider.script = playback = Playback()
    with DaemonProcess(home) as daemon:
        client = Client("anthropic", daemon.url, stream=True)
        list(client.play(conversation(seed=2, rounds=40), playback))
        before, journal = provider.records[-1], exported()
        assert len(before.body) < len(client.body()) * 0.8

        daemon.kill()
        assert exported() == journal
        daemon.start()
        client.retry()

        after = provider.records[-1]
        assert after.body == before.body
        assert after.usage.cache_read > 0.9 * after.usage.tokens
        assert cli("url", "sim").strip() == daemon.url
        daemon.process.terminate()
        assert daemon.process.wait(PATIENCE) == 0


def test_keys_are_neither_stored_nor_logged_and_files_are_private(home, daemon_process, provider):
    key = "sk-made-up-0123456789"
    Client("chat", daemon_process.url, headers={"authorization": f"Bearer {key}", "x-api-key": key}).send(User("Hi."))
    assert provider.records[0].headers["x-api-key"] == key
    for broken in f"{key}\x01", key * 4_000, f"{key}\xff":
        with suppress(ConnectionError):
            fetch(f"{daemon_process.url}/v1/messages?key={key}", b"{}", {"x-api-key": broken})

    log = daemon_process.kill()

    assert "A request failed" in log
    assert key not in log
    assert home.token() not in log
    files = [path for path in home.data.iterdir() if path != home.config_file]
    assert home.database in files
    assert [path.name for path in files if key.encode() in path.read_bytes()] == []
    assert {path.stat().st_mode & 0o777 for path in files} == {0o600}
    assert home.data.stat().st_mode & 0o777 == 0o700


def test_a_second_daemon_is_refused(home, daemon):
    with pytest.raises(UserError, match=f"already running on port {home.last_port()}"), Daemon(home):
        pass
    assert Client("chat", daemon.url).send(User("Still there?")).text == "OK."


def test_a_port_in_use_is_reported_to_whoever_starts_the_daemon(home):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        home.config_file.write_text(f"port = {port}")
        with pytest.raises(UserError, match=f"Port {port} is in use.*--port"):
            control.ensure_running(home)
    assert home.log.stat().st_mode & 0o777 == 0o600


def test_stop_lets_a_running_answer_finish(daemon, provider, monkeypatch):
    monkeypatch.setattr(control, "_STOP_SECONDS", 0)
    asked, stopped = threading.Event(), threading.Event()

    def slow(request):
        asked.set()
        stopped.wait(PATIENCE)
        return "Finished."

    provider.script = slow
    with ThreadPoolExecutor() as pool:
        reply = pool.submit(Client("chat", daemon.url).send, User("Take your time."))
        assert asked.wait(PATIENCE)
        said = cli("stop")
        stopped.set()
        assert reply.result().text == "Finished."
    assert "will stop" in said
    assert exported()[-1]["content"] == "Finished."


def test_stop_does_not_claim_to_have_been_heard(home, daemon, monkeypatch):
    monkeypatch.setattr(control, "_STOP_SECONDS", 0)
    (home.data / "token").unlink()
    assert "does not answer" in cli("stop", status=1)


def test_a_provider_can_be_added_while_the_daemon_runs(home, daemon, upstream):
    with home.config_file.open("a") as config:
        config.write(f'[providers.later]\nurl = "{upstream.url}/gateway/"\n')
    Client("chat", cli("url", "later").strip()).send(User("Hi."))
    assert upstream.provider.records[0].path == "/gateway/v1/chat/completions"
