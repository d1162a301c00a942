import tempfile

import pytest
from click.testing import CliRunner

from longthread.cli import main
from longthread.evaluation.demo import script
from longthread.evaluation.demo.workspace import Workspace
from longthread.evaluation.simulator import Call


@pytest.fixture
def demo(tmp_path, monkeypatch):
    monkeypatch.setenv("LONGTHREAD_HOME", str(tmp_path / "home"))
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    yield lambda: CliRunner().invoke(main, ["demo"])
    assert list(tmp_path.iterdir()) == [], "the demo left something behind"


def test_every_claim_holds(demo):
    result = demo()
    assert result.exit_code == 0, result.output
    assert "The model is simulated" in result.output
    assert sum(line.startswith("ok ") for line in result.output.splitlines()) == 7


def test_a_session_that_proves_nothing_fails(demo, monkeypatch):
    monkeypatch.setattr(script, "TASKS", script.TASKS[:2])
    result = demo()
    assert result.exit_code == 1
    for claim in ("The agent fixed", "Its history grew", "An early line", "It cost less"):
        assert f"FAILED {claim}" in result.output


def test_the_tools_act_on_real_files(tmp_path):
    workspace = Workspace(tmp_path / "project")
    check = Call("bash", {"command": "python check.py region_01"})
    edit = Call("edit", {"path": "region_01.py", "oldText": "// 100", "newText": "/ 100"})

    assert [workspace.run(call).is_error for call in (check, edit, check, edit)] == [True, False, False, True]
    assert "RATES[product] / 100" in (workspace.root / "region_01.py").read_text()
