"""A provider for long histories. It bills as the simulator's does, but reads only what a request adds to the last.

Reading every request whole would take time by the square of a session's length.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import count

from longthread.core.dialects import DIALECTS as WIRE
from longthread.core.dialects.request import Prefix, split
from longthread.evaluation.replay.needs import Context
from longthread.evaluation.simulator import DIALECTS, Model, Reply, Request
from longthread.evaluation.simulator.billing import PREFIX_STEP, Till, Usage
from longthread.evaluation.simulator.codec import decode, encode
from longthread.evaluation.simulator.request import Refusal


@dataclass
class Clock:
    now: float = 0.0

    def __call__(self) -> float:
        return self.now


@dataclass(frozen=True)
class _Answered:
    body: bytes
    prefix: Prefix  # all but its last message, whose cache mark will move on
    tokens: int
    time: float
    till_has_seen_it: bool


class Meter:
    """A transport for one client. `script` chooses each reply, and may look at `context` to do so."""

    def __init__(self, dialect: str, model: Model, clock: Clock, script: Callable[[], Reply]) -> None:
        self.bills: list[Usage] = []
        self.context = Context()
        self._dialect, self._wire, self._clock, self._script = DIALECTS[dialect], WIRE[dialect], clock, script
        self._model = replace(model, binds_reasoning=False)  # to check a signature takes the whole request
        self._till_clock, self._serials = Clock(), count(1)
        self._till = Till(model, self._till_clock)
        self._last: _Answered | None = None

    def __call__(self, body: bytes) -> tuple[int, bytes]:
        candidates: Sequence[_Answered] = [self._last] if self._last and self._last.prefix.ends else []
        sent, last = split(self._wire, body, candidates)
        assert sent
        known = len(last.prefix.ends) + 1 if last else 0
        try:
            if last and len(sent) > known:
                stand_in = encode(self._wire.message("user", ["-"]))
                request = self._parse(sent.with_messages([stand_in, sent.raw(known, len(sent))]))
                added = replace(request, parts=request.parts[len(self._parse(sent.with_messages([stand_in])).parts) :])
                usage = self._bill_growth(last, self._checked(added, last.tokens))
                self.context.add(added.text)
            else:
                self._checked(request := self._parse(body), 0)
                usage, last, self.context = self._bill_whole(request), None, Context(request.text)
        except Refusal as refusal:
            return refusal.status, encode(self._dialect.error(refusal))
        prefix = sent.prefix(len(sent) - 1) if len(sent) > 1 else Prefix(sent.ends[:0], 0)
        self._last = _Answered(body, prefix, usage.tokens, self._clock.now, till_has_seen_it=not last)
        return 200, self._answer(request, usage)

    def _parse(self, body: bytes) -> Request:
        return self._dialect.parse(decode(body), self._model)

    def _checked(self, request: Request, earlier: int) -> int:
        tokens = earlier + sum(map(self._model.tokens, request.parts))
        if tokens > self._model.window:
            raise self._dialect.overflow(tokens, self._model.window)
        return tokens

    def _bill_growth(self, last: _Answered, tokens: int) -> Usage:
        model = self._model
        is_cached = last.tokens >= model.min_cached_tokens and self._clock.now - last.time < model.cache_ttl
        read = last.tokens - (0 if self._dialect.CACHES_BY_MARKS else last.tokens % PREFIX_STEP) if is_cached else 0
        written = tokens - read if tokens >= model.min_cached_tokens else 0
        weighted = read * model.cache_read + written * model.cache_write + tokens - read - written
        return Usage(tokens, read, written, input_cost=weighted * model.input_price / 1e6)

    def _bill_whole(self, request: Request) -> Usage:
        by_marks = self._dialect.CACHES_BY_MARKS
        if self._last and not self._last.till_has_seen_it:  # so that it knows what the cache holds
            self._till_clock.now = self._last.time
            self._till.bill(self._parse(self._last.body), 0, by_marks=by_marks)
        self._till_clock.now = self._clock.now
        return self._till.bill(request, 0, by_marks=by_marks)

    def _answer(self, request: Request, usage: Usage) -> bytes:
        reply, model = self._script(), self._model
        output = model.text_tokens(reply.reasoning + reply.text + "".join(call.json for call in reply.calls))
        self.bills.append(usage := replace(usage, output=output, output_cost=output * model.output_price / 1e6))
        signed = replace(reply, signature=self._dialect.sign(request, reply))
        return encode(self._dialect.answer(request, signed, usage, f"sim{next(self._serials):06}"))
