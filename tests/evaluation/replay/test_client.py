import json

import pytest

from longthread.evaluation.replay.client import AppendingClient
from longthread.evaluation.simulator import DIALECTS, Client, Reply, User, conversation


@pytest.mark.parametrize("dialect", DIALECTS)
def test_it_sends_what_a_plain_client_would(dialect):
    turns = [*conversation(3, 20, lines=3, images=True, system=True), Reply("Again."), User("Go."), Reply("Yes.")]
    plain, appending = Client(dialect, ""), AppendingClient(dialect, "")
    for turn in turns:
        if isinstance(turn, Reply):
            assert json.loads(appending.body()) == json.loads(plain.body())
        plain.turns.append(turn)
        appending.turns.append(turn)
