"""What each provider's answers have taught us about its models."""

from longthread.engine.attempt import Attempt, Managed
from longthread.store import providers
from longthread.store.database import Database
from longthread.store.providers import Limit

_SAFE_TOKENS = 16_000  # a view of this size is taken to fit any model

_Key = tuple[str, str]  # provider and model


class Lessons:
    """Shared by all sessions of a user. It needs no lock: each change is one write to a dict."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._limits: dict[_Key, Limit] = {}
        self._largest_accepted: dict[_Key, int] = {}

    def load(self) -> None:
        self._limits = providers.load_limits(self._database) | self._limits

    def limit(self, provider: str, model: str) -> Limit:
        return self._limits.get((provider, model), Limit())

    def learn(self, provider: str, model: str, limit: Limit) -> None:
        """Remember a lesson. This process keeps it even if it cannot be stored."""
        self._limits[provider, model] = limit
        providers.save_limit(self._database, provider, model, limit)

    def is_untried(self, attempt: Attempt) -> bool:
        """True if the view is larger than any that its model is known to take."""
        if not (managed := attempt.managed):
            return False
        return managed.view.tokens > max(self._largest_accepted.get(_key(attempt, managed), 0), _SAFE_TOKENS)

    def largest_accepted(self, attempt: Attempt, managed: Managed) -> int:
        return self._largest_accepted.get(_key(attempt, managed), 0)

    def doubt_largest(self, attempt: Attempt, managed: Managed) -> None:
        """Stop trusting the largest accepted size after an unexplained refusal.

        The server may have been reconfigured.
        """
        self._largest_accepted.pop(_key(attempt, managed), None)

    def accepted(self, attempt: Attempt, managed: Managed) -> None:
        key = _key(attempt, managed)
        self._largest_accepted[key] = max(self._largest_accepted.get(key, 0), managed.view.tokens)


def _key(attempt: Attempt, managed: Managed) -> _Key:
    return attempt.incoming.provider, managed.placement.request.model
