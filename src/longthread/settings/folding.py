"""The `[folding]` table."""

from typing import Annotated, Literal

from msgspec import Struct

from longthread.settings.keys import about


class FoldingSettings(Struct, forbid_unknown_fields=True, frozen=True):
    preset: Annotated[
        Literal["thrifty", "balanced", "generous"], about("How much a folded view keeps, and so what it costs.")
    ] = "balanced"
