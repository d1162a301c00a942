"""A model's window and prices: from the user's config, our own tables, the genai-prices catalog or defaults."""

import re
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import lru_cache
from typing import NamedTuple

from longthread.config.config import Config, seconds
from longthread.core.dialects.dialect import CacheLife
from longthread.core.folding.policy import Prices

_HOUR = 3_600.0
_LONG_WINDOW = 1_000_000
# The catalog lacks the window of some of these, and of all that are newer than it.
_GEMINI_TEXT_MODEL = re.compile(r"gemini-(?!.*(?:image|tts|audio|live|embedding|computer))(?:[2-9]|pro-latest|flash)")
_GEMINI_WINDOW = 1_048_576
# Bedrock and Vertex AI wrap Claude's names: `us.anthropic.claude-haiku-4-5-20251001-v1:0`, `claude-haiku-4-5@20251001`.
_CLOUD_NAME = re.compile(r"(?:[a-z-]+\.)?(?:anthropic\.)?(claude-[\w-]+?)(?:-v\d+(?::\d+)?|@\w+)?(?:\[1m\])?")
# The windows that Codex uses (`codex debug models --bundled`). The API takes more, but at twice the price.
_CODEX_WINDOWS = {
    **dict.fromkeys(("gpt-6.3-astra", "gpt-6.2-astra", "gpt-6-astra", "gpt-6-sol", "gpt-6-luna"), 272_000),
    **dict.fromkeys(("gpt-5.6-sol", "gpt-5.6-terra", "gpt-5.6-luna", "gpt-5.5"), 272_000),
    **dict.fromkeys(("gpt-6.2-sol", "gpt-6.1-sol", "gpt-6.1-terra"), 500_000),
}


class Tier(NamedTuple):
    """Some models cost more, for the whole request, once the prompt passes a size."""

    start: int
    factor: float


@dataclass(frozen=True)
class ModelFacts:
    window: int = 200_000
    prices: Prices = field(default_factory=Prices)
    cache_ttl: float = 300.0
    dollars_per_token: float | None = None
    tier: Tier | None = None
    is_configured: bool = False  # the user has set the window, so it is no assumption of ours

    def surcharge(self, tokens: int) -> float:
        """The factor on all prices of a request of this size."""
        return self.tier.factor if self.tier and tokens > self.tier.start else 1.0


# Newer than the catalog. A test compares these with what Claude Code itself reports.
_NEWER_MODELS = {
    "claude-fable-5-2": ModelFacts(1_000_000, Prices(read=0.025), dollars_per_token=8e-6),
    "claude-opus-5-6": ModelFacts(1_000_000, Prices(read=0.05), dollars_per_token=4e-6),
    "claude-sonnet-5-6": ModelFacts(1_000_000, Prices(read=0.05), dollars_per_token=2e-6),
}


def model_facts(config: Config, model: str, cache: CacheLife | None = None, *, long_window: bool = False) -> ModelFacts:
    """What the request asks for, a cache's life or the long window, comes before the catalog."""
    facts = _known_facts(model)
    if cache:
        write = cache.write_price or facts.prices.write
        facts = replace(facts, prices=replace(facts.prices, write=write), cache_ttl=cache.seconds)
    if long_window:
        facts = replace(facts, window=max(facts.window, _LONG_WINDOW))
    if not (given := config.models.get(model)):
        return facts
    prices = {"read": given.cache_read, "write": given.cache_write, "output": given.output}
    return ModelFacts(
        given.window or facts.window,
        replace(facts.prices, **{name: price for name, price in prices.items() if price is not None}),
        seconds(given.cache_ttl) if given.cache_ttl else facts.cache_ttl,
        facts.dollars_per_token if given.input_price is None else given.input_price / 1e6,
        facts.tier if given.input_price is None else None,
        is_configured=bool(given.window),
    )


@lru_cache(maxsize=256)
def _known_facts(model: str) -> ModelFacts:
    name = model.rpartition("/")[2]
    if wrapped := _CLOUD_NAME.fullmatch(name):
        name = wrapped[1]
    facts = _NEWER_MODELS.get(name) or _from_catalog(name)
    return replace(facts, window=_CODEX_WINDOWS.get(name, facts.window))


def _from_catalog(name: str) -> ModelFacts:
    from genai_prices.data_snapshot import get_snapshot  # slow to import, and most commands never need it

    unknown = ModelFacts(_GEMINI_WINDOW) if _GEMINI_TEXT_MODEL.match(name) else ModelFacts()
    try:
        provider, info = get_snapshot().find_provider_model(name, None, None, None)
    except LookupError:
        return unknown
    listed = info.get_prices(datetime.now(UTC))

    def dollars(kind: str) -> float:
        price = getattr(listed, f"{kind}_mtok", None)
        return float(getattr(price, "base", price) or 0)

    window = info.context_window or unknown.window
    if not (base := dollars("input")):
        return replace(unknown, window=window)
    prices = Prices(*((dollars(kind) or base) / base for kind in ("cache_read", "cache_write", "output")))
    # Automatic caches promise no lifetime. Assuming a short one would give up caches that are still warm.
    life = unknown.cache_ttl if provider.id == "anthropic" else _HOUR
    tiers = (Tier(tier.start, float(tier.price) / base) for tier in getattr(listed.input_mtok, "tiers", ()))
    return ModelFacts(window, prices, life, base / 1e6, min(tiers, default=None))
