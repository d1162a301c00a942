from dataclasses import astuple

import pytest

from longthread.evaluation.replay.meter import Clock, Meter
from longthread.evaluation.simulator import DIALECTS, Client, Model, Playback, Provider, Reply, User, conversation


@pytest.mark.parametrize("dialect", DIALECTS)
def test_it_bills_and_sees_what_the_whole_simulator_does(dialect):
    clock, playback, model = Clock(), Playback(), Model(binds_reasoning=False)
    meter, provider = Meter(dialect, model, clock, lambda: playback.reply), Provider(playback, model, clock)

    def both(body):
        provider.transport(dialect)(body)
        return meter(body)

    client = Client(dialect, both, system="prompt " * 1_000)
    for step, _ in enumerate(client.play(conversation(3, 40, lines=20, images=True), playback)):
        assert astuple(meter.bills[-1]) == pytest.approx(astuple(provider.records[-1].usage))
        assert str(meter.context).split() == provider.records[-1].text.split()
        clock.now += 400 if step % 17 == 16 else 100
        if step % 12 == 11:  # as a fold does
            client.turns[0] = User(f"Summary {step}")
    assert {bool(bill.cache_read) for bill in meter.bills[1:]} == {True, False}


def test_it_reads_each_message_a_few_times_at_most(monkeypatch):
    read, parse = [], DIALECTS["anthropic"].parse
    monkeypatch.setattr(
        DIALECTS["anthropic"], "parse", lambda body, model: read.extend(body["messages"]) or parse(body, model)
    )
    client = Client("anthropic", Meter("anthropic", Model(), Clock(), lambda: Reply("Yes.")))
    for number in range(100):
        client.send(User(f"Question {number}"))
    assert len(read) < 500
