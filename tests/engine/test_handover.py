"""`run --from`: another agent starts from a session's folded view."""

from dataclasses import replace

import pytest
from support.rig import DIALECT_NAMES

from longthread.core.agents.headers import Caller
from longthread.core.journal.handover import Handover, split_handover
from longthread.engine.exchange import Exchange
from longthread.evaluation.simulator import Call, Client, Reply, Result, System, User, conversation
from longthread.store.controls import add_control
from longthread.store.problems import list_problems
from longthread.store.purge import descendants

TASK, NOTICE = "Rewrite the calendar parser.", "ran in another agent"
UNFINISHED = [User("Now the zones."), Reply(calls=(Call("Bash", {"command": "make"}, "z"),), reasoning="Hm.")]


def started_with(rig, ticket, dialect, hint, role="main"):
    def transport(body):
        rig.now += 1
        incoming = replace(rig.incoming(dialect, body, Caller(hint, role=role)), handover=ticket)
        return Exchange.prepare(rig.engine, incoming, lambda: rig.now).run(rig.provider.transport(dialect))

    return Client(dialect, transport)


def ticket_for(rig, *turns, dialect="anthropic"):
    rig.play(started_with(rig, None, dialect, "old"), [User(TASK), Reply("On it.", reasoning="Hm."), *turns])
    source = rig.sessions()[0]
    return Handover(source.id, source.tip, "0123456789")


@pytest.mark.parametrize("before", DIALECT_NAMES[:1] + DIALECT_NAMES[2:3])
def test_it_goes_on_in_any_dialect_across_restarts_and_folds(rig, before, dialect):
    ticket = ticket_for(rig, *UNFINISHED, Result("z", "zones.py: 3 errors"), Reply("Looking."), dialect=before)
    client = rig.play(started_with(rig, ticket, dialect, "new"), [User("Go on."), Reply("Yes.", reasoning="So.")])
    assert [text for text in (TASK, "3 errors", NOTICE, "Go on.") if text not in rig.last.text] == []
    view = rig.last.request.digests
    rig.restart()
    resumed = replace(client, target=started_with(rig, None, dialect, "new").target)
    rig.play(resumed, [User("More."), Reply("Yes.")])
    assert rig.last.request.digests[: len(view)] == view
    rig.play(resumed, conversation(1, 24))
    heir, source = rig.sessions()
    assert rig.causes()[0] == "handed over" and len(rig.causes()) > 1 and TASK in rig.last.text
    assert "3 errors" in rig.expand(rig.ref_of("3 errors", source), heir)
    assert descendants(rig.database, source) == [heir]
    assert not rig.provider.refusals and not list_problems(rig.database, 0)


def test_a_folded_session_that_stopped_at_a_call_leaves_its_agents_instructions_behind(rig):
    ticket = ticket_for(
        rig, User("Next."), System("Your sandbox is off."), Reply("Ok."), *conversation(1, 24), *UNFINISHED
    )
    assert "sandbox is off" in rig.last.text and rig.causes()
    rig.play(started_with(rig, ticket, "responses", "new"), [User("Go on."), Reply("Yes.")])
    assert TASK in rig.last.text and "Now the zones." in rig.last.text
    assert "sandbox is off" not in rig.last.text
    assert not rig.provider.refusals


def test_private_parts_stay_behind_also_in_folds_and_pins(rig):
    early = [User("The client is <private>Zebra</private>."), Reply("Ok.")]
    ticket = ticket_for(rig, *early, *conversation(1, 24), User("Bill <private>Zebra"), Reply("Billed."))
    add_control(rig.database, ticket.source, "pin", ticket.ref, text="Greet <private>Zebra</private> warmly.")
    assert rig.causes() and rig.last.text.count("Zebra") == 2
    rig.play(started_with(rig, ticket, "responses", "new"), [User("Go on."), Reply("Yes.")])
    assert "The client is [private]." in rig.last.text and "Greet [private] warmly." in rig.last.text
    heir, source = rig.sessions()
    assert "Zebra" not in rig.last.text + str(rig.exported(heir))
    assert str(rig.exported(source)).count("Zebra") == 2


def test_only_the_first_main_session_takes_the_ticket(rig):
    ticket, told = ticket_for(rig), []
    for hint, role in ("helper", "subagent"), ("new", "main"), ("after clear", "main"):
        rig.play(started_with(rig, ticket, "chat", hint, role), [User("Go on."), Reply("Yes.")])
        told.append(NOTICE in rig.last.text)
    assert told == [False, True, False]


def test_a_ticket_survives_the_url():
    ticket = Handover("ab12", 7, "cd34")
    assert split_handover(f"place{ticket}~unrecorded") == ("place~unrecorded", ticket)
    assert split_handover("place~from-x") == ("place~from-x", None)
