"""Ways to spoil good input, so that a parser gets past its first check before it meets the fault."""

import os
from contextlib import suppress
from copy import deepcopy

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st

_EXAMPLES = os.environ.get("FUZZ_EXAMPLES")  # `make soak` sets it, and gives hypothesis a seed
fuzzed = settings(
    max_examples=int(_EXAMPLES or 40),
    derandomize=not _EXAMPLES,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)

_SCRAPS = [
    *(b"", b",", b":", b'"', b"[", b"]", b"{", b"}", b"0", b"-", b"e", b"\\", b" ", b"\r", b"\n", b"\n\n", b"\0"),
    *(b"\x0b", b"\x0c", b"\xff", b"\xed\xa0\xbd", b"\xef\xbb\xbf", b"\\u", b"\\ud83d", b"null", b"NaN", b"1e999"),
    *(b"9" * 5_000, b"[" * 3_000),
]
_ODD_VALUES = [
    *(None, True, False, 0, -1, 2**31, 10**30, 10**400, 1.5, 1e308, float("nan"), float("inf")),
    *("", " ", "\0", "\ud83d", "0001-01-01T00:00:00", "9999-12-31T23:59:59-23:59", "../x"),
    *([], [[]], [None], [{}], ["x"], {}, {"type": []}, {"text": 1}, {"a": "\ud83d"}, [{"type": "text", "text": None}]),
]


@st.composite
def spoiled_bytes(draw, whole):
    """With a few bytes replaced, added, dropped or repeated, or cut short."""
    dice = draw(st.randoms(use_true_random=True))  # hypothesis itself would favour the first bytes
    for _ in range(draw(st.integers(1, 3))):
        start = dice.randint(0, len(whole))
        stop = start + dice.choice((0, 0, 1, 1, 1, 2, 9, 40, len(whole)))
        whole = whole[:start] + dice.choice([*_SCRAPS, whole[start:stop] * 2, dice.randbytes(1)]) + whole[stop:]
    return whole


@st.composite
def spoiled_json(draw, document, most=12):
    """With a few values dropped, or replaced by odd ones or by others of its own."""
    dice, document = draw(st.randoms(use_true_random=True)), deepcopy(document)
    slots = list(_slots(document))
    for holder, key in dice.choices(slots, k=dice.randint(1, most)):
        other, other_key = dice.choice(slots)
        with suppress(LookupError):  # it has been dropped already
            if dice.random() < 0.15:
                del holder[key]
            else:
                holder[key] = deepcopy(other[other_key] if dice.random() < 0.2 else dice.choice(_ODD_VALUES))
    return document


def _slots(node):
    for key in node if isinstance(node, dict) else range(len(node)) if isinstance(node, list) else ():
        yield node, key
        yield from _slots(node[key])
