"""The background daemon: it survives the death of either process, and makes way for a newer version."""

import os
import signal
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.daemon import PATIENCE, cli, configure, exported

from longthread.daemon import control
from longthread.errors import UserError
from longthread.evaluation.simulator import Client, User
from longthread.store.connect import open_database


@pytest.fixture
def background(home, project, upstream):
    """The base URL of a daemon that was started as `run` starts it."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        configure(home, upstream.url, top=f"port = {probe.getsockname()[1]}")
    control.ensure_running(home)
    yield cli("url", "sim").strip()
    cli("stop")
    assert not home.daemon_is_alive()


def eventually(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_either_process_is_replaced_when_killed_and_no_connection_is_refused(home, background):
    client = Client("chat", background)
    client.send(User("One."))
    first = control.describe(home)

    os.kill(first["pid"], signal.SIGKILL)
    assert client.send(User("Two.")).text == "OK."
    second = control.describe(home)
    assert second["pid"] != first["pid"]
    assert second["supervisor"] == first["supervisor"]

    os.kill(second["supervisor"], signal.SIGKILL)
    eventually(lambda: (control.describe(home) or second)["pid"] != second["pid"])
    client.send(User("Three."))
    assert [message["content"] for message in exported()[1:]] == ["One.", "OK.", "Two.", "OK.", "Three.", "OK."]

    os.kill(control.describe(home)["supervisor"], signal.SIGTERM)
    eventually(lambda: not home.daemon_is_alive())


def test_an_upgrade_cuts_no_answer_and_leaves_one_writer(home, background, provider, monkeypatch):
    asked, replaced = threading.Event(), threading.Event()

    def slow_at_first(request):
        if asked.is_set():
            return "Quick."
        asked.set()
        replaced.wait(PATIENCE)
        return "Slow."

    provider.script = slow_at_first
    old, client = control.describe(home), Client("chat", background, stream=True)
    monkeypatch.setattr(control, "version", lambda name: "0.0.9")
    control.ensure_running(home)
    assert control.describe(home)["pid"] == old["pid"]

    with ThreadPoolExecutor() as pool:
        reply = pool.submit(client.send, User("Take your time."))
        assert asked.wait(PATIENCE)
        monkeypatch.setattr(control, "version", lambda name: "1000.0")
        control.ensure_running(home)
        assert control.describe(home)["pid"] != old["pid"]
        Client("chat", background).send(User("Take your time."))  # takes the ref that the slow reply was due
        replaced.set()
        assert reply.result().text == "Slow."
    client.send(User("Go on."))

    said = [message["content"] for message in exported()[1:]]
    assert said == ["Take your time.", "Quick.", "Slow.", "Go on.", "Quick."]
    assert "ERROR" not in home.log.read_text()


def test_a_foreground_daemon_is_not_replaced(home, daemon, monkeypatch):
    monkeypatch.setattr(control, "version", lambda name: "1000.0")
    control.ensure_running(home)
    assert control.describe(home)["pid"] == os.getpid()


def test_a_server_that_cannot_start_says_why_and_is_not_tried_again(home):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        home.config_file.write_text(f"port = {probe.getsockname()[1]}")
    with open_database(home.database) as database, database.write() as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(UserError, match=r"did not start. The store .* a newer longthread"):
        control.ensure_running(home)
    assert home.log.read_text().count("a newer longthread") == 1


def test_commands_that_look_at_once_do_not_take_each_other_for_a_daemon(home):
    with ThreadPoolExecutor(8) as pool:
        assert not any(pool.map(lambda _: home.daemon_is_alive(), range(300)))
