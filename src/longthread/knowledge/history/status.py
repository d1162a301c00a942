"""The figures behind `sessions` and `status`."""

from dataclasses import dataclass

from longthread.core.refs import ref_name
from longthread.knowledge.history.additions import Additions, additions_in
from longthread.knowledge.history.shadow import ShadowReport, shadow_report
from longthread.store import folds, journal, providers, requests, runs
from longthread.store.controls import list_controls
from longthread.store.database import Database
from longthread.store.sessions import Session
from longthread.store.views import last_view


@dataclass(frozen=True)
class SessionSummary:
    id: str
    title: str
    agent: str
    directory: str
    forked_from: str | None
    messages: int
    created_at: float
    updated_at: float


@dataclass(frozen=True)
class FoldSummary:
    at: str
    through: str | None
    cause: str
    tokens_before: int
    tokens_after: int
    created_at: float


@dataclass(frozen=True)
class SessionStatus:
    id: str
    title: str
    messages: int
    requests: int
    model: str | None
    view_tokens: int | None
    history_tokens: int | None
    window: int | None
    cache_hit_rate: float | None
    input_cost: float  # this and the next are in uncached input tokens
    baseline_cost: float
    background_tokens: int
    background_dollars: float
    net_saving: float | None  # as a share of the baseline; negative while a fold has not paid for itself
    net_saving_dollars: float | None
    folds: list[FoldSummary]
    paused: bool
    input_tokens: int  # of all requests, cached or not
    input_dollars: float | None
    baseline_tokens: int
    shadow: ShadowReport | None


@dataclass(frozen=True)
class LearnedLimit:
    """A size that a provider has shown to be its limit."""

    provider: str
    model: str
    tokens: int | None
    bytes: int | None
    expires_at: float

    def describe(self) -> str:
        sizes = (f"{size:,} {unit}" for size, unit in ((self.tokens, "tokens"), (self.bytes, "bytes")) if size)
        return f"{self.model} on {self.provider} has proved to take at most {' and '.join(sizes)}"


def learned_limits(database: Database, now: float) -> list[LearnedLimit]:
    return [
        LearnedLimit(provider, model, limit.tokens, limit.bytes, expires_at)
        for (provider, model), limit in providers.load_limits(database).items()
        if (limit.tokens or limit.bytes) and (expires_at := limit.learned_at + providers.LESSON_SECONDS) > now
    ]


def summarise(database: Database, session: Session) -> SessionSummary:
    return SessionSummary(
        session.id,
        session.title,
        session.agent,
        session.directory,
        session.forked_from,
        journal.count_messages(database, session.id),
        session.created_at,
        session.updated_at,
    )


def session_status(database: Database, session: Session) -> SessionStatus:
    totals = requests.request_totals(database, session.id)
    last = next(iter(requests.recent_requests(database, session.id, 1)), None)
    spend = runs.session_spend(database, session.id)
    price = last.dollars_per_token if last else None
    # Where a price is not known, a background token counts as much as one of the agent's, so that it is never free.
    background = spend.dollars / price if spend.dollars and price else spend.tokens
    dollars = spend.dollars or background * (price or 0)
    return SessionStatus(
        id=session.id,
        title=session.title,
        messages=journal.count_messages(database, session.id),
        requests=totals.requests,
        model=last.model if last else None,
        view_tokens=last.input if last else None,
        history_tokens=last.history_estimate * last.input // max(last.view_estimate, 1) if last else None,
        window=last.window if last else None,
        cache_hit_rate=totals.measured_read / totals.measured_input if totals.measured_input else None,
        input_cost=totals.cost,
        baseline_cost=totals.baseline_cost,
        background_tokens=spend.tokens,
        background_dollars=spend.dollars,
        net_saving=1 - (totals.cost + background) / totals.baseline_cost if totals.baseline_cost else None,
        net_saving_dollars=None if totals.dollars_saved is None else totals.dollars_saved - dollars,
        folds=list(map(_summarise_fold, folds.list_folds(database, session.id))),
        paused=is_paused(database, session),
        input_tokens=totals.input,
        input_dollars=totals.dollars,
        baseline_tokens=totals.baseline_tokens,
        shadow=shadow_report(database, session.id),
    )


def session_additions(database: Database, session: Session) -> Additions | None:
    """What we added to the last view. Unlike the other figures, it needs that whole view to be read."""
    view = last_view(database, session.id)
    return additions_in(view) if view else None


def is_paused(database: Database, session: Session) -> bool:
    return any(control.kind == "pause" for control in list_controls(database, session.id))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def _summarise_fold(fold: folds.FoldRecord) -> FoldSummary:
    through = ref_name(fold.through) if fold.through else None
    return FoldSummary(ref_name(fold.at), through, fold.cause, fold.tokens_before, fold.tokens_after, fold.created_at)
