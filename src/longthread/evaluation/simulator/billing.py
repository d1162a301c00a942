"""Token counts, prices and the prompt cache."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import accumulate

from longthread.evaluation.simulator.request import Part, Request, chain

LOOK_BACK = 20  # positions that an Anthropic mark searches for an earlier write
PREFIX_STEP = 128  # OpenAI reports cached tokens in multiples of this
HOUR = 3600.0
HOUR_WRITE = 2.0


@dataclass(frozen=True)
class Model:
    """Limits and prices. Prices are dollars per million tokens; the cache's are multiples of the input price."""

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

    def text_tokens(self, text: str) -> int:
        size = len(text) if text.isascii() else len(text.encode(errors="surrogatepass"))
        return math.ceil(size / self.bytes_per_token)

    def tokens(self, part: Part) -> int:
        return self.text_tokens(part.text) + part.images * self.image_tokens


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
        else:
            read, written, write_cost = self._by_prefix(prefixes, totals)
        weighted = read * model.cache_read + write_cost + totals[-1] - read - written
        return Usage(
            totals[-1], read, written, output, weighted * model.input_price / 1e6, output * model.output_price / 1e6
        )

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

    def _by_prefix(self, prefixes: list[bytes], totals: list[int]) -> tuple[int, int, float]:
        model, now = self._model, self._clock()
        if totals[-1] < model.min_cached_tokens:
            return 0, 0, 0.0
        read = 0
        for prefix, total in zip(prefixes, totals, strict=True):
            if total >= model.min_cached_tokens and self._expiry.get(prefix, -math.inf) > now:
                read = total - total % PREFIX_STEP
            self._expiry[prefix] = now + model.cache_ttl
        written = totals[-1] - read
        return read, written, written * model.cache_write

    def _keep(self, prefix: bytes, until: float) -> None:
        self._expiry[prefix] = max(until, self._expiry.get(prefix, until))
