"""The `[folding]` table."""

from typing import Annotated, Literal

from msgspec import Struct

from longthread.config.keys import about

PresetName = Literal["thrifty", "balanced", "generous"]


class FoldingSettings(Struct, forbid_unknown_fields=True, frozen=True):
    preset: Annotated[PresetName, about("How much a folded view keeps, and so what it costs.")] = "balanced"
