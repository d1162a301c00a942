"""ctx_memory and ctx_note, from a journalled session."""

import json

import pytest
from support.rig import Rig

from longthread.engine.tools.binding import Invocation
from longthread.engine.tools.table import call_tool
from longthread.errors import UserError
from longthread.evaluation.simulator import Call, Reply, Result, User
from longthread.knowledge.memory.notes import open_notes
from longthread.store.notes import record_check
from longthread.store.sessions import list_sessions


@pytest.fixture
def rig(tmp_path, database, checkout):
    with Rig(tmp_path) as rig:
        rig.database.close()
        rig.database, rig.checkout = database, checkout
        rig.restart()
        yield rig


@pytest.fixture
def client(rig):
    client = rig.client(hint="main")
    client.send(User("Hello."))
    return client


@pytest.fixture
def tool(client, database, checkout):
    return lambda name, **arguments: call_tool(database, checkout.project_id, Invocation(name, arguments, "main")).text


def test_the_source_turn_settles_what_a_name_means(repo, rig, client, tool, memory, database, checkout):
    repo.commit({"a.py": "def load_all(): ...\n", "b.py": "def load_all(): ...\n"})
    for name in ("a.py", "b.py"):
        rig.playback.reply = Reply(calls=(Call("Read", {"file_path": str(repo.path / name)}),))
        (call,) = client.send(User(f"Look at {name}.")).calls
        rig.playback.reply = Reply("Seen.")
        client.send(Result(call.id, "     1\tdef load_all(): ...\n"))
    assert tool("ctx_memory", text="`load_all` is slow.") == "Added memory 1, on b.py::load_all."
    assert tool("ctx_memory", text="Releases are cut on Tuesdays.") == "Added memory 2."
    (session,) = list_sessions(database, checkout.project_id)
    assert memory.all()[0]["sources"] == [{"session": session.id, "ref": f"m{session.tip:05d}"}]


def test_the_agent_sees_doubt_and_settles_it(repo, tool):
    tool("ctx_memory", text="`retry_delay` doubles.", category="architecture")
    repo.replace("src/net.py", "2**attempt", "5")
    assert tool("ctx_memory", action="list").endswith("has changed: was `return 2**attempt`, now `return 5`)")
    assert "Changed since: src/net.py::retry_delay" in tool("ctx_memory", action="show", id=1)
    assert "State: anchored\n" in tool("ctx_memory", action="edit", id=1, text="`retry_delay` is 5.")
    assert "State: anchored, pinned" in tool("ctx_memory", action="pin", id=1)


def test_the_agent_confirms_in_one_call_what_it_was_shown_at_the_start(repo, rig, memory, database, checkout):
    memory("add", "--stdin", stdin="`retry_delay` doubles.\n`parse_header` splits.\nShip on Fridays.")
    repo.replace("src/net.py", "2**attempt", "1 << attempt")
    repo.replace("src/net.py", "':'", "'='")
    rig.client(hint="new").send(User("Hello."))
    assert "was `return 2**attempt`, now `return 1 << attempt`" in rig.last.text
    assert "Ship on Fridays. (not checked)" in rig.last.text
    repo.replace("src/net.py", "'='", "';'")

    def confirm(number):
        return call_tool(
            database, checkout.project_id, Invocation("ctx_memory", {"action": "confirm", "id": number}, "new")
        )

    assert "State: anchored" in confirm(1).text
    with pytest.raises(UserError, match="changed again since it was shown"):
        confirm(2)


def test_the_agent_cannot_bring_back_what_was_deleted(tool):
    tool("ctx_memory", text="Use tabs.")
    tool("ctx_memory", action="delete", id=1)
    assert tool("ctx_memory", text="Use tabs.").startswith("Not added")
    with pytest.raises(UserError, match="Only the user"):
        tool("ctx_memory", action="restore", id=1)


def test_a_long_list_comes_in_pages(tool, memory):
    memory("add", "--stdin", stdin="\n".join(f"Fact {n}." for n in range(31)))
    assert tool("ctx_memory", action="list").endswith("more in page 2]")
    assert tool("ctx_memory", action="list", page=2) == "1 (unmapped, not checked): Fact 0."


def test_a_note_is_due_unless_it_waits_for_a_condition(tool, memory, database, checkout):
    for _ in range(2):
        assert tool("ctx_note", text="Drop the shim.", condition="v2 is out") == "Saved note 1."
    memory("add", "Fix the docs.", group="note")
    assert tool("ctx_note") == "1: Drop the shim. (waits until: v2 is out)\n2: Fix the docs."
    assert [note.due for note in open_notes(database, checkout)] == [False, True]
    with database.write() as connection:
        record_check(connection, 1, met=True, evidence="The tag exists.")
    tool("ctx_note", close=2)
    assert [(each["id"], each["due"]) for each in json.loads(memory("list", "--json", group="note"))] == [(1, True)]
    assert "no open note 2" in memory("close", 2, group="note", status=1)
