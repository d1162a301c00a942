import random

import pytest

from longthread.core.actions import Edit, Read
from longthread.core.folding.known_file import UNPLACED, KnownFile


def spans(file):
    return [(excerpt.start, excerpt.text) for excerpt in file.excerpts]


def test_reads_that_touch_become_one_text():
    file = KnownFile("a")
    for start, lines in (1, "ab"), (7, "gh"), (3, "cd"), (4, "def"):
        file.read(Read("a", list(lines), start), 1)
    assert spans(file) == [(1, "\n".join("abcdefgh"))]


def test_a_read_that_disagrees_wins_and_leaves_a_gap():
    file = KnownFile("a")
    file.replace("a\nb\nc\nd", 1)
    file.read(Read("a", ["X", "Y"], 2), 2)
    assert spans(file) == [(1, "a"), (2, "X\nY"), (4, "d")]
    assert not file.whole


def test_an_edit_moves_the_lines_below_it():
    file = KnownFile("a")
    file.read(Read("a", ["top"], 1), 1)
    file.read(Read("a", ["bottom"], 10), 2)
    file.edit(Edit("a", "top", "one\ntwo\nthree"), 3)
    assert spans(file) == [(1, "one\ntwo\nthree"), (12, "bottom")]


@pytest.mark.parametrize("seed", range(30))
def test_every_excerpt_stands_in_the_real_file(seed):
    rng = random.Random(seed)

    def fresh(count):
        return [f"a line that is long enough, {rng.getrandbits(48):012x};" for _ in range(count)]

    real, file = fresh(60), KnownFile("a")
    for ref in range(1, 60):
        start = rng.randrange(len(real))
        stop = start + rng.randint(1, 12)
        if rng.random() < 0.5:
            file.read(Read("a", real[start:stop], start + 1), ref)
        else:
            stop, new = min(stop, start + 3), fresh(rng.randint(1, 4))
            file.edit(Edit("a", "\n".join(real[start:stop]), "\n".join(new)), ref)
            real[start:stop] = new
        for excerpt in file.excerpts:
            assert excerpt.text in "\n".join(real)
            if not file.drifted and excerpt.start != UNPLACED:
                assert excerpt.text == "\n".join(real[excerpt.start - 1 : excerpt.end - 1])
