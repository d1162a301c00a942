"""One module per API dialect. Each holds the provider's side of it, then the client's."""

from collections.abc import Iterator, Sequence
from typing import Protocol

from longthread.core.turns import Reply, Tool, Turn
from longthread.evaluation.simulator.billing import Model, Usage
from longthread.evaluation.simulator.dialects import anthropic, chat, gemini, responses
from longthread.evaluation.simulator.request import Json, Refusal, Request


class Dialect(Protocol):
    PATH: str
    CALL_PREFIX: str
    CACHES_BY_MARKS: bool

    def parse(self, body: Json, model: Model) -> Request:
        """Read a request, or raise the `Refusal` that it has earned."""

    def overflow(self, tokens: int, window: int) -> Refusal: ...

    def too_many_images(self, most: int) -> Refusal: ...

    def error(self, refusal: Refusal) -> Json: ...

    def sign(self, request: Request, reply: Reply) -> str:
        """The signature that goes with a reply, if any."""

    def answer(self, request: Request, reply: Reply, usage: Usage, serial: str) -> Json: ...

    def events(self, request: Request, answer: Json) -> Iterator[Json | str]:
        """The same answer as a stream."""

    def write(self, system: str, tools: Sequence[Tool], turns: Sequence[Turn], stream: bool) -> Json:
        """A request as an agent would write it, less the model's name."""

    def read(self, answer: Json) -> Reply: ...

    def join(self, events: list[Json]) -> Json:
        """Undo `events`, as far as `read` needs."""


DIALECTS: dict[str, Dialect] = {"anthropic": anthropic, "chat": chat, "responses": responses, "gemini": gemini}
