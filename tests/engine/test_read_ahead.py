"""What is read ahead for the next fold spares that fold some work, and changes nothing in it."""

from longthread.core.folding.steps import steps_of
from longthread.core.messages import Call, Entry, Message, Result
from longthread.engine.read_ahead import ReadAhead
from longthread.evaluation.simulator import conversation


def load(refs):
    """Odd refs call a tool, and the next ones answer."""
    for ref in refs:
        call, result = Call(str(ref), "bash", {"command": f"echo {ref}"}), Result(str(ref - 1), "done")
        yield Entry(ref, Message("assistant", (call,)) if ref % 2 else Message("user", (result,)))


def test_it_reads_in_batches_and_stops_before_a_reply():
    ahead, read = ReadAhead(), []
    for head in range(1, 60):
        ahead.extend(range(1, head + 1), lambda refs: read.append(len(refs)) or load(refs))
    steps = ahead.start_of(range(1, 61))
    assert len(read) == 4
    assert len(steps) > 40
    assert [*steps, *steps_of(load(range(len(steps) + 1, 61)))] == list(steps_of(load(range(1, 61))))


def test_another_branch_gets_none_of_it():
    ahead, other = ReadAhead(), [*range(1, 11), *range(101, 141)]
    ahead.extend(range(1, 41), load)
    assert ahead.start_of(other) == ahead.start_of(range(1, 11)) == []
    ahead.extend(other, load)
    assert [step.ref for step in ahead.start_of(other)] == other[:-2]


def test_views_are_those_of_a_daemon_that_reads_nothing_ahead(make_rig, dialect, monkeypatch):
    def views():
        rig = make_rig(window=30_000)
        rig.play(rig.client(dialect), conversation(1, 60))
        session = rig.sessions()[0].id.encode()
        assert len(rig.causes()) > 1
        return [record.body.replace(session, b"") for record in rig.provider.records]

    lengths, extend = [], ReadAhead.extend

    def watched(self, unfolded, load):
        extend(self, unfolded, load)
        lengths.append(len(self.start_of(unfolded)))

    monkeypatch.setattr(ReadAhead, "extend", watched)
    quick = views()
    assert max(lengths) > 10
    monkeypatch.setattr(ReadAhead, "extend", lambda *_: None)
    assert views() == quick
