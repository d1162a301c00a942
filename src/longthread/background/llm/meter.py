"""A run's token budget and the daily cap. A request is paid for before it is sent, and the change comes back after."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date

from longthread.background.llm.failures import DailyCap, OverBudget
from longthread.config.config import Config
from longthread.config.model_catalog import ModelFacts, model_facts
from longthread.store import runs
from longthread.store.database import Database
from longthread.store.runs import DayTotal, Spend

_FINISH_AT, _REPAIRS_FROM = 0.8, 0.9  # shares of the budget
_LEAST_OUTPUT = 256  # with less room than this, a request would be wasted


@dataclass
class Tab:
    """One request's bill. Whoever sends the request keeps it current, so that it holds however that ends."""

    output_limit: int
    input: int = 0  # includes the next two
    read: int = 0
    written: int = 0
    output: int = 0
    dollars: float | None = None  # if an agent states it


class Meter:
    def __init__(self, database: Database, config: Config, run_id: int, budget: int) -> None:
        self._database, self._config, self._run_id, self._budget = database, config, run_id, budget
        self._cap = DayTotal(config.background.daily_tokens, config.background.daily_dollars)
        self.used = 0

    def room(self, *, repair: bool = False) -> int:
        return max(int(self._budget * (1 if repair else _REPAIRS_FROM)) - self.used, 0)

    def affords(self, input_tokens: int, *, repair: bool = False) -> bool:
        return input_tokens + _LEAST_OUTPUT <= self.room(repair=repair)

    def is_time_to_finish(self, input_tokens: int) -> bool:
        """True at 80% of the budget, or sooner if requests are so large that the next may be the last."""
        return self.used + input_tokens >= self._budget * _FINISH_AT or not self.affords(int(input_tokens * 2.5))

    @contextmanager
    def request(self, name: str, model: str, input_tokens: int, output_tokens: int, *, repair: bool) -> Iterator[Tab]:
        if not self.affords(input_tokens, repair=repair):
            raise OverBudget(
                f"The run has used {self.used:,} of its {self._budget:,} tokens, and its next request needs "
                f"{input_tokens:,}. Raise token_budget under [background]."
            )
        day, facts = date.today().isoformat(), model_facts(self._config, model)
        spent = runs.day_total(self._database, day)
        room = min(self.room(repair=repair) - input_tokens, self._output_left(spent, facts, input_tokens))
        limit = min(output_tokens, max(room, _LEAST_OUTPUT))
        most = _price(_worst_case(input_tokens, limit), facts)
        # An agent states its cost only afterwards, so nothing can be set aside for it.
        is_spent = facts.dollars_per_token is None and spent.dollars >= self._cap.dollars
        if is_spent or not runs.reserve(self._database, self._run_id, day, name, most, self._cap):
            raise DailyCap(
                f"Background work has used ${spent.dollars:.2f} of ${self._cap.dollars:.2f} and {spent.tokens:,} of "
                f"{self._cap.tokens:,} tokens today, and its next request does not fit. It goes on tomorrow; "
                "or raise daily_dollars or daily_tokens under [background]."
            )
        tab = Tab(limit, input_tokens)
        try:
            yield tab
        finally:
            actual = _price(tab, facts)
            self.used += actual.tokens
            runs.settle(self._database, self._run_id, day, most, actual)

    def _output_left(self, spent: DayTotal, facts: ModelFacts, input_tokens: int) -> int:
        """The longest answer that today's cap still allows."""
        tokens = self._cap.tokens - spent.tokens - input_tokens
        if not (price := (facts.dollars_per_token or 0) * facts.prices.output):
            return tokens
        dollars = self._cap.dollars - spent.dollars - _price(_worst_case(input_tokens, 0), facts).dollars
        return min(tokens, int(dollars / price) - 1)


def _worst_case(input_tokens: int, output_tokens: int) -> Tab:
    return Tab(output_tokens, input_tokens, written=input_tokens, output=output_tokens)


def _price(tab: Tab, facts: ModelFacts) -> Spend:
    if facts.dollars_per_token is None:
        return Spend(tab.input, tab.output, tab.dollars or 0.0)
    units = facts.prices.of(tab.input, tab.read, tab.written) + tab.output * facts.prices.output
    return Spend(tab.input, tab.output, units * facts.dollars_per_token)
