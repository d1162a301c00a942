import json
import subprocess

import pytest
from click.testing import CliRunner
from support.daemon import cli, exported

from longthread.cli import main
from longthread.evaluation.simulator import Client, Reply, User
from longthread.store import imports
from longthread.store.connect import open_store
from longthread.store.jobs import list_jobs

AGENTS = ["claude", "codex", "gemini", "omp", "opencode", "pi"]


def run(*arguments):
    return json.loads(cli("import", "--json", *arguments))


def changes(*arguments):
    return [(each["status"], each["added"]) for each in run(*arguments)]


def sessions(*arguments):
    return json.loads(cli("sessions", "--json", *arguments))


def everything():
    return [(session, cli("export", session["id"])) for session in sessions("--all")]


def client(daemon, hint, *texts):
    turns = [(User, Reply)[index % 2](text) for index, text in enumerate(texts)]
    return Client("anthropic", daemon.url, headers={"x-longthread-session": hint}, turns=turns)


def test_it_finds_every_agent_and_a_second_run_changes_nothing(install, home):
    paths = [install(agent) for agent in [*AGENTS, "opencode-2"]]
    planned = run("--dry-run")
    assert sessions() == []
    done = run()
    assert [each | {"session": None} for each in done] == planned
    subagents = ["claude", "codex", "opencode", "opencode"]
    assert sorted(each["agent"] for each in sessions()) == sorted([*AGENTS, "opencode", *subagents])
    with open_store(home) as database:
        assert {job.subject for job in list_jobs(database) if job.kind == "session"} == {e["session"] for e in done}

    before = everything()
    assert cli("import") == "Nothing to import.\n11 sessions up to date.\n"
    for path in paths:
        path.touch()  # so that they are read again
    assert set(changes()) == {("unchanged", 0)}
    assert everything() == before


def test_messages_keep_their_times(pi_session):
    pi_session("s", "Hello", "Hi")
    assert cli("import") == "Imported 2 messages of 1 session.\n"
    (session,) = sessions()
    assert (session["title"], session["created_at"], session["updated_at"]) == ("Hello", 1, 2)
    assert [json.loads(line)["time"] for line in cli("export", session["id"]).splitlines()] == [1, 2]


@pytest.mark.sqlite  # it takes a second home for a second store
@pytest.mark.parametrize("agent", ["claude", "codex", "omp", "pi"])
def test_a_transcript_that_grows_line_by_line_ends_as_the_same_branch(install, agent, monkeypatch, tmp_path):
    def branch():
        (session,) = sessions()
        lines = [json.loads(line) for line in cli("export", session["id"]).splitlines()]
        by_ref, steps = {line["ref"]: line for line in lines}, [lines[-1]]
        while steps[-1]["parent"]:
            steps.append(by_ref[steps[-1]["parent"]])
        return [step["message"] for step in steps], len(lines)

    path = install(agent)
    run(path)
    whole, count = branch()
    monkeypatch.setenv("LONGTHREAD_HOME", str(tmp_path / "second"))
    lines = path.read_text().splitlines(keepends=True)
    for end in range(10, len(lines) + 1):
        path.write_text("".join(lines[:end]))
        run(path)
    grown, grown_count = branch()
    assert grown == whole
    # Only a message that was caught half written is left as a twig. Claude Code writes one a block at a time.
    assert grown_count <= count + (8 if agent == "claude" else 0)


def test_only_new_messages_are_added(pi_session):
    pi_session("s", "a", "b")
    run()
    pi_session("s", "a", "b", "c", "d")
    assert changes() == [("grown", 2)]
    assert [message["content"][0]["text"] for message in exported()] == ["a", "b", "c", "d"]


def test_an_import_that_was_cut_off_goes_on(pi_session, monkeypatch):
    pi_session("s", *map(str, range(1_200)))
    append, calls = imports._append_batch, iter(range(9))

    def fail_second(*arguments):
        if next(calls) == 1:
            raise KeyboardInterrupt
        append(*arguments)

    monkeypatch.setattr(imports, "_append_batch", fail_second)
    cli("import", status=1)
    assert changes() == [("grown", 1_000)]
    assert len(exported()) == 1_200


def test_each_session_goes_to_the_project_in_which_it_ran(install, project, tmp_path):
    subprocess.run(["git", "init", "--quiet"], check=True)
    (other := tmp_path / "other").mkdir()
    install("pi", project / "a folder that is gone")
    install("claude", other)
    install("codex", tmp_path / "gone")
    assert "4 sessions of other projects" in cli("import")
    assert [each["agent"] for each in sessions("--all")] == ["pi"]
    run("--all", "--agent", "claude")
    assert [each["agent"] for each in sessions()] == ["pi"]
    assert {each["directory"] for each in sessions("--all")} == {str(project), str(other)}
    run("--all")
    assert str(tmp_path / "gone") in {each["directory"] for each in sessions("--all")}


@pytest.mark.parametrize(
    ("agent", "variable", "folder"),
    [
        ("claude", "CLAUDE_CONFIG_DIR", ".claude"),
        ("codex", "CODEX_HOME", ".codex"),
        ("pi", "PI_CODING_AGENT_DIR", ".pi/agent"),
        ("pi", "PI_CODING_AGENT_SESSION_DIR", ".pi/agent/sessions"),
        ("omp", "PI_CODING_AGENT_DIR", ".omp/agent"),
        ("opencode", "XDG_DATA_HOME", ".local/share"),
        ("opencode", "OPENCODE_DB", ".local/share/opencode/opencode.db"),
    ],
)
def test_an_agents_own_variable_moves_its_folder(install, user_home, tmp_path, monkeypatch, agent, variable, folder):
    install(agent)
    moved = (user_home / folder).rename(tmp_path / "moved #1?.db")
    assert cli("import") == "Found no transcripts.\n"
    monkeypatch.setenv(variable, str(moved))
    assert {each["agent"] for each in run()} == {agent}


def test_damage_is_reported_and_the_rest_is_imported(pi_session, user_home):
    path = pi_session("s", "a", "b")
    path.write_text(path.read_text() + '{"type": "mess\n')
    (database := user_home / ".local/share/opencode/opencode.db").parent.mkdir(parents=True)
    database.write_bytes(b"SQLite format 3\0" + b"\xff" * 200)
    result = CliRunner().invoke(main, ["import"])
    assert result.exit_code == 1
    assert f"{path}: skipped line 4" in result.stderr
    assert f"Cannot read {database}" in result.stderr
    assert len(exported()) == 2


def test_a_file_that_is_no_transcript_is_refused(project):
    (project / "notes.txt").write_text("hello")
    assert "not a transcript" in cli("import", "notes.txt", status=1)
    assert "Cannot read nowhere" in cli("import", "nowhere", status=1)


def test_a_session_that_went_through_the_proxy_is_not_doubled(daemon, pi_session):
    client(daemon, "s").send(User("Hello"))
    pi_session("s", "Hello", "Hi", "More", "Yes")
    assert changes() == [("proxied", 0)]
    assert len(sessions()) == 1


def test_a_resumed_session_goes_on_and_is_the_daemons_from_then(daemon, pi_session):
    pi_session("s", "a", "b")
    run()
    client(daemon, "s", "a", "b").send(User("c"))
    pi_session("s", "a", "b", "c", "d", "e", "f")
    assert changes() == [("proxied", 0)]
    daemon.stop()
    assert [message["role"] for message in exported()] == ["user", "assistant"] * 2


def test_a_daemon_that_holds_a_session_sees_what_is_added(daemon, pi_session):
    pi_session("s", "a", "b")
    (imported,) = run()
    client(daemon, "fork", "a", "b").send(User("x"))  # the daemon loads a fork's parent
    pi_session("s", "a", "b", "c", "d")
    assert changes() == [("grown", 2)]
    client(daemon, "s", "a", "b", "c", "d").send(User("e"))
    daemon.stop()
    assert len(cli("export", imported["session"]).splitlines()) == 6
