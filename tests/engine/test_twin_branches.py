"""A change of dialect leaves a branch that begins like another. A history must stay on the one that it has had."""

from dataclasses import replace

import pytest

from longthread.evaluation.simulator import Call, Reply, Result, User
from longthread.store.controls import add_control, list_controls, remove_controls

PIN = "The port is 8443."


def reads(*names, text=""):
    calls = tuple(Call("read", {"path": name}, f"call_{name}") for name in names)
    return [Reply(text, calls), *(Result(call.id, f"Text of {call.id}.") for call in calls)]


def exchange(name):
    return [User(f"Do {name}."), Reply(f"Did {name}.", reasoning=f"Thinking about {name}.")]


def pin(rig, text=PIN):
    (session,) = rig.sessions()
    add_control(rig.database, session.id, "pin", session.tip, text=text)


def assert_goes_on(rig, client):
    """The journal gains the new exchange and nothing else."""
    before = len(rig.exported())
    rig.play(client, [User("Go on."), Reply("Gone on.")])
    assert len(rig.exported()) == before + 2
    assert not rig.provider.refusals


@pytest.fixture
def pruned(rig):
    """A client with pruned results and a pin. A twin branch holds its first result just as the client now sends it."""
    client = rig.play(rig.client(), [User("Start."), *reads("a"), *reads("b", "c"), Reply("Started.")])
    client.turns[:] = [replace(turn, text="[cleared]") if isinstance(turn, Result) else turn for turn in client.turns]
    twin = rig.client("responses", turns=client.turns[:])
    rig.play(client, exchange("one"))
    pin(rig)
    rig.play(client, exchange("two") + exchange("three"))
    rig.play(twin, exchange("something else"))
    rig.restart()
    return client


def test_a_message_that_fits_the_twin_better_does_not_lead_a_history_astray(rig, pruned):
    assert_goes_on(rig, pruned)
    assert PIN in rig.last.text


def test_a_rewind_stays_where_its_reasoning_was_signed(rig, pruned):
    assert_goes_on(rig, pruned.fork(-2))
    assert PIN in rig.last.text


def test_a_rewind_to_what_twins_share_leaves_no_bookmark_for_the_other(rig):
    start = [User("Start."), *reads("a", text="Reading."), Reply("Started."), User("More."), Reply("Done.")]
    client = rig.play(rig.client("responses"), start)
    shared = len(client.turns)
    client = rig.play(rig.client("chat", turns=client.turns), [User("In Chat."), Reply("Yes.")])
    client = rig.client("responses", turns=client.turns)
    rig.restart()
    rig.play(client, [User("In Responses again."), Reply("Yes again.")])
    rig.restart()
    rig.play(client.fork(shared), exchange("something else"))
    assert_goes_on(rig, client)


def test_a_pin_follows_an_older_branch_that_goes_on_in_another_dialect(rig):
    client = rig.play(rig.client(), [User("Start."), *reads("a", "b"), Reply("Started."), User("One."), Reply("Yes.")])
    pin(rig)
    rig.play(client.fork(-2), exchange("something else"))
    pin(rig, "Of the other branch.")
    rig.play(rig.client("responses", turns=client.turns), exchange("two"))
    assert PIN in rig.last.text
    assert "Of the other branch." not in rig.last.text


def test_a_pin_that_was_removed_does_not_come_back_from_an_older_twin(rig):
    client = rig.play(rig.client(), [User("Start."), *reads("a", "b"), Reply("Started.")])
    pin(rig)
    client = rig.play(rig.client("responses", turns=client.turns), [User("One."), Reply("Yes.")])
    (session,) = rig.sessions()
    remove_controls(rig.database, session.id, [list_controls(rig.database, session.id)[-1].number])
    rig.play(client.fork(-2), exchange("something else"))
    rig.play(rig.client("gemini", turns=client.turns), exchange("two"))
    assert PIN not in rig.last.text
