"""How much a folded view keeps, and how long a fold waits. docs/cost.md has what each choice costs."""

from typing import NamedTuple


class Share(NamedTuple):
    """A part of the room in a view, with a ceiling in tokens."""

    fraction: float
    most: int


class Preset(NamedTuple):
    tail: Share
    files: Share
    files_filled: int  # tokens; below this, a file that does not fit whole is shown in part
    patience: float  # the rent that a fold waits for, as a multiple of the cheapest choice


BALANCED = Preset(Share(0.08, 4_000), Share(0.2, 25_000), files_filled=12_000, patience=1.0)
PRESETS = {
    "thrifty": Preset(Share(0.04, 2_000), Share(0.12, 16_000), files_filled=6_000, patience=0.8),
    "balanced": BALANCED,
    "generous": Preset(Share(0.12, 12_000), Share(0.35, 50_000), files_filled=50_000, patience=1.5),
}
