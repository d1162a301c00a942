"""Whether the cap in dollars can hold a model."""

from urllib.parse import urlsplit

from longthread.agents.table import AGENTS
from longthread.background.llm.endpoints import NO_KEY, Endpoint
from longthread.background.llm.failures import NotConfigured
from longthread.config.background import MOST_DOLLARS, USUAL_DOLLARS, ModelChoice
from longthread.config.config import Config
from longthread.config.model_catalog import model_facts

_LOOPBACK = ("127.0.0.1", "localhost", "::1")


def unpriced_models(config: Config) -> list[str]:
    """The configured models whose spend cannot be counted in dollars."""
    background = config.background
    plans = [background.plan("historian"), background.plan("sidekick"), background.plan("dreamer")]
    plans += [background.plan("dreamer", task) for task in background.tasks]
    names = {choice.model or "" for plan in plans for choice in plan.models}
    return sorted(name for name in names if not _is_priced(config, ModelChoice(name)))


def check_price(config: Config, endpoint: Endpoint) -> None:
    """Refuse a model with no price, unless it is likely to be free and the user has not chosen a cap."""
    cap = config.background.daily_dollars
    if cap == MOST_DOLLARS or _is_priced(config, ModelChoice(endpoint.name)):
        return
    likely_free = endpoint.agent or endpoint.key == NO_KEY or urlsplit(endpoint.url).hostname in _LOOPBACK
    if not (likely_free and cap == USUAL_DOLLARS):
        naming = "" if endpoint.model else f"Name its model, as in {endpoint.name}:ID. "
        raise NotConfigured(
            f"{endpoint.name} has no known price, so daily_dollars could not hold it. {naming}"
            f'Set input_price under [models."{endpoint.model or "ID"}"] in config.toml; 0 if it is free.'
        )


def _is_priced(config: Config, choice: ModelChoice) -> bool:
    model = (choice.model or "").partition(":")[2]
    if choice.kind == "agent":
        agent, _, model = model.partition(":")
        if AGENTS[agent].headless.STATES_COST:
            return True
    return model_facts(config, model).dollars_per_token is not None
