"""`longthread run` as a process, with a real daemon and a stand-in for the agent."""

import json
import signal
import stat
import subprocess
import sys
from pathlib import Path

import pytest
from slow.agents.harness import LONGTHREAD, Sandbox

from longthread.evaluation.simulator import Client, Provider, Server, User

REPORT = "print(json.dumps({'arguments': sys.argv[1:], 'environment': dict(os.environ)}))"


@pytest.fixture
def sandbox(tmp_path):
    (tmp_path / "bin").mkdir()
    with Sandbox(tmp_path, [tmp_path / "bin"]) as sandbox:
        yield sandbox


def install(sandbox, name, code):
    program = Path(sandbox.environment["PATH"], name)
    program.write_text(f"#!{sys.executable}\nimport json, os, signal, sys\n{code}\n")
    program.chmod(0o700)


def report(sandbox, agent, *arguments):
    install(sandbox, agent, REPORT)
    return json.loads(sandbox.longthread("run", agent, *arguments))


def test_a_missing_agent_gets_its_install_command(sandbox):
    done = sandbox.execute(LONGTHREAD, "run", "codex")
    assert done.returncode == 1
    assert "npm install -g @openai/codex" in done.stderr


def test_an_unknown_agent_gets_the_list(sandbox):
    done = sandbox.execute(LONGTHREAD, "run", "vim")
    assert done.returncode == 2
    assert "opencode" in done.stderr


@pytest.mark.parametrize("command", ["claude --continue", "codex exec resume", "gemini --resume=2"])
def test_a_hand_over_into_a_resumed_conversation_is_refused(sandbox, command):
    done = sandbox.execute(LONGTHREAD, "run", "--from", "last", *command.split())
    assert (done.returncode, f"`{command.split()[-1]}` reopens an old one" in done.stderr) == (1, True)


def test_arguments_pass_untouched(sandbox):
    arguments = ["--help", "-p", "two words; $HOME *", "", "--", "--version", "naïve"]
    assert report(sandbox, "opencode", *arguments)["arguments"] == arguments


def test_input_output_and_exit_code_pass(sandbox):
    install(sandbox, "pi", "print(input().upper()); print('oops', file=sys.stderr); sys.exit(42)")
    done = sandbox.execute(LONGTHREAD, "run", "pi", stdin="hello\n")
    assert (done.returncode, done.stdout, done.stderr) == (42, "HELLO\n", "oops\n")


def test_the_agent_takes_over_the_process_and_its_signals(sandbox):
    install(sandbox, "pi", "print(os.getpid(), flush=True); signal.pause()")
    command = [LONGTHREAD, "run", "pi"]
    with subprocess.Popen(command, cwd=sandbox.project, env=sandbox.environment, stdout=subprocess.PIPE) as process:
        pid = process.stdout.readline()
        process.terminate()
    assert (int(pid), process.returncode) == (process.pid, -signal.SIGTERM)


def test_the_users_base_url_is_reached_through_the_daemon(sandbox):
    with Server(Provider(lambda request: "From the gateway.")) as server:
        sandbox.environment["ANTHROPIC_BASE_URL"] = f"{server.url}/team/"
        url = report(sandbox, "claude")["environment"]["ANTHROPIC_BASE_URL"]
        assert Client("anthropic", url).send(User("Hello")).text == "From the gateway."
    assert [record.path for record in server.provider.records] == ["/team/v1/messages"]
    assert len(sandbox.sessions()) == 1


def test_the_file_that_holds_the_token_is_private(sandbox):
    settings = Path(report(sandbox, "claude")["arguments"][1])
    assert settings.is_relative_to(sandbox.longthread_home)
    assert stat.S_IMODE(settings.stat().st_mode) == 0o600
    launch = sandbox.longthread_home / "launch"
    assert not [path for path in (launch, *launch.rglob("*")) if path.stat().st_mode & 0o077]


def test_an_agent_started_by_an_agent_does_not_make_the_proxy_its_own_upstream(sandbox):
    url = report(sandbox, "claude")["environment"]["ANTHROPIC_BASE_URL"]
    sandbox.environment["ANTHROPIC_BASE_URL"] = url
    assert report(sandbox, "claude")["environment"]["ANTHROPIC_BASE_URL"] == url


def test_the_url_command_names_built_in_providers_and_revives_the_daemon(sandbox):
    command = json.loads(report(sandbox, "pi")["environment"]["LONGTHREAD_URL_COMMAND"])
    (sandbox.project / "click.py").write_text("raise SystemExit('a file of the project was imported')")
    expected = sandbox.longthread("url", "openai").strip() + "/v1\n"
    assert sandbox.execute(*command, "https://api.openai.com/v1").stdout == expected

    sandbox.longthread("stop")
    with Server(Provider()) as server:
        url = sandbox.execute(*command, server.url).stdout.strip()
        assert Client("chat", url).send(User("Hello")).text == "OK."


def test_calls_to_the_daemon_skip_a_corporate_proxy(sandbox):
    with Server(Provider()) as corporate:
        sandbox.environment |= {"HTTP_PROXY": corporate.url, "NO_PROXY": "intranet"}
        environment = report(sandbox, "pi")["environment"]
    assert environment["NO_PROXY"] == environment["no_proxy"] == "intranet,127.0.0.1"


def test_an_unrecorded_agent_keeps_its_own_compaction(sandbox):
    recorded = report(sandbox, "claude")["environment"]
    sandbox.longthread("record", "off")
    sandbox.environment["ANTHROPIC_BASE_URL"] = recorded["ANTHROPIC_BASE_URL"]
    unrecorded = report(sandbox, "claude")["environment"]
    assert unrecorded["ANTHROPIC_BASE_URL"] == recorded["ANTHROPIC_BASE_URL"] + "~unrecorded"
    assert [name for name in recorded.keys() - unrecorded.keys() if "COMPACT" in name]
