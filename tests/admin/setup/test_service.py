"""The user service, against stand-ins for systemctl and launchctl."""

import plistlib
import shutil
import subprocess
import sys

import pytest
from support.daemon import cli

ANALYZE = shutil.which("systemd-analyze")
# It notes each call, and knows whether the service is up.
MANAGER = """
echo "$*" >> "$HOME/calls"
case "$*" in
  *is-active*|print*/longthread) read state < "$HOME/state"; test "$state" = up;;
  *restart*|bootstrap*) echo up > "$HOME/state";;
  *disable*|bootout*) echo down > "$HOME/state";;
esac
"""


@pytest.fixture
def python(user, program, monkeypatch):
    monkeypatch.setenv("LONGTHREAD_HOME", str(user / "data %h"))
    monkeypatch.setenv("ANTHROPIC_API_KEY", "made-up-secret")
    monkeypatch.setenv("HTTPS_PROXY", "http://me:made-up-secret@127.0.0.1:1")
    monkeypatch.setenv("LONGTHREAD_SUMMARIES__GUIDANCE", 'Say "50%".\nUser=root')
    monkeypatch.setattr(sys, "executable", str(program(user / "env/python")))
    return sys.executable


def test_a_systemd_unit_comes_and_goes(user, python, program):
    program(user / "bin/systemctl", MANAGER)
    unit = user / ".config/systemd/user/longthread.service"
    cli("service", "install")
    assert "already" in cli("service", "install")
    text = unit.read_text()
    assert f'ExecStart=":{python.replace("%", "%%")}" -P -m longthread serve\n' in text
    assert 'data %%h"\n' in text
    assert "secret" not in text
    assert "\nUser" not in text
    cli("service", "uninstall")
    assert "not installed" in cli("service", "uninstall")
    assert not unit.exists()
    verbs = [call.split()[1] for call in (user / "calls").read_text().splitlines()]
    assert verbs == ["daemon-reload", "enable", "restart", "is-active", "disable", "daemon-reload"]


@pytest.mark.skipif(not ANALYZE, reason="systemd-analyze is not installed")
def test_systemd_accepts_the_unit_and_finds_its_python(user, python, program, tmp_path):
    program(user / "bin/systemctl", MANAGER)
    cli("service", "install")
    unit = shutil.copy(user / ".config/systemd/user/longthread.service", tmp_path)

    def complaints():
        return subprocess.run([ANALYZE, "verify", unit], capture_output=True, text=True).stderr

    assert "longthread.service" not in complaints()
    (user / "env/python").unlink()
    assert f"{python} is not executable" in complaints()


def test_a_launchd_job_comes_and_goes(user, python, program):
    program(user / "bin/launchctl", MANAGER)
    path = user / "Library/LaunchAgents/longthread.plist"
    cli("service", "install")
    job = plistlib.loads(path.read_bytes())
    assert job["ProgramArguments"] == [python, "-P", "-m", "longthread", "serve"]
    assert job["EnvironmentVariables"]["LONGTHREAD_HOME"] == str(user / "data %h")
    assert "secret" not in path.read_text()
    assert (user / "state").read_text() == "up\n"
    cli("service", "uninstall")
    assert ((user / "state").read_text(), path.exists()) == ("down\n", False)


def test_a_manager_that_fails_leaves_no_unit_and_stops_no_daemon(user, python, program, monkeypatch):
    assert "Neither systemd nor launchd" in cli("service", "install", status=1)
    program(user / "bin/systemctl", "echo 'Failed to connect to bus' >&2; exit 1")
    monkeypatch.setattr("longthread.daemon.control.stop", lambda home: pytest.fail("stopped"))
    assert "Failed to connect to bus" in cli("service", "install", status=1)
    assert not list(user.rglob("*.service"))
