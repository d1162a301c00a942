"""The `[folding]` table."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from longthread.config.keys import about

PresetName = Literal["thrifty", "balanced", "generous"]
Mode = Literal["on", "shadow", "off"]

_USUAL_CEILING = 300_000
_Pattern = Annotated[str, Meta(min_length=1, max_length=200)]


class FoldingSettings(Struct, forbid_unknown_fields=True, frozen=True):
    mode: Annotated[
        Mode,
        about(
            "`off` keeps memory and search, and leaves compaction to the agent. `shadow` does too, adds nothing to a "
            "request, and reports in `status` what folding would have done."
        ),
    ] = "on"
    preset: Annotated[PresetName, about("How much a folded view keeps, and so what it costs.")] = "balanced"
    min_tokens: Annotated[
        int,
        Meta(ge=0, le=100_000_000),
        about("A smaller request is folded only if you ask, or if the window is full."),
    ] = 0
    max_tokens: Annotated[
        Annotated[int, Meta(ge=10_000, le=100_000_000)] | None,
        about(f"A larger request is folded at any cost. Without it, {_USUAL_CEILING:,}, or `min_tokens` if more."),
    ] = None
    keep_tools: Annotated[
        tuple[_Pattern, ...],
        Meta(max_length=100),
        about("Tools whose results a fold keeps while there is room, such as `mcp__docs__*`."),
    ] = ()
    keep_files: Annotated[
        tuple[_Pattern, ...],
        Meta(max_length=100),
        about("Files whose text, once read, a fold keeps while there is room, such as `docs/*.md`."),
    ] = ()

    def __post_init__(self) -> None:
        if self.min_tokens > self.ceiling:
            raise ValueError(f"min_tokens must not be above max_tokens, which is {self.ceiling:,}")

    @property
    def ceiling(self) -> int:
        return self.max_tokens or max(_USUAL_CEILING, self.min_tokens)
