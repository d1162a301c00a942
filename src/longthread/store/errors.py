"""What can be wrong with a team's token. It stands apart so that it can be imported without the driver."""

from longthread.errors import UserError


class NeedsToken(UserError):
    def __init__(self, store: str) -> None:
        super().__init__(f"The store {store} needs your team token. Give it with `longthread team join`.")
