"""Why a store cannot be opened. These stand apart so that they can be imported without a driver."""

from pathlib import Path

from longthread.errors import UserError


class NeedsToken(UserError):
    def __init__(self, store: str) -> None:
        super().__init__(f"The store {store} needs your team token. Give it with `longthread team join`.")


class StoreLost(UserError):
    def __init__(self, store: Path) -> None:
        super().__init__(
            f"The store {store} is {'empty' if store.exists() else 'missing'}, but there was one. Put it back, or run "
            "`longthread doctor --fix`, which restores the newest backup or else starts a new store."
        )
