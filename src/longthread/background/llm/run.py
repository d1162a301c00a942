"""A run: its record, its deadline, and the order in which its models are tried."""

import logging
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING

from longthread.background.lifeline import if_cut_off
from longthread.background.llm.endpoints import Bypass, Endpoint, find_endpoint
from longthread.background.llm.failures import (
    DailyCap,
    Malformed,
    ModelFailure,
    NotConfigured,
    OverBudget,
    ProviderError,
    Silent,
    Stopped,
)
from longthread.background.llm.meter import Meter
from longthread.background.llm.pricing import check_price
from longthread.config.background import Plan, Role
from longthread.config.config import Config, load_config
from longthread.config.home import Home
from longthread.config.model_catalog import model_facts
from longthread.core.text import one_line
from longthread.redaction import redact
from longthread.store import runs
from longthread.store.database import Database

if TYPE_CHECKING:
    from longthread.background.llm.call import Call

_log = logging.getLogger(__name__)
_MOST_FAILURES_IN_A_ROW = 4
_NOTE_LENGTH = 600


def is_configured(config: Config, role: Role, task: str = "") -> bool:
    """Whether the user has picked a model for this work."""
    return bool(config.background.plan(role, task).models)


class Run:
    def __init__(
        self,
        run_id: int,
        config: Config,
        plan: Plan,
        meter: Meter,
        bypass: Bypass,
        announce: Callable[[str], None],
        is_stopped: Callable[[], bool],
    ) -> None:
        self.id, self.plan = run_id, plan
        self.result = ""
        self.failure: ModelFailure | None = None
        self.fallbacks: list[str] = []  # what was announced
        self._config, self._meter, self._announce = config, meter, announce
        self._is_stopped = is_stopped
        self._deadline = time.monotonic() + plan.timeout
        self._endpoints: list[Endpoint] = []
        self._unusable: list[NotConfigured] = []
        for choice in plan.models:
            try:
                check_price(config, endpoint := find_endpoint(choice, bypass))
                self._endpoints.append(endpoint)
            except NotConfigured as failure:
                self._unusable.append(failure)
        self._current = 0
        self._failures_in_a_row = 0
        self._final: ModelFailure | None = None  # why no further call is made
        # Why the next request does not go to the model before it. It is announced when that request is sent.
        self._throttled: ModelFailure | None = None
        if self._endpoints and self._endpoints[0].name != plan.models[0].model:
            self._throttled = self._unusable[0]

    @property
    def seconds_left(self) -> float:
        return max(self._deadline - time.monotonic(), 0.0)

    @property
    def tokens_left(self) -> int:
        """Less the part that is reserved for repairs."""
        return self._meter.room()

    @property
    def window(self) -> int:
        """The smallest context window among the run's models."""
        return min(model_facts(self._config, model).window for model in [e.model for e in self._endpoints] or [""])

    @property
    def can_continue(self) -> bool:
        return bool(self._endpoints and not self._final and self.seconds_left and self._meter.affords(0))

    def ask(
        self,
        instructions: str,
        prompt: str,
        *,
        check: Callable[[str], Sequence[str]] = lambda text: (),
        timeout: float | None = None,
        output_tokens: int | None = None,
    ) -> str:
        """Text in which `check` found no fault. `output_tokens` limits each answer, reasoning included."""
        return self._call(instructions, prompt, (), check, timeout, output_tokens)

    def work(
        self,
        instructions: str,
        prompt: str,
        *,
        tools: Sequence[Callable[..., object]],
        check: Callable[[], Sequence[str]] = lambda: (),
        timeout: float | None = None,
        output_tokens: int | None = None,
    ) -> str:
        """Let the model use `tools` until it stops and `check` finds nothing left."""
        return self._call(instructions, prompt, tools, lambda text: check(), timeout, output_tokens)

    def _call(
        self,
        instructions: str,
        prompt: str,
        tools: Sequence[Callable[..., object]],
        check: Callable[[str], Sequence[str]],
        timeout: float | None,
        output_tokens: int | None,
    ) -> str:
        try:
            self._check_usable()
            from longthread.background.llm.call import Call, Limits  # pydantic-ai is slow to import

            deadline = self._deadline if timeout is None else min(self._deadline, time.monotonic() + timeout)
            limits = Limits(deadline, self.plan.idle_timeout, output_tokens, self.window, self._is_stopped)
            return self._try_models(Call(instructions, prompt, tools, check, self._meter, limits, self._on_request))
        except ModelFailure as failure:
            self.failure = failure
            if isinstance(failure, DailyCap | Stopped) or (isinstance(failure, OverBudget) and self._meter.used):
                self._final = failure
            raise

    def _check_usable(self) -> None:
        if self._final:
            raise self._final
        if not self.plan.models:
            raise NotConfigured("No background model is picked. Set model under [background] in config.toml.")
        if not self._endpoints:
            raise NotConfigured(" ".join(map(str, self._unusable)))

    def _try_models(self, call: "Call") -> str:
        """A fallback takes the conversation over as it stands, so no decision is made twice. It keeps the job."""
        while True:
            accepted = call.accepted
            try:
                answer = call.finish(self._endpoints[self._current])
            except (Silent, ProviderError, Malformed, NotConfigured) as failure:
                self._failures_in_a_row = 1 if call.accepted > accepted else self._failures_in_a_row + 1
                if self._current + 1 < len(self._endpoints):
                    self._current, self._throttled = self._current + 1, failure
                    continue
                self._current, self._throttled = 0, None
                told_to_wait = isinstance(failure, ProviderError) and failure.retry_after
                if told_to_wait or self._failures_in_a_row >= _MOST_FAILURES_IN_A_ROW:
                    self._final = failure
                raise
            self._failures_in_a_row = 0
            return answer

    def _on_request(self, endpoint: Endpoint) -> None:
        if self._throttled:
            self.fallbacks.append(redact(f"Falling back to {endpoint.name}: {self._throttled}"))
            self._throttled = None
            self._announce(self.fallbacks[-1])


@contextmanager
def open_run(
    home: Home,
    database: Database,
    role: Role,
    task: str = "",
    *,
    project_id: int | None = None,
    session_id: str | None = None,
    announce: Callable[[str], None] = _log.warning,
) -> Iterator[Run]:
    """`announce` is told of each fallback as it starts."""
    config = load_config(home.config_file)
    plan, bypass = config.background.plan(role, task), Bypass.of(home, database, config)
    run_id = runs.start_run(database, role, task, project_id, session_id, plan.timeout)
    meter = Meter(database, config, run_id, plan.token_budget)
    run = Run(run_id, config, plan, meter, bypass, announce, partial(runs.is_stopped, database, run_id))
    outcome = runs.INTERRUPTED
    try:
        with if_cut_off(partial(runs.stop_run, database, run_id, "The daemon ended, and the run with it.")):
            yield run
        outcome = runs.OK
    except Exception as fault:
        run.failure = fault if isinstance(fault, ModelFailure) else ModelFailure(f"{type(fault).__name__}: {fault}")
        raise
    finally:
        cause = " ".join([str(run.failure or ""), *run.fallbacks])
        notes = (one_line(redact(text), _NOTE_LENGTH) for text in (cause, run.result))
        runs.end_run(database, run_id, run.failure.kind if run.failure else outcome, *notes)
