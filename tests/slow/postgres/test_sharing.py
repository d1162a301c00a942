"""What grants make common, and `longthread team`."""

import json
import stat

import pytest
from support.members import git

from longthread.agents.base_urls import global_url
from longthread.background.llm.endpoints import Bypass
from longthread.engine.tools.table import run_tool
from longthread.knowledge.code.working_tree import WorkingTree
from longthread.knowledge.history.branch import Branch
from longthread.store.projects import register_checkout, unknown_checkout

pytestmark = pytest.mark.postgres

FACT = "`retry_delay` doubles with each attempt."


def test_nothing_is_common_before_a_grant_or_after_its_withdrawal(admin, origin, ann, bob):
    ann("memory", "add", FACT)
    ann("memory", "add", "--private", "My own.")
    admin("grant", origin, "bob")
    bob("memory", "add", "Bob's.")
    assert (set(ann.memories()), set(bob.memories())) == ({FACT, "My own."}, {"Bob's."})

    admin("grant", origin, "ann")
    assert (set(ann.memories()), set(bob.memories())) == ({FACT, "My own.", "Bob's."}, {FACT, "Bob's."})
    assert FACT in bob("memory", "export")
    bob.work("Hello.")
    assert FACT in bob.last.request.text

    admin("withdraw", origin, "ann")
    ann("memory", "add", "Later.")
    assert (set(ann.memories()), set(bob.memories())) == ({"My own.", "Later."}, {FACT, "Bob's."})


def test_a_grant_does_not_show_what_was_deleted_before_it(admin, origin, ann, bob):
    ann("memory", "add", FACT)
    number = ann.memories()[FACT]["id"]
    ann("memory", "delete", number)
    admin("grant", origin, "ann", "bob")
    assert FACT not in bob("memory", "list", "--all")

    ann("memory", "restore", number)
    assert list(bob.memories()) == [FACT]


def test_anchors_are_checked_against_each_members_own_clone(granted, ann, bob):
    ann("memory", "add", FACT)
    (bob.folder / "net.py").write_text("def retry_delay(attempt):\n    return 1\n")
    assert [member.memories()[FACT]["state"] for member in (ann, bob)] == ["anchored", "doubtful"]


def test_a_member_corrects_a_teammates_memory_and_a_purge_takes_everybodys_history(team, granted, ann, bob):
    ann("memory", "add", "The port is 80.")
    (number,) = (each["id"] for each in bob.memories().values())
    bob("memory", "edit", number, "The port is 8080.")
    assert list(ann.memories()) == ["The port is 8080."]
    assert "only they can make it private" in bob("memory", "edit", number, "--private", status=1)
    bob("memory", "delete", "--purge", number)
    assert team.postgres.sql("SELECT FROM memory_changes", team.name) == []


def test_forgetting_a_project_takes_only_what_is_the_members_own(granted, ann, bob):
    for member in (ann, bob):
        member.work("Hello.")
        member("memory", "add", "--private", f"Only for {member.name}.")
    ann("memory", "add", FACT)
    assert "1 session" in ann("forget", "--project", "--yes")
    assert (ann.sessions(), set(ann.memories())) == ([], {FACT})
    assert (len(bob.sessions()), set(bob.memories())) == (1, {FACT, "Only for bob."})


def test_a_project_can_be_granted_by_its_url_before_anybody_has_worked_in_it(admin, ann, bob, tmp_path):
    admin("grant", "https://user:secret@git.example/Acme/Shop.git", "ann", "bob")
    projects = set()
    for member in (ann, bob):
        (folder := tmp_path / f"{member.name}-shop").mkdir()
        git(folder, "init")
        projects.add(register_checkout(member.database, folder).project_id)  # their own, so far
        git(folder, "remote", "add", "origin", "git@git.example:acme/shop")
        member.folder = folder
    ann("memory", "add", "We sell hats.")
    assert (len(projects), list(bob.memories())) == (2, ["We sell hats."])
    assert "secret" not in admin("list")


def test_folders_of_one_path_on_two_machines_are_not_one_project(ann, bob, tmp_path):
    (folder := tmp_path / "notes").mkdir()
    hers, his = (register_checkout(member.database, folder) for member in (ann, bob))
    assert hers.project_id != his.project_id
    assert register_checkout(ann.database, folder) == hers
    assert unknown_checkout(ann.database) == unknown_checkout(bob.database)


def test_a_user_joins_with_a_token_that_is_stored_only_as_a_hash(team, admin, ann):
    token = admin("add", "ann").strip()
    assert token not in str(team.postgres.sql("SELECT *, encode(digest, 'escape') FROM tokens", team.name))
    ann.home.team_token_file.unlink()
    assert "longthread team join" in ann("sessions", status=1)
    assert "unknown or was revoked" in ann("team", "join", stdin="ltt_wrong", status=1)
    assert "unknown or was revoked" in ann("team", "join", stdin=b"ltt_\xe9", status=1)
    for encoding in "utf-8-sig", "utf-16":
        assert "as ann" in ann("team", "join", stdin=f"{token}\r\n".encode(encoding))
    assert stat.S_IMODE(ann.home.team_token_file.stat().st_mode) == 0o600
    ann("sessions")

    (user,) = json.loads(admin("list", "--json"))["users"]
    admin("revoke", "ann", "--token", user["tokens"][1]["id"])
    assert "unknown or was revoked" in ann("sessions", status=1)
    assert ann.sessions() == []  # her first token stands


def test_a_revoked_user_who_is_taken_back_has_their_sessions_but_no_grant(admin, granted, ann):
    ann.work("Hello.")
    admin("revoke", "ann")
    assert "revoked" in admin("list")
    ann("team", "join", stdin=admin("add", "ann"))
    assert len(json.loads(ann("sessions", "--json"))) == 1
    assert json.loads(admin("list", "--json"))["users"][0]["projects"] == []


def test_mistakes_are_explained_and_change_nothing(admin, ann, origin, tmp_path):
    before = admin("list", "--json")
    assert "no user 'eve'" in admin("grant", "https://git.example/new", "ann", "eve", status=1)
    assert "no project 99" in admin("grant", "99", "ann", status=1)
    assert "neither a commit nor an origin" in admin("grant", tmp_path, "ann", status=1)
    assert "remote's URL" in admin("grant", "shop", "ann", status=1)
    assert "no grant" in admin("withdraw", origin, "ann", status=1)
    assert "no token 99" in admin("revoke", "ann", "--token", 99, status=1)
    assert "letters" in admin("add", "a b", status=1)
    assert "administrator" in ann("team", "add", "eve", status=1)
    assert admin("list", "--json") == before


def test_tools_that_run_on_the_server_open_no_folder(team, ann, monkeypatch):
    ann("memory", "add", FACT)
    session, database = ann.work("Hello."), team.database.as_member(ann.home.team_token())
    (number,) = (each["id"] for each in ann.memories().values())
    monkeypatch.setattr(WorkingTree, "__init__", lambda *_: pytest.fail("It opened a folder."))
    branch = Branch.used_last(database, session)

    def memory(**arguments):
        return run_tool(branch, "ctx_memory", arguments)

    assert not memory(text="`retry_delay` is in `net.py`.").is_error
    listed = memory(action="list").text
    assert ["not checked" in line for line in listed.splitlines() if "`retry_delay`" in line] == [True, True]
    assert (listed.count("unmapped"), "anchored" in listed) == (1, False)
    assert "cannot read" in memory(text="It is slow.", files=["net.py"]).text
    assert "cannot read" in memory(action="confirm", id=number).text
    assert "doubles" in run_tool(branch, "ctx_search", {"query": "doubles attempt"}).text


def test_base_urls_lead_to_the_shared_daemon_once(ann):
    with ann.home.config_file.open("a") as config:
        config.write('store.daemon = "https://longthread.example/"\n')
    url = ann("url", "anthropic").strip()
    assert url == f"https://longthread.example/{ann.home.team_token()}/anthropic/{ann.checkout.id}"
    assert global_url(ann.home, url) == url
    assert Bypass.of(ann.home, ann.database, ann.config)(f"{url}/v1") == "https://api.anthropic.com/v1"
