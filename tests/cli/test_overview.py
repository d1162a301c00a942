"""What a newcomer sees first: `longthread`, and `longthread --help`."""

from support.daemon import cli
from support.rig import Rig

from longthread.core.turns import User


def test_help_opens_with_the_daily_commands_and_lists_each_once():
    text = cli("--help")
    names = [line.split()[0] for line in text[text.index("Every day:") :].splitlines() if line.startswith("  ")]
    assert names[:2] == ["run", "status"] and len(names) == len(set(names)) > 40


def test_a_bare_command_gives_the_state_and_the_next_step(home, project, tmp_path):
    assert str(project) in (said := cli()) and "Next: `longthread run " in said
    with Rig(tmp_path).move_to(home, project) as rig:
        rig.client().send(User("Port the parser."))
    (code := project / "net.py").write_text("MAX_RETRIES = 3\n")
    cli("memory", "add", "We try 3 times (`MAX_RETRIES`).", "--file", "net.py")
    code.write_text("MAX_RETRIES = 5\n")
    assert "Port the parser." in (said := cli()) and "--state doubtful" in said
