"""An agent resends another model's reasoning as text, and in Chat that shares one string with the reply."""

import pytest

from longthread.evaluation.simulator import Reply, User


@pytest.mark.parametrize("words", ["Done.", "x" * 79, "x" * 80, "A long answer. " * 20])
def test_reasoning_run_together_with_a_reply_keeps_the_branch(rig, words):
    client = rig.play(rig.client("chat", hint="chat"), [User("Start."), Reply(words)])
    original = client.turns[1]
    client.turns[1] = Reply("Old thoughts." + words)
    rig.play(client, [User("With the new model."), Reply("Yes.")])
    client.turns[1] = original
    rig.play(client, [User("With the old one again."), Reply("Fine.")])
    assert sum("With the new model." in str(line) for line in rig.exported()) == 1
