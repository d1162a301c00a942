"""The status line: its quick way and its general way agree, and the quick one imports nothing heavy."""

import subprocess
import sys

import pytest
from support.daemon import cli
from support.rig import Rig

from longthread.config.folders import NOT_RECORDING, user_folders
from longthread.config.home import Home
from longthread.evaluation.simulator import Reply, User, conversation
from longthread.store.projects import register_checkout

HEAVY = {"aiohttp", "asyncio", "filelock", "msgspec", "numpy", "rich", "sqlalchemy"}


@pytest.fixture
def rig(home, project):
    """With a folded session, and a later, paused one."""
    with Rig(home.data) as rig:
        rig.checkout = register_checkout(rig.database, project)
        rig.play(rig.client(hint="long"), conversation(1, 20))
        rig.play(rig.client(hint="short"), [User("Start."), Reply("Done.")])
        cli("pause", "--session", "short")
        yield rig


def run(*arguments, stdin=""):
    """In a process of its own: the output, and the heavy packages that were imported."""
    command = [sys.executable, "-X", "importtime", "-m", "longthread", *arguments]
    done = subprocess.run(command, input=stdin, capture_output=True, text=True, check=True)
    return done.stdout, HEAVY & {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}


def test_the_quick_way_says_what_the_general_way_does(rig, monkeypatch):
    longer = rig.sessions()[1].id
    names = [[], ["long"], ["short"], [longer], [longer[:8].upper()], ["unknown"], ["%"], [""], ["\udcff"]]
    quick = [cli("status", "--line", *name) for name in names]
    monkeypatch.setattr("longthread.cli.status_line.may_name_another_store", lambda _: True)
    assert [cli("status", "--line", *name) for name in names] == quick
    assert quick[0].endswith("| 0 folds | cache 0% | paused\n")
    assert " | history " in quick[1]
    assert quick[1] == quick[3] == quick[4]
    assert set(quick[5:]) == {"longthread: no requests yet\n"}


@pytest.mark.parametrize("options", [[], ["--session=long"], ["--stdin"]])
def test_the_line_imports_nothing_heavy(rig, options):
    line, heavy = run("status", "--line", *options, stdin='{"session_id": "long"}')
    assert (line.startswith("longthread: view "), heavy) == (True, set())


def test_a_new_installation_imports_nothing_heavy_either():
    assert run("status", "--line") == ("longthread: no requests yet\n", set())
    assert run("--help")[1] == set()


def test_a_new_folder_of_the_project_shows_its_latest_session(rig, project, monkeypatch):
    subprocess.run(["git", "init", "-q"], check=True)
    line = cli("status", "--line")
    (project / "deeper").mkdir()
    monkeypatch.chdir(project / "deeper")
    assert "paused" in line
    assert cli("status", "--line") == line
    assert run("status", "--line") == (line, set())


def test_a_daemon_that_is_not_recording_outranks_a_broken_store(home, project):
    home.database.write_text("This is no database. " * 100)
    assert "Cannot open the store" in cli("status", "--line", status=1)
    (home.data / NOT_RECORDING).touch()
    assert "NOT RECORDING" in cli("status", "--line")


def test_status_gives_the_daemons_problems_when_the_store_cannot_be_read(home, project, monkeypatch):
    home.database.write_text("This is no database. " * 100)
    problem = {"session_id": None, "created_at": 0, "text": "Messages are not being recorded."}
    monkeypatch.setattr("longthread.daemon.control.describe", lambda _: {"problems": [problem]})
    said = cli("status", status=1)
    assert "Messages are not being recorded." in said
    assert "Cannot open the store" in said


@pytest.mark.parametrize("named", ["~/elsewhere", ""])
def test_the_line_looks_where_the_other_commands_do(named, tmp_path, monkeypatch):
    for variable in "HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME":
        monkeypatch.setenv(variable, str(tmp_path / variable))
    monkeypatch.setenv("LONGTHREAD_HOME", named)
    home = Home.find()
    assert user_folders() == (home.config_file.parent, home.data)
