import re

import msgspec
import pytest

from longthread.core.actions import Edit, Write
from longthread.core.folding.conversation import Quote
from longthread.core.folding.ledger import Ledger
from longthread.core.folding.working_set import WorkingSet
from longthread.core.text import count_tokens


def working_set(*sizes):
    """Files of about these tokens, the most recently used first."""
    files = WorkingSet()
    for ref, (number, size) in enumerate(reversed(list(enumerate(sizes))), 1):
        text = "\n".join(f"file {number}, line {line:05}".ljust(32, ".") for line in range(size // 10))
        files.apply(Write(f"f{number}", text), ref, "")
    return files


@pytest.mark.parametrize(
    ("sizes", "shown"),
    [
        ((9_000, 9_000, 5_000), [9_000, 9_000, 5_000]),
        ((15_000, 20_000, 500), [15_000, 1_000]),
        ((2_000, 30_000), [2_000, 10_000]),
        ((40_000,), [25_000]),
    ],
    ids=["all fit", "a glimpse", "filled", "the one in use"],
)
def test_how_much_is_shown_of_a_file_that_does_not_fit(sizes, shown):
    files = working_set(*sizes).render_files(25_000, 12_000, [], "")
    assert list(map(count_tokens, files)) == pytest.approx(shown, abs=120)
    assert re.search(r"\[(the whole file|lines 1-\d+), m0000\d\]\nfile 0, line 00000", files[0])


def test_a_plan_that_is_dropped_leaves_the_ledger_as_it_was():
    ledger = Ledger(working_set=working_set(100))
    before, draft = msgspec.json.encode(ledger), ledger.copy()
    draft.words.append(Quote(9, "More."))
    draft.working_set.apply(Edit("f0", "line 00001", "changed"), 9, "")
    assert msgspec.json.encode(ledger) == before != msgspec.json.encode(draft)
