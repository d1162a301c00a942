"""How much a provider takes: what is configured, and what its refusals have taught us."""

import re
from dataclasses import dataclass, replace

from longthread.config.config import Config
from longthread.config.folding import FoldingSettings
from longthread.config.model_catalog import ModelFacts, model_facts
from longthread.core.dialects.refusals import Overflow, TooManyBytes
from longthread.core.dialects.request import Request
from longthread.core.folding.presets import PRESETS, Preset
from longthread.engine.session import LiveSession
from longthread.engine.view import View
from longthread.store.providers import Limit

_MOST_BYTES = 30_000_000  # Anthropic's limit is 32 MB
_LESSON_SECONDS = 86_400  # then we try the full window again: a plan or a local server may have changed
_MARGIN = 0.95
_USUAL_REPLY = 8_192
_HOUR_MARK = re.compile(rb'"ttl"\s*:\s*"1h"')
_SMALL_PROMPT = 4_000  # below this, a provider's fixed overhead would skew the scale


@dataclass(frozen=True)
class Limits:
    facts: ModelFacts
    learned: Limit
    reply_tokens: int
    scale: float  # the provider's tokens for each of our estimated ones
    folding: FoldingSettings
    ceiling: float = float("inf")  # after a refusal: the next view has to be smaller, whatever the figures say

    @property
    def preset(self) -> Preset:
        return PRESETS[self.folding.preset]

    @property
    def window(self) -> int:
        return min(self.facts.window, self.learned.tokens or self.facts.window)

    @property
    def tokens(self) -> int:
        """The largest view, in estimated tokens."""
        usable = self.window - min(self.reply_tokens or _USUAL_REPLY, self.window // 8)
        return int(min(usable * _MARGIN / self.scale, self.ceiling))

    @property
    def bytes(self) -> int:
        return self.learned.bytes or _MOST_BYTES

    def holds(self, view: View) -> bool:
        return view.tokens <= self.tokens and len(view.body) <= self.bytes

    def can_wait(self, view: View, folded: View) -> bool:
        """Whether a view that is over the margin may grow on, because what no fold removes nearly fills the window.

        It gets half of what is really left. Otherwise every request would fold, and lose its tail and its cache.
        """
        return view.tokens <= (folded.tokens + self.window / self.scale) / 2 and len(view.body) <= self.bytes

    def after(self, refusal: Overflow | TooManyBytes, view: View, now: float) -> "Limits":
        if isinstance(refusal, TooManyBytes):
            return replace(self, learned=self.learned._replace(bytes=len(view.body) * 2 // 3, learned_at=now))
        scale = _scale(refusal.tokens, view.tokens) if refusal.tokens else self.scale
        window = refusal.window or int(view.tokens * scale * 0.8)
        learned = self.learned._replace(tokens=window, learned_at=now)
        return replace(self, learned=learned, scale=scale, ceiling=view.tokens * 0.8)


def limits_for(request: Request, live: LiveSession, config: Config, learned: Limit | None, now: float) -> Limits:
    facts = model_facts(config, request.model, hour_long_cache=_asks_for_an_hour(request))
    measured = next((record for record in reversed(live.requests) if record.measured), None)
    return Limits(
        facts,
        learned if learned and now - learned.learned_at < _LESSON_SECONDS else Limit(),
        request.reply_limit,
        _scale(measured.input, measured.view_estimate) if measured else 1.0,
        config.folding,
    )


def _scale(counted: int, estimated: int) -> float:
    # Bounded, because some servers truncate silently and others add up the rounds of their own tools.
    return min(max((counted + _SMALL_PROMPT) / (estimated + _SMALL_PROMPT), 0.75), 3.0)


def _asks_for_an_hour(request: Request) -> bool:
    return bool(_HOUR_MARK.search(request.raw(len(request) - 1) + request.fields.get("cache_control", b"")))
