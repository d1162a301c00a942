"""A memory as someone asks for it."""

from typing import Any, Literal

from msgspec import Struct

from longthread.errors import UserError
from longthread.store.memories import Anchor, Source
from longthread.store.projects import Checkout

Scope = Literal["project", "user"]


class Draft(Struct, frozen=True, omit_defaults=True):
    """None means no opinion: the default for a new memory, and no change to one that exists."""

    text: str = ""
    category: str | None = None
    importance: int | None = None
    scope: Scope | None = None
    pinned: bool | None = None
    shareable: bool | None = None
    files: tuple[str, ...] = ()  # PATH or PATH::SYMBOL
    sources: tuple[Source, ...] = ()
    # The rest comes only from an export.
    archived: bool = False
    independent: bool = False
    anchors: tuple[Anchor, ...] = ()
    created_at: float = 0
    key: str = ""  # the fingerprint at the time, by which a memory is known after its text is edited in the file

    def settings(self, checkout: Checkout) -> dict[str, Any]:
        """The fields of a memory on which it has an opinion."""
        chosen = {name: getattr(self, name) for name in ("category", "importance", "pinned", "shareable")}
        settings = {name: value for name, value in chosen.items() if value is not None}
        if self.scope:
            settings["project_id"] = None if self.scope == "user" else project_of(checkout)
        return settings


def project_of(checkout: Checkout) -> int:
    if checkout.is_unknown:
        raise UserError(
            "The folder of this session is not known, so it has no project. Start the agent with `longthread run`."
        )
    return checkout.project_id
