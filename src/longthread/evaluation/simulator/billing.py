"""Token counts, prices and the prompt cache."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import accumulate

from longthread.evaluation.simulator.request import Part, Request, chain

LOOK_BACK = 20  # positions that an Anthropic mark searches for an earlier write
PREFIX_STEP = 128  # OpenAI reports cached tokens in multiples of this
BREAKPOINTS_SEARCHED = 80
HOUR = 3600.0
HOUR_WRITE = 2.0


@dataclass(frozen=True)
class Model:
    """Limits, prices and quirks. Prices are dollars per million tokens; the cache's are multiples of the input's."""

    window: int = 200_000
    max_bytes: int = 32 * 2**20
    bytes_per_token: float = 4.0
    image_tokens: int = 1_500
    input_price: float = 3.0
    output_price: float = 15.0
    cache_read: float = 0.1
    cache_write: float = 1.25
    cache_ttl: float = 300.0
    min_cached_tokens: int = 1_024
    binds_reasoning: bool = True
    page_tokens: int = 2_000  # Anthropic's PDF guide: a page costs 1,500 to 3,000 tokens, whatever its bytes
    price_tier: tuple[int, float] | None = None  # past so many tokens, so many times the price: Haiku 5.5 has (100K, 5)
    # Models whose name holds one of these take no system message inside the history. Seen with Claude Code.
    refuses_system_messages: tuple[str, ...] = ("claude-haiku-4-5",)
    demands_reasoning: bool = False  # DeepSeek's and Kimi's thinking mode: each call comes back with its reasoning
    max_images: int | None = None  # Anthropic's vision guide: past 20 images, each has to be smaller
    cuts_silently: bool = False  # Ollama drops the oldest messages of a long prompt, and only its usage shows that
    overflow_words: str = ""  # in place of the dialect's usual ones
    caches_at_breakpoints: bool = (
        False  # openai SDK, `PromptCacheOptions`: from GPT-5.6, only there and at a prompt's end
    )
    passes: int = 1  # anthropic SDK, `BetaUsage.iterations`: a server tool reads the prompt again, and usage is the sum

    def takes_system_messages(self, name: str) -> bool:
        return not any(part in name for part in self.refuses_system_messages)

    def text_tokens(self, text: str) -> int:
        size = len(text) if text.isascii() else len(text.encode(errors="surrogatepass"))
        return math.ceil(size / self.bytes_per_token)

    def tokens(self, part: Part) -> int:
        return self.text_tokens(part.text) + part.images * self.image_tokens + part.pages * self.page_tokens


@dataclass(frozen=True)
class Usage:
    tokens: int = 0  # all input, cached or not
    cache_read: int = 0
    cache_write: int = 0
    output: int = 0
    input_cost: float = 0.0
    output_cost: float = 0.0

    @property
    def uncached(self) -> int:
        return self.tokens - self.cache_read - self.cache_write

    @property
    def cost(self) -> float:
        return self.input_cost + self.output_cost


class Till:
    """Bills requests, and remembers which prefixes are cached until when."""

    def __init__(self, model: Model, clock: Callable[[], float]) -> None:
        self._model = model
        self._clock = clock
        self._expiry: dict[bytes, float] = {}

    def bill(self, request: Request, output: int, *, by_marks: bool) -> Usage:
        model = self._model
        totals = list(accumulate(map(model.tokens, request.parts)))
        prefixes = list(accumulate(request.digests, chain, initial=request.model.encode(errors="replace")))[1:]
        if by_marks:
            read, written, write_cost = self._by_marks(request.parts, prefixes, totals)
        elif model.caches_at_breakpoints:
            read, written, write_cost = self._by_breakpoints(request, prefixes, totals)
        else:
            read, written, write_cost = self._by_prefix(prefixes, totals, _life(request) or model.cache_ttl)
        weighted = read * model.cache_read + write_cost + totals[-1] - read - written
        tier = model.price_tier[1] if model.price_tier and totals[-1] > model.price_tier[0] else 1.0
        input_cost, output_cost = weighted * model.input_price / 1e6, output * model.output_price / 1e6
        return Usage(totals[-1], read, written, output, input_cost * tier, output_cost * tier)

    def _by_marks(self, parts: list[Part], prefixes: list[bytes], totals: list[int]) -> tuple[int, int, float]:
        model, now = self._model, self._clock()
        marks = [at for at, part in enumerate(parts) if part.mark and totals[at] >= model.min_cached_tokens]
        searched = (at for mark in marks for at in range(max(0, mark - LOOK_BACK), mark + 1))
        hit = max((at for at in searched if self._expiry.get(prefixes[at], -math.inf) > now), default=None)
        read = cached = 0 if hit is None else totals[hit]
        if hit is not None:
            self._keep(prefixes[hit], now + model.cache_ttl)
        cost = 0.0
        for mark in marks:
            lifetime, price = (HOUR, HOUR_WRITE) if parts[mark].mark == "1h" else (model.cache_ttl, model.cache_write)
            self._keep(prefixes[mark], now + lifetime)
            cost += max(0, totals[mark] - cached) * price
            cached = max(cached, totals[mark])
        return read, cached - read, cost

    def _by_breakpoints(self, request: Request, prefixes: list[bytes], totals: list[int]) -> tuple[int, int, float]:
        """The latest four are written. A request looks at its own breakpoints, and where earlier prompts ended."""
        model, now = self._model, self._clock()
        marks = [at for at, part in enumerate(request.parts) if part.mark]
        keys = {at: [prefixes[at]] for at in marks[-BREAKPOINTS_SEARCHED:]}
        if (request.json.get("prompt_cache_options") or {}).get("mode") != "explicit":
            keys = {at: [*keys.get(at, []), prefix + b"end"] for at, prefix in enumerate(prefixes)}
            marks = sorted({*marks, len(prefixes) - 1})
        hits = (at for at, each in keys.items() if any(self._expiry.get(key, -math.inf) > now for key in each))
        read = max((totals[at] for at in hits), default=0)
        marks = [at for at in marks[-4:] if totals[at] >= model.min_cached_tokens]
        for at in marks:
            self._keep(keys[at][0], now + (_life(request) or model.cache_ttl))
        written = max(totals[marks[-1]] - read, 0) if marks else 0
        return read, written, written * model.cache_write

    def _by_prefix(self, prefixes: list[bytes], totals: list[int], life: float) -> tuple[int, int, float]:
        model, now = self._model, self._clock()
        if totals[-1] < model.min_cached_tokens:
            return 0, 0, 0.0
        read = 0
        for prefix, total in zip(prefixes, totals, strict=True):
            if total >= model.min_cached_tokens and self._expiry.get(prefix, -math.inf) > now:
                read = total - total % PREFIX_STEP
            self._expiry[prefix] = now + life
        written = totals[-1] - read
        return read, written, written * model.cache_write

    def _keep(self, prefix: bytes, until: float) -> None:
        self._expiry[prefix] = max(until, self._expiry.get(prefix, until))


def _life(request: Request) -> float | None:
    """openai SDK, `prompt_cache_options.ttl` and `prompt_cache_retention`."""
    asked = (request.json.get("prompt_cache_options") or {}).get("ttl") or request.json.get("prompt_cache_retention")
    return {"30m": HOUR / 2, "12h": 12 * HOUR, "24h": 24 * HOUR}.get(asked or "")
