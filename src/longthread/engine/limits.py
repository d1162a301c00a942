"""How much a provider takes: what is configured, and what its refusals have taught us."""

from dataclasses import dataclass, replace
from typing import Any

from longthread.config.config import Config
from longthread.config.folding import FoldingSettings
from longthread.config.model_catalog import ModelFacts, model_facts
from longthread.core.agents.headers import Caller
from longthread.core.dialects.refusals import Overflow, TooManyBytes
from longthread.core.dialects.request import Request
from longthread.core.folding.presets import PRESETS, Preset
from longthread.engine.session import LiveSession
from longthread.engine.view import View
from longthread.store.providers import LESSON_SECONDS, Limit

_MOST_BYTES = 30_000_000  # Anthropic's limit is 32 MB
_MARGIN = 0.95
_HEADROOM = 1.25  # above a view that was accepted although it passed the window that we assumed
_MARKED_MESSAGES = 3  # the newest cache mark is on one of the last few
_USUAL_REPLY = 8_192
_SMALL_PROMPT = 4_000  # below this, a provider's fixed overhead would skew the scale


@dataclass(frozen=True)
class Limits:
    facts: ModelFacts
    learned: Limit
    reply_tokens: int
    scale: float  # the provider's tokens for each of our estimated ones
    folding: FoldingSettings
    retry_cap: float = float("inf")  # after a refusal: the next view has to be smaller, whatever the figures say

    @property
    def preset(self) -> Preset:
        return PRESETS[self.folding.preset]

    @property
    def folds_above(self) -> int:
        """The user's ceiling, in the provider's tokens. If they set none, it stays below a tier of higher prices."""
        folding, tier = self.folding, self.facts.tier
        if folding.max_tokens or not tier:
            return folding.ceiling
        return max(min(folding.ceiling, int(tier.start * _MARGIN)), folding.min_tokens)

    @property
    def window(self) -> int:
        return min(self.facts.window, self.learned.tokens or self.facts.window)

    @property
    def tokens(self) -> int:
        """The largest view, in estimated tokens."""
        usable = self.window - min(self.reply_tokens or _USUAL_REPLY, self.window // 8)
        return int(min(usable * _MARGIN / self.scale, self.retry_cap))

    @property
    def bytes(self) -> int:
        return self.learned.bytes or _MOST_BYTES

    @property
    def is_assumed(self) -> bool:
        """True if the window comes from a catalog or a default, and not from the user or the provider."""
        return not (self.facts.is_configured or self.learned.tokens)

    def with_lesson(self, **changes: Any) -> "Limits":
        return replace(self, learned=self.learned._replace(**changes))

    def holds(self, view: View) -> bool:
        return view.tokens <= self.tokens and len(view.body) <= self.bytes

    def can_wait(self, view: View, folded: View) -> bool:
        """Whether a view that is over the margin may grow on, because what no fold removes nearly fills the window.

        It gets half of what is really left. Otherwise every request would fold, and lose its tail and its cache.
        """
        return view.tokens <= (folded.tokens + self.window / self.scale) / 2 and len(view.body) <= self.bytes

    def after(self, refusal: Overflow | TooManyBytes, view: View, now: float) -> "Limits":
        if isinstance(refusal, TooManyBytes):
            return self.with_lesson(bytes=len(view.body) * 2 // 3, learned_at=now)
        scale = _scale(refusal.tokens, view.tokens) if refusal.tokens else self.scale
        window = refusal.window or int(view.tokens * scale * 0.8)
        learned = self.learned._replace(tokens=window, learned_at=now)
        return replace(self, learned=learned, scale=scale, retry_cap=view.tokens * 0.8)


def limits_for(
    request: Request, caller: Caller, live: LiveSession, config: Config, learned: Limit, now: float
) -> Limits:
    newest = request.raw(max(len(request) - _MARKED_MESSAGES, 0), len(request))
    cache = request.dialect.cache_life(request.fields, newest)
    long_window = caller.asks_for_long_window or b"context-1m" in request.fields.get("anthropic_beta", b"")
    facts = model_facts(config, model := request.model, cache, long_window=long_window)
    if now - learned.learned_at >= LESSON_SECONDS:
        learned = Limit(demands_reasoning=learned.demands_reasoning)
    measured = [record for record in live.requests or live.parent_requests if record.measured]
    accepted = max((min(each.input, each.view_estimate * 2) for each in measured if each.model == model), default=0)
    if accepted > facts.window and not facts.is_configured:
        facts = replace(facts, window=int(accepted * _HEADROOM))
    # A prompt that was cut in silence counts too few tokens, and so says nothing of the scale.
    whole = (each for each in reversed(measured) if not learned.tokens or each.view_estimate <= learned.tokens)
    scale = next((_scale(each.input, each.view_estimate) for each in whole), 1.0)
    return Limits(facts, learned, request.reply_limit, scale, config.folding)


def _scale(counted: int, estimated: int) -> float:
    # Bounded, because some servers truncate silently and others add up the rounds of their own tools.
    return min(max((counted + _SMALL_PROMPT) / (estimated + _SMALL_PROMPT), 0.75), 3.0)
