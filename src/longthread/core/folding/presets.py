"""How much a folded view keeps, and how long a fold waits. See docs/how-it-works.md."""

from typing import NamedTuple


class Share(NamedTuple):
    """A part of the room in a view, with a ceiling in tokens."""

    fraction: float
    most: int


class Preset(NamedTuple):
    tail: Share
    files: Share
    least_worth: float  # of a token of evidence that stays; one of a file that was just read has 1
    patience: float  # the rent that a fold waits for, as a multiple of the cheapest choice


BALANCED = Preset(Share(0.08, 4_000), Share(0.33, 50_000), least_worth=0.24, patience=1.0)
PRESETS = {
    "thrifty": Preset(Share(0.04, 2_000), Share(0.2, 30_000), least_worth=0.4, patience=0.8),
    "balanced": BALANCED,
    "generous": Preset(Share(0.12, 12_000), Share(0.45, 80_000), least_worth=0.12, patience=1.5),
}
