import time

import pytest
from click.testing import CliRunner
from support.daemon import cli
from support.rig import Rig

from longthread.cli import main
from longthread.cli.checks.checkup import Checked
from longthread.cli.checks.findings import Finding
from longthread.cli.checks.report import anonymise, write_report
from longthread.evaluation.simulator import User
from longthread.store import runs
from longthread.store.problems import Problem, save_problem

PRIVATE = "quokka"


def test_a_report_can_be_pasted_and_its_errors_come_first(home):
    warnings = [Checked("modes", Finding("warning", f"{number} " + "long " * 400, "Do it.")) for number in range(200)]
    report = write_report(home, [*warnings, Checked("store", Finding("error", "The last one found.", "Restore."))])
    assert 55_000 < len(report) < 60_000
    assert report.index("The last one found.") < report.index("warning")
    assert report.endswith("more lines were left out]\n```")


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("user", "raw.githubusercontent.com", "raw.githubusercontent.com"),
        ("al", "/home/al/.local/alembic is valid", "~/.local/alembic is valid"),
        ("al", "/home/alice/x and /mnt/home/al/x", "/home/alice/x and /mnt/home/<USER>/x"),
        ("al", "In /home/al. Al's al_data, /tmp/of-al", "In ~. <USER>'s <USER>_data, /tmp/of-<USER>"),
        ("a.b", "aXb a.b", "aXb <USER>"),
        ("zoë", "zoë zoëtrope", "<USER> zoëtrope"),
    ],
)
def test_a_name_is_redacted_only_as_a_whole(name, text, expected):
    assert anonymise(text, name, f"/home/{name}") == expected


def test_a_home_at_the_root_is_left_alone():
    assert anonymise("/usr/bin / x", "", "/") == "/usr/bin / x"


def test_a_secret_in_a_finding_is_still_taken_out(home):
    finding = Finding("error", f"At /{home.token()}/ with sk-ant-A1b2C3d4E5f6G7h8I9j0K1l2\n```")
    assert "At /[redacted]/ with [redacted]?```" in write_report(home, [Checked("agents", finding)])


def test_no_conversation_text_and_no_secret_get_in(home, user, project):
    home.config_file.write_text('[background]\nmodel = "openai:m"')
    cli("install", "claude")
    cli("memory", "add", f"Always say {PRIVATE}.")
    with Rig(home.data) as rig:
        rig.client().send(User(f"The word is {PRIVATE}."))
        save_problem(rig.database, Problem(None, time.time(), f"It failed on {PRIVATE}."))
        run = runs.start_run(rig.database, "historian", "summarise", None, None, 60)
        runs.end_run(rig.database, run, "malformed", f"It said {PRIVATE}.", PRIVATE)
    frame = '  File "/x/longthread/{}.py", line 7, in {}\n'
    places = ("engine/engine", "prepare"), ("engine/engine", PRIVATE), (PRIVATE, "prepare")
    home.log.write_text(f"ERROR {PRIVATE} {home.token()}\n" + "".join(frame.format(*place) for place in places))

    assert PRIVATE in cli("doctor")
    report = cli("doctor", "--issue")
    assert all(text in report for text in ("malformed", "1 problem", "~/.claude", "engine/engine.py:7 in prepare"))
    assert not [text for text in (PRIVATE, home.token(), str(user), str(project)) if text in report]

    home.config_file.write_text(f'[background]\nmodel = "{PRIVATE}"')
    report = CliRunner().invoke(main, ["doctor", "--issue"]).stdout
    assert "error (config)" in report and PRIVATE not in report
