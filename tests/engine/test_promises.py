"""What always holds, checked after every request of a seeded random agent."""

import re

import pytest
from support.random_agent import RandomAgent

from longthread.evaluation.simulator import conversation


@pytest.mark.parametrize("seed", range(4))
def test_a_random_agent(make_rig, dialect, seed):
    RandomAgent(make_rig(window=(12_000, 24_000)[seed % 2]), dialect, seed).run(steps=90)


def test_every_message_is_reached_from_the_blocks_of_the_view(make_rig):
    rig = make_rig(window=6_000)
    rig.play(rig.client(), conversation(1, 150, lines=25))
    reached, opened = [], 0
    waiting = re.findall(r'<longthread-block id="(b\d+)"', rig.last.text)
    while waiting:
        text = rig.expand(waiting.pop())
        children = re.findall(r'<longthread-block id="(b\d+)"', text)
        opened += bool(children)
        waiting += children
        reached += map(int, re.findall(r"^--- m(\d+) ", text, re.MULTILINE))
    assert opened > 2
    assert sorted(reached) == list(range(1, int(rig.status().folds[-1].through[1:]) + 1))
