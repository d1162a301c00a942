"""What folding would have done to the requests that a session sent in shadow mode."""

from dataclasses import dataclass

from longthread.store.database import Database
from longthread.store.requests import shadow_totals


@dataclass(frozen=True)
class ShadowReport:
    requests: int
    folds: int
    sent_tokens: int
    folded_tokens: int
    saving: float  # as a share of what the input cost; negative while a fold would not have paid for itself
    saving_dollars: float | None

    def describe(self) -> str:
        if not self.folds:
            return "nothing would have been folded yet"
        dollars = "" if self.saving_dollars is None else f" (${abs(self.saving_dollars):,.2f})"
        return (
            f"with {self.folds:,} fold{'s' * (self.folds != 1)}, about {self.folded_tokens:,} input tokens in place of "
            f"{self.sent_tokens:,}, costing {abs(self.saving):.0%}{dollars} {'more' if self.saving < 0 else 'less'} "
            "before look-ups"
        )


def shadow_report(database: Database, session_id: str) -> ShadowReport | None:
    """What folding would have saved, or None if no request of the session was sent in shadow mode."""
    totals = shadow_totals(database, session_id)
    if not totals.requests:
        return None
    saving = 1 - totals.shadow_cost / totals.cost if totals.cost else 0.0
    return ShadowReport(totals.requests, totals.folds, totals.input, totals.shadow_tokens, saving, totals.dollars_saved)
