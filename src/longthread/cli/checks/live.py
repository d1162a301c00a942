"""`doctor --live`: which of our assumptions about a provider held in a short real session."""

import os
from collections.abc import Iterator
from itertools import pairwise

from longthread.background.llm import NotConfigured
from longthread.background.llm.endpoints import Bypass, Endpoint, find_endpoint
from longthread.cli.checks.findings import Finding
from longthread.config.background import ModelChoice
from longthread.config.config import Config
from longthread.config.home import Home
from longthread.config.model_catalog import model_facts
from longthread.core.dialects.refusals import BrokenReasoning, MissingReasoning
from longthread.errors import UserError
from longthread.evaluation.live import MOST_INPUT, MOST_OUTPUT, REQUESTS, Observed
from longthread.store.connect import open_store

_MODEL_FOR_KEY = {
    "ANTHROPIC_API_KEY": "anthropic:claude-sonnet-5-6",
    "OPENAI_API_KEY": "openai:gpt-6.2-sol",
    "GEMINI_API_KEY": "google:gemini-flash-latest",
}
_REPORT = "Report it, with this output and the model's name."


def choose_endpoint(home: Home, config: Config, model: str | None, url: str | None, key_env: str | None) -> Endpoint:
    model = model or next((name for key, name in _MODEL_FOR_KEY.items() if os.environ.get(key)), None)
    if not model or model.startswith("agent:"):
        raise UserError(f"--live needs an API key. Set one of {', '.join(_MODEL_FOR_KEY)}, or give --model API:ID.")
    try:
        with open_store(home) as database:
            return find_endpoint(ModelChoice(model, url, key_env), Bypass.of(home, database, config))
    except (ValueError, NotConfigured) as fault:
        raise UserError(str(fault)) from None


def name_cost(config: Config, endpoint: Endpoint) -> str:
    facts = model_facts(config, endpoint.model)
    what = f"This sends {REQUESTS} requests of made-up text to {endpoint.model} at {endpoint.url}, on your key"
    tokens = f"{MOST_INPUT + MOST_OUTPUT:,} tokens"
    if facts.dollars_per_token is None:
        return f"{what}: at most about {tokens}. The model's price is not known."
    dollars = (MOST_INPUT * max(facts.prices.write, 1) + MOST_OUTPUT * facts.prices.output) * facts.dollars_per_token
    return f"{what}: at most about {tokens}, or ${dollars:,.2f}."


def judge(session: list[Observed]) -> Iterator[tuple[str, Finding]]:
    if error := session[-1].error:
        fix = _REPORT if len(session) > 1 else "Check the key, the model's name and the address."
        yield "session", Finding("error", f"The provider refused request {len(session)} of {REQUESTS}.", fix, error)
    elif not session[-1].fold:
        yield "session", Finding("error", "The session was not folded, so nothing was shown.", _REPORT)
    else:
        yield "session", Finding("ok", f"{len(session)} requests were answered, through a fold.")
        yield from {"thinking": _reasoning(session), "cache": _cache(session), "counts": _counts(session)}.items()


def _reasoning(session: list[Observed]) -> Finding:
    refusals = [refusal for each in session for refusal in each.refusals]
    fix = "None is needed: longthread cured it unseen, and does so in your sessions too."
    if BrokenReasoning() in refusals:
        return Finding("warning", "The model ties its reasoning to earlier messages; we assumed that it does not.", fix)
    if MissingReasoning() in refusals:
        return Finding("warning", "The model demands its reasoning back after a fold; we assumed not.", fix)
    if refusals:
        return Finding("warning", "The provider refused a view, and accepted the next.", fix)
    if not any(each.has_reasoning for each in session if not each.fold):
        return Finding("warning", "The model gave no reasoning before the fold, so that was not tested.")
    return Finding("ok", "What the fold did with the model's reasoning was accepted.")


def _cache(session: list[Observed]) -> Finding:
    for folded, when in (False, "before"), (True, "after"):
        counts = [each.usage for each in session if each.usage and bool(each.fold) == folded]
        if not any(later.read >= earlier.input / 2 for earlier, later in pairwise(counts)):
            fix = "If it has no cache, set cache_read = 1 and cache_write = 1 for it under [models]."
            return Finding("error", f"The provider reported no cache hit {when} the fold.", _REPORT if folded else fix)
    return Finding("ok", "The cache was hit before the fold, and again after it.")


def _counts(session: list[Observed]) -> Finding:
    counted = [(each.usage.input, each.estimate) for each in session if each.usage and each.usage.input]
    if len(counted) < len(session):
        return Finding("error", "The provider gave no token counts.", "Set its window under [models], with a margin.")
    ratios = [count / estimate for count, estimate in counted]
    figures = f"The provider counted {min(ratios):.2f} to {max(ratios):.2f} times our estimate."
    if min(ratios) < max(ratios) * 0.75 or min(ratios) < 0.4:
        fix = "It may cut long prompts without an error. Give its server a larger context, or set the model's window."
        return Finding("error", figures, fix)
    return Finding("ok", figures) if max(ratios) <= 3 else Finding("error", figures, _REPORT)
