"""One try at sending a request to the provider."""

from dataclasses import dataclass

from longthread.core.dialects.answers import OwnAnswer
from longthread.engine.arrival import Incoming
from longthread.engine.folding import DraftFold
from longthread.engine.limits import Limits
from longthread.engine.placement import Placement
from longthread.engine.session import LiveSession
from longthread.engine.view import View
from longthread.knowledge.history.branch import Branch


@dataclass(frozen=True)
class Managed:
    """What the engine knows of a request that belongs to a session."""

    placement: Placement
    limits: Limits
    view: View
    is_saved: bool = True  # its messages are in the store, so their refs hold for every other writer too
    on_trial: DraftFold | None = None  # the fold behind this view, to be stored if the provider accepts it
    trials: int = 0

    @property
    def live(self) -> LiveSession:
        return self.placement.live


@dataclass(frozen=True)
class Attempt:
    """A request body to send. If it belongs to no session (`managed` is None), it goes as it came."""

    incoming: Incoming
    body: bytes
    started_at: float
    managed: Managed | None = None
    own_answer: OwnAnswer | None = None  # if set, nothing goes to the provider
    retries: int = 0

    @property
    def session_id(self) -> str | None:
        return self.managed.live.id if self.managed else None

    @property
    def fold(self) -> int:
        """The number of the fold that made this view; 0 if none did."""
        return self.managed.view.fold if self.managed else 0

    def branch(self) -> Branch | None:
        """The session's history up to this request, for the tools."""
        if not self.managed:
            return None
        live = self.managed.live
        return Branch(live.database, live.session, self.managed.placement.path.head)
