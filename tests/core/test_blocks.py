from itertools import pairwise

import pytest

from longthread.core.folding.blocks import Note, Shelf
from longthread.core.refs import Span


@pytest.mark.parametrize("budget", [400, 1_500, 100_000])
def test_blocks_stay_bounded_and_cover_everything(budget):
    shelf = Shelf([], 1, block_tokens=100)
    for first in range(1, 10_000, 10):
        shelf.add(Span(first, first + 9), [Note(first + n, "ran", f"command {first + n}") for n in range(10)])
        shelf.fit(budget)
        assert sum(block.tokens() for block in shelf.blocks) <= budget
    assert len(shelf.blocks) < 30
    assert (shelf.blocks[0].first, shelf.blocks[-1].last) == (1, 10_000)
    assert all(left.last + 1 == right.first for left, right in pairwise(shelf.blocks))
