"""Background models, for the historian, the sidekick and the dreamer. Synchronous; one run belongs to one thread.

A *run* has one deadline and one token budget, and is recorded however it ends::

    with open_run(home, database, "dreamer", "curate", project_id=1) as run:     # also session_id=, announce=print
        text = run.ask(instructions, prompt, check=faults_in)
        run.work(instructions, prompt, tools=[merge, archive], check=what_is_left, timeout=240)
        run.result = "3 merged, 1 archived"                                      # shown by `longthread runs`

`ask` returns text. `check(text)` returns its exact faults, which the model gets two turns to repair. It sees every
attempt, so it can keep the valid parts; note that an attempt may have been cut off at the output limit.

`work` is a tool loop, and returns the model's closing words. A tool is a plain function: its name, annotations and
docstring are what the model sees, and its arguments are validated. It runs in the caller's thread, commits its own
decision, and returns text or JSON-like data, or raises `Refusal("why")`. When the model stops, `check()` names what is
left, with the same two repair turns.

Both raise a `ModelFailure`, which is a `UserError`, in place of a result:

    Timeout         the call's or the run's deadline passed
    Silent          no output for `idle_timeout`
    ProviderError   an HTTP error, a cut stream or no connection, after retries
    Malformed       faults remain after the repair turns; see its `faults`
    OverBudget      the run's tokens are spent
    DailyCap        today's money or tokens are spent
    NotConfigured   no model is picked, or none has its key and a price that the cap can count
    Stopped         the user has stopped the run

Retries, fallbacks and redaction happen inside. The caller may catch a failure and go on while `run.can_continue`. That
ends with the deadline, the budget or the cap, or when models have failed four times in a row; further calls then fail
at once. The run's outcome is `run.failure`, the last one raised: set it to None if the work got done after all, or to
a `ModelFailure("2 items failed")` of your own.

A run opens without a model, for work that code can do alone; `is_configured` tells beforehand. To size the work, see
`run.seconds_left`, `run.tokens_left`, `run.window` and `run.plan`. `store.runs` reads the record: `list_runs`,
`latest_failures` for `status`, and `session_spend` for net savings.
"""

from longthread.background.llm.failures import (
    DailyCap,
    Malformed,
    ModelFailure,
    NotConfigured,
    OverBudget,
    ProviderError,
    Refusal,
    Silent,
    Stopped,
    Timeout,
)
from longthread.background.llm.run import Run, is_configured, open_run

__all__ = [
    "DailyCap",
    "Malformed",
    "ModelFailure",
    "NotConfigured",
    "OverBudget",
    "ProviderError",
    "Refusal",
    "Run",
    "Silent",
    "Stopped",
    "Timeout",
    "is_configured",
    "open_run",
]
