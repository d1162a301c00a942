"""Edits reach a running daemon and its worker, and a broken one stops neither."""

from support.daemon import cli, configure, fetch

from longthread.background.worker.loop import Handler, run_one
from longthread.config.config import Config, MemorySettings, load_config
from longthread.config.live import LiveConfig
from longthread.config.project import for_project
from longthread.evaluation.simulator import Client, User
from longthread.knowledge.memory.adding import add_memories
from longthread.knowledge.memory.draft import Draft
from longthread.store import jobs
from longthread.store.connect import open_database
from longthread.store.memories import Cause
from longthread.store.projects import register_checkout


def test_the_daemon_follows_edits_and_outlives_a_broken_one(home, daemon, upstream):
    def path_reached():
        Client("chat", daemon.url).send(User("Hi."))
        return upstream.provider.records[-1].path.removesuffix("/v1/chat/completions")

    assert path_reached() == ""
    configure(home, f"{upstream.url}/second", top="max_body_mib = 1")
    assert path_reached() == "/second"
    assert fetch(f"{daemon.url}/v1/chat/completions", b" " * ((1 << 20) + 1))[0] == 413

    configure(home, f"{upstream.url}/third", top="prot = 1")
    assert path_reached() == "/second"
    status = cli("status")
    assert status.count("line 1: unknown field `prot`") == status.count("last good config") == 1

    configure(home, f"{upstream.url}/third")
    assert path_reached() == "/third"
    assert "Problem" not in cli("status")


def test_a_worker_that_starts_after_a_broken_edit_has_the_last_good_config(home, monkeypatch):
    monkeypatch.setenv("LONGTHREAD_MEMORY__HINTS", "false")
    seen = []
    handler = Handler(lambda home, *_: seen.append(load_config(home.config_file)), lease=60)
    home.config_file.write_text("port = 1")
    LiveConfig(home, Config()).refresh()
    with open_database(home.database) as database:
        for text in "port = ", "port = 2", "prot = 3":
            home.config_file.write_text(text)
            jobs.enqueue(database, "look", "", 0)
            assert run_one(home, database, "look", handler)
    assert [(config.port, config.memory.hints) for config in seen] == [(1, False), (2, False), (2, False)]


def test_a_repository_switches_its_opening_off_in_a_running_daemon(home, daemon, project, provider):
    with open_database(home.database) as database:
        add_memories(database, register_checkout(database, project), [Draft("We ship on Tuesdays.")], Cause("user"))
    Client("chat", daemon.url).send(User("Hello."))
    (project / ".longthread.toml").write_text("memory.opening = false")
    Client("chat", daemon.url).send(User("Good day."))
    assert ["Tuesdays" in record.request.text for record in provider.records] == [True, False]


def test_a_repository_cannot_switch_on_what_the_user_has_switched_off(project):
    (project / ".longthread.toml").write_text("memory.opening = true")
    assert not for_project(Config(memory=MemorySettings(opening=False)), project).memory.opening
