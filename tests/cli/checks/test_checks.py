import json
import shutil
import socket
import time

import pytest
from click.testing import CliRunner
from support.daemon import cli
from support.rig import Rig

from longthread.cli import main
from longthread.cli.checks import checkup
from longthread.evaluation.simulator import User
from longthread.knowledge.search.sqlite.files import index_path
from longthread.store import jobs, runs
from longthread.store.connect import open_database


def doctor(check, *options, status=0):
    """One check's findings, by level. Whatever is not in order must come with its fix."""
    result = CliRunner().invoke(main, ["doctor", "--json", *options], catch_exceptions=False)
    findings = json.loads(result.stdout)
    assert result.exit_code == status, findings
    assert all(each["fix"] for each in findings if each["level"] != "ok")
    return {each["level"]: each for each in reversed(findings) if each["check"] == check}


def test_a_new_installation_is_in_order_and_gets_no_store(home):
    assert "no store yet" in cli("doctor")
    assert not home.database.exists()


def test_a_running_daemon_is_seen(daemon, home):
    assert f"answers on port {home.last_port()}" in doctor("daemon")["ok"]["summary"]


def test_a_broken_config_is_not_blamed_on_the_running_daemon(daemon, home):
    home.config_file.write_text("prot = 1")
    assert list(doctor("daemon", status=1)) == ["ok"]


def test_an_ignored_key_of_the_repository_is_named(project):
    (project / ".longthread.toml").write_text("port = 1")
    assert "cannot set `port`" in doctor("config")["warning"]["detail"]


def test_a_taken_port_is_an_error(home):
    with socket.create_server(("127.0.0.1", 0)) as other:
        home.remember_port(port := other.getsockname()[1])
        assert f"port {port} is taken" in doctor("daemon", status=1)["error"]["summary"]


def test_it_works_with_a_broken_config_store_and_token(home):
    cli("install", "claude")
    home.config_file.write_text("\nprot = 1")
    home.database.write_bytes(b"ruined" * 1_000)
    (home.data / "token").write_text("?")
    assert "prot" in doctor("config", status=1)["error"]["detail"]
    assert "doctor --fix" in doctor("store", status=1)["error"]["fix"]
    assert "no token" in doctor("daemon", status=1)["error"]["summary"]
    assert "broke off" not in CliRunner().invoke(main, ["doctor", "--issue"], catch_exceptions=False).stdout
    assert home.database.read_bytes() == b"ruined" * 1_000


def test_a_damaged_page_is_found_in_a_store_that_opens(home):
    with Rig(home.data) as rig:
        rig.client().send(User("Hello."))
        with rig.database.read() as connection:
            body = connection.exec_driver_sql("SELECT body FROM messages").scalar()
    data = home.database.read_bytes()
    page = data.index(body) // 4_096 * 4_096
    home.database.write_bytes(data[:page] + bytes(4_096) + data[page + 4_096 :])
    open_database(home.database).close()
    assert "is damaged" in doctor("store", status=1)["error"]["summary"]


def test_a_check_that_breaks_stops_no_other(monkeypatch):
    monkeypatch.setitem(checkup.CHECKS, "agents", lambda patient: 1 / 0)
    assert "ZeroDivisionError" in doctor("agents", status=1)["error"]["summary"]
    assert doctor("modes", status=1)["ok"]


@pytest.mark.parametrize(
    ("agent", "place", "level"),
    [
        ("claude", ".claude/local/claude", "ok"),
        ("codex", ".nvm/versions/node/v22.1.0/bin/codex", "ok"),
        ("opencode", "Applications/OpenCode.app", "warning"),
    ],
)
def test_an_agent_outside_path_or_as_a_desktop_app_is_not_missing(user, agent, place, level):
    assert doctor("agents")["warning"]["summary"] == "No agent was found."
    (path := user / place).parent.mkdir(parents=True)
    path.touch(mode=0o755)
    assert doctor("agents")[level]["summary"].startswith(f"{agent} is at {path}")


def test_wiring_that_has_gone_stale(home, user, monkeypatch):
    cli("install", "claude")
    assert list(doctor("agents")) == ["ok"]
    monkeypatch.setenv("HTTP_PROXY", "http://proxy.invalid")
    assert "NO_PROXY" in doctor("agents")["warning"]["fix"]
    monkeypatch.setenv("NO_PROXY", "localhost, 127.0.0.1")
    assert list(doctor("agents")) == ["ok"]
    shutil.rmtree(user / ".claude/commands")
    assert "out of date" in doctor("agents")["warning"]["summary"]
    (home.data / "token").unlink()
    assert "old port or token" in doctor("agents", status=1)["error"]["summary"]
    cli("install", "claude")
    assert list(doctor("agents")) == ["ok"]


def test_fix_repairs_modes_and_the_index_and_only_when_asked(home):
    home.config_file.write_text('[search]\nmodel = ""')
    cli("index")
    index_path(home, 1).write_bytes(b"ruined" * 1_000)
    home.database.chmod(0o644)
    for check in "search", "modes":
        assert [doctor(check)["warning"][key] for key in ("fixable", "fixed")] == [True, False]
    assert cli("doctor", "--fix").count("fixed  ") >= 2
    assert (list(doctor("search")), list(doctor("modes"))) == (["ok"], ["ok"])
    assert home.database.stat().st_mode & 0o777 == 0o600
    assert "1 job due" in doctor("backlog")["ok"]["summary"]


def test_a_model_is_checked_without_a_call(home, upstream, provider, monkeypatch):
    home.config_file.write_text(f'[background]\nmodel = "openai:m"\nurl = "{upstream.url}"\nkey_env = "MY_KEY"')
    assert "MY_KEY" in doctor("models")["warning"]["detail"]
    monkeypatch.setenv("MY_KEY", "made-up")
    assert list(doctor("models")) == ["ok"]
    with open_database(home.database) as database:
        runs.end_run(
            database, runs.start_run(database, "historian", "summarise", None, None, 9), "timeout", "Slow.", ""
        )
    assert doctor("models")["warning"]["detail"] == "Slow."
    assert not provider.records


def test_failing_jobs_are_named(home):
    with open_database(home.database) as database:
        jobs.enqueue(database, "index", "1", 0)
        jobs.postpone(database, jobs.list_jobs(database)[0], time.time() + 60, failed=True)
    assert doctor("backlog")["warning"]["summary"] == "1 index job failed at the last try."


@pytest.mark.parametrize(("mib", "level"), [(50, "error"), (500, "warning"), (5_000, "ok")])
def test_free_space(home, monkeypatch, mib, level):
    usage = shutil.disk_usage(home.data)._replace(free=mib << 20)
    monkeypatch.setattr(shutil, "disk_usage", lambda path: usage)
    assert list(doctor("disk", status=int(level == "error"))) == [level]
