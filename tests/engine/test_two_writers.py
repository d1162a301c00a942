"""Two engines on one store, as two daemons are."""

from concurrent.futures import ThreadPoolExecutor
from copy import copy
from dataclasses import replace

import pytest
from support.random_agent import RandomAgent
from support.rig import DIALECT_NAMES

from longthread.core.agents.headers import Caller, Purpose
from longthread.engine import session as live
from longthread.engine.engine import Engine
from longthread.evaluation.simulator import Reply, User, conversation
from longthread.store import sessions
from longthread.store.problems import list_problems


@pytest.fixture
def other(rig):
    twin = copy(rig)
    twin.restart()
    return twin


def no_trouble(*rigs):
    problems = [problem for rig in rigs for problem in rig.engine.problems.unsaved]
    return not (problems or list_problems(rigs[0].database, since=0) or rigs[0].provider.refusals)


def test_taking_turns_gives_the_views_of_one_engine_and_reads_the_session_once(rig, other, dialect):
    engines = [rig.engine, other.engine]
    for number, _ in enumerate(rig.client(dialect, "shared").play(conversation(1, 60), rig.playback)):
        rig.engine = engines[number % 2]
    shared = [record.body for record in rig.provider.records]
    assert len(rig.causes()) > 2
    assert [engine.held.usage()["loads"] for engine in engines] == [1, 1]

    rig.provider.records.clear()
    rig.play(rig.client(dialect, "alone"), conversation(1, 60))
    # Lengths, since a folded view names its session.
    assert [len(body) for body in shared] == [len(record.body) for record in rig.provider.records]
    assert no_trouble(rig, other)


def test_a_reply_is_kept_when_the_other_wrote_while_it_was_on_its_way(rig, other):
    client = rig.play(rig.client(), conversation(1, 5))
    branch = client.fork()
    branch.target = other.client().target

    def slow(request):
        rig.provider.script = lambda request: Reply("The quick reply.")
        branch.send(User("A second question."))
        return Reply("The slow reply.")

    rig.provider.script = slow
    client.send(User("A first question."))
    assert rig.ref_of("The slow reply.") > rig.ref_of("The quick reply.")
    assert rig.status().requests == 7
    assert no_trouble(rig, other)


def test_a_request_starts_over_when_the_other_takes_its_refs_first(rig, other, monkeypatch):
    client = rig.play(rig.client(), conversation(1, 5))
    branch = client.fork()
    branch.target = other.client().target
    save = live.LiveSession.save

    def overtaken(session):
        monkeypatch.undo()
        branch.send(User("The winner."))
        save(session)

    monkeypatch.setattr(live.LiveSession, "save", overtaken)
    client.send(User("The loser."))
    assert rig.ref_of("The loser.") > rig.ref_of("The winner.")
    assert no_trouble(rig, other)


def test_branches_sent_at_the_same_time_lose_nothing(rig, other):
    trunk = rig.play(rig.client(), conversation(1, 5))

    def talk(number):
        branch = trunk.fork()
        branch.target = (rig, other)[number % 2].client().target
        for step in range(12):
            branch.send(User(f"Branch {number}, step {step}: {'words ' * 900}"))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(talk, range(4)))
    journal = str(rig.exported())
    assert all(journal.count(f"Branch {number}, step {step}:") == 1 for number in range(4) for step in range(11))
    assert not rig.provider.refusals


def test_both_opening_one_conversation_make_one_session(rig, other, monkeypatch):
    create = sessions.create_session

    def overtaken(*arguments):
        monkeypatch.undo()
        other.client(hint="main").send(User("Hello."))
        return create(*arguments)

    monkeypatch.setattr(sessions, "create_session", overtaken)
    rig.client(hint="main").send(User("Hello."))
    assert len(rig.sessions()) == 1
    assert no_trouble(rig, other)


class Balanced(RandomAgent):
    """Each request goes to one of two engines. One can stay idle for long, so what it holds gets stale."""

    def __init__(self, rig, dialect, seed):
        super().__init__(rig, dialect, seed)
        self.idle_engine = Engine(rig.database, rig.config, rig.home)
        post = rig.post

        def balanced(*request):
            if self.random.random() < 0.25:
                self.restart(None)
            return post(*request)

        rig.post = balanced

    def restart(self, _):
        self.rig.engine, self.idle_engine = self.idle_engine, self.rig.engine

    def branch(self, chat, hint):
        self.restart(chat)
        super().branch(chat, hint)

    def pin(self, chat):
        """And use it, since a pin that has not been shown follows the user to any branch."""
        super().pin(chat)
        self.advance(chat)

    def check(self, chat):
        super().check(chat)
        assert not self.idle_engine.problems.unsaved
        assert len(self.rig.sessions()) == len({chat.hint for chat in self.chats})


@pytest.mark.parametrize(("seed", "dialect"), list(enumerate(DIALECT_NAMES)))
def test_a_random_agent_over_two_engines(make_rig, dialect, seed):
    Balanced(make_rig(window=(12_000, 24_000)[seed % 2]), dialect, seed).run(steps=90)


@pytest.mark.parametrize("hint", ["main", "fork"])
@pytest.mark.parametrize("compacts", [False, True])
def test_a_daemon_that_has_missed_most_of_a_session_takes_its_fork_or_its_summary(rig, other, hint, compacts):
    turns = conversation(1, 40)
    client = other.play(other.client(hint="main"), turns[:2])
    rig.play(client := rig.renamed(client, "main"), turns[2:])
    if compacts:
        asking = replace(client.fork(), target=rig.transport("anthropic", Caller("main", purpose=Purpose.COMPACTION)))
        client.turns = [User(asking.send(User("Summarise.")).text)]
    other.play(other.renamed(client, hint), [User("Go on."), Reply("Yes.")])
    assert len(rig.sessions()) == len({"main", hint})
    assert "longthread-history" in rig.last.text
    assert no_trouble(rig, other)
