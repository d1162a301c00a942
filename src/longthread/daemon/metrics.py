"""The output of `/metrics`. No label holds a client's text, because even a model's name may be a private path."""

import threading
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from datetime import date
from importlib.metadata import version

from prometheus_client import generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, InfoMetricFamily, Metric
from prometheus_client.registry import Collector
from sqlalchemy.exc import DBAPIError

from longthread.store import gauges, jobs, runs
from longthread.store.database import Database
from longthread.store.schema import folds, problems, sessions
from longthread.store.schema.memory import memories
from longthread.store.sizes import store_bytes

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"

_COUNTERS = {
    "requests": ("requests", "Conversation requests that were answered."),
    "input": ("input_tokens", "Input tokens sent to providers, cached or not."),
    "read": ("cache_read_tokens", "Input tokens read from a provider's cache."),
    "written": ("cache_write_tokens", "Input tokens written to a provider's cache."),
    "output": ("output_tokens", "Output tokens."),
    "cost": ("input_cost_tokens", "The cost of the input, in uncached input tokens."),
    "baseline_cost": ("baseline_cost_tokens", "The same cost as estimated for the agent without longthread."),
}


class Metrics(Collector):
    """Counters start with the daemon, and a scrape reads only the requests since the last."""

    def __init__(self, database: Database) -> None:
        self._database, self._version = database, version("longthread")
        self._totals = defaultdict[str, float](float)
        self._seen: gauges.Place | None = None
        with suppress(DBAPIError):  # then they start with the first scrape that the store answers
            self._seen = gauges.newest_request(database)
        self._lock = threading.Lock()

    def render(self) -> bytes:
        with self._lock:
            return generate_latest(self)

    def collect(self) -> Iterator[Metric]:
        yield InfoMetricFamily("longthread_build", "The daemon's version.", {"version": self._version})
        self._catch_up()
        for column, (name, meaning) in _COUNTERS.items():
            yield CounterMetricFamily(f"longthread_{name}", meaning, self._totals[column])
        for name, meaning, value in self._gauges():
            yield GaugeMetricFamily(f"longthread_{name}", meaning, value)

    def _catch_up(self) -> None:
        newest = gauges.newest_request(self._database)
        seen = newest if self._seen is None else self._seen
        for column, amount in gauges.sum_requests(self._database, seen, newest).items():
            self._totals[column] += amount
        self._seen = newest

    def _gauges(self) -> Iterator[tuple[str, str, float]]:
        database, now = self._database, time.time()
        queue, spent = jobs.list_jobs(database), runs.day_total(database, date.today().isoformat())
        active, recent = memories.c.status == "active", problems.c.created_at > now - 86_400
        yield "sessions", "Sessions in the store.", gauges.count_rows(database, sessions)
        yield "folds", "Folds of those sessions.", gauges.count_rows(database, folds)
        yield "memories", "Active memories.", gauges.count_rows(database, memories, active)
        yield "store_bytes", "The size of the store's files.", store_bytes(database)
        yield "problems", "longthread's own failures in the last day.", gauges.count_rows(database, problems, recent)
        yield "jobs_due", "Background jobs that wait for the worker.", sum(job.due_at <= now for job in queue)
        yield "jobs_failing", "Background jobs whose last try failed.", sum(job.failures > 0 for job in queue)
        yield "background_today_tokens", "Tokens that background models have used today.", spent.tokens
        yield "background_today_dollars", "What background models have cost today.", spent.dollars
