"""The ways in which a call ends without a result. `kind` is the outcome that its run records."""

from collections.abc import Sequence

from longthread.core.text import one_line
from longthread.errors import UserError


class ModelFailure(UserError):
    kind = "failed"


class Timeout(ModelFailure):
    kind = "timeout"


class Silent(ModelFailure):
    kind = "silent"


class OverBudget(ModelFailure):
    kind = "budget"


class DailyCap(ModelFailure):
    kind = "daily cap"


class Stopped(ModelFailure):
    kind = "interrupted"


class NotConfigured(ModelFailure):
    kind = "not configured"


class ProviderError(ModelFailure):
    kind = "provider error"

    def __init__(self, message: str, *, transient: bool = False, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.transient, self.retry_after = transient, retry_after


class Malformed(ModelFailure):
    kind = "malformed"

    def __init__(self, model: str, faults: Sequence[str]) -> None:
        super().__init__(f"{model} gave no valid answer: {one_line(' '.join(faults), 300)}")
        self.faults = list(faults)


class Refusal(Exception):
    """Raised by a tool to turn a call down. The model reads the message and may try again."""
