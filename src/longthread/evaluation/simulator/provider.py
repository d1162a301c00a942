"""The provider itself: bytes in, bytes out, and a record of each request."""

import gzip
import threading
import time
import zlib
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from itertools import count

import zstandard

from longthread.core.turns import Reply
from longthread.evaluation.simulator import bedrock
from longthread.evaluation.simulator.billing import Model, Till, Usage
from longthread.evaluation.simulator.codec import decode, encode
from longthread.evaluation.simulator.dialects import DIALECTS, anthropic, responses
from longthread.evaluation.simulator.request import Json, Refusal, Request
from longthread.evaluation.simulator.routes import Route, find_route
from longthread.evaluation.simulator.stored import Stored

_DECODERS: dict[str, Callable[[bytes], bytes]] = {
    "identity": bytes,
    "gzip": gzip.decompress,
    "zstd": lambda body: zstandard.ZstdDecompressor().decompressobj().decompress(body),
}


@dataclass
class Response:
    """An HTTP answer. A script may return one to stage a fault; with a generator for `chunks` it sets the pace too."""

    status: int
    chunks: Iterable[bytes]
    headers: dict[str, str] = field(default_factory=lambda: {"content-type": "application/json"})

    @property
    def body(self) -> bytes:
        return b"".join(self.chunks)


Script = Callable[[Request], Reply | Response | str]


@dataclass
class Record:
    """One request and what became of it."""

    path: str
    headers: Mapping[str, str]
    body: bytes  # decompressed
    request: Request | None = None
    refusal: str | None = None
    reply: Reply | None = None
    usage: Usage = field(default_factory=Usage)
    cut_tokens: int = 0  # left out of `request` without a word

    @property
    def accepted(self) -> bool:
        return self.refusal is None

    @property
    def text(self) -> str:
        return self.request.text if self.request else ""


class Provider:
    def __init__(
        self,
        script: Script = lambda request: "OK.",
        model: Model | None = None,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self.script = script
        self.model = model or Model()
        self.records: list[Record] = []
        self._till = Till(self.model, clock)
        self._stored = Stored()
        self._serials = count(1)
        self._lock = threading.Lock()

    @property
    def refusals(self) -> list[str]:
        return [record.refusal for record in self.records if record.refusal]

    @property
    def cost(self) -> float:
        return sum(record.usage.cost for record in self.records)

    def transport(self, dialect: str) -> Callable[[bytes], tuple[int, bytes]]:
        """A way for a `Client` to reach this provider with no socket."""

        def send(body: bytes) -> tuple[int, bytes]:
            response = self.handle(DIALECTS[dialect].PATH, body)
            return response.status, response.body

        return send

    def handle(self, path: str, body: bytes, headers: Mapping[str, str] | None = None) -> Response:
        record = Record(path, {name.lower(): value for name, value in (headers or {}).items()}, body)
        self.records.append(record)
        route = find_route(path)
        try:
            if route is None:
                raise Refusal(f"No such route: {path.partition('?')[0]}", 404)
            request = record.request = self._parse(route, record)
            tokens = sum(map(self.model.tokens, request.parts))
            if route.count_field:
                return Response(200, [encode({route.count_field: tokens})])
            self._check_size(route, request, tokens, record)
        except Refusal as refusal:
            record.refusal = refusal.message
            dialect = route.dialect if route else DIALECTS["anthropic"]
            error = {"message": refusal.message} if route and route.is_bedrock else dialect.error(refusal)
            return Response(refusal.status, [encode(error)])
        reply = self.script(request)
        if isinstance(reply, Response):
            return reply
        return self._answer(route, request, Reply(reply) if isinstance(reply, str) else reply, record)

    def _check_size(self, route: Route, request: Request, tokens: int, record: Record) -> None:
        model = self.model
        if model.max_images is not None and sum(part.images for part in request.parts) > model.max_images:
            raise route.dialect.too_many_images(model.max_images)
        if tokens <= model.window:
            return
        if not model.cuts_silently:
            raise (
                Refusal(model.overflow_words) if model.overflow_words else route.dialect.overflow(tokens, model.window)
            )
        kept = []
        for part in request.parts[:-1]:
            if part.role != "system" and tokens - record.cut_tokens > model.window:
                record.cut_tokens += model.tokens(part)
            else:
                kept.append(part)
        request.parts = [*kept, request.parts[-1]]
        vars(request).pop("digests", None)

    def _parse(self, route: Route, record: Record) -> Request:
        if route.is_bedrock:
            bedrock.check_signature(record.path, record.headers, record.body)
        try:
            record.body = _DECODERS[record.headers.get("content-encoding", "identity")](record.body)
        except (KeyError, OSError, EOFError, zlib.error, zstandard.ZstdError) as error:
            raise Refusal(f"The body does not match its content-encoding: {error}") from error
        if len(record.body) > self.model.max_bytes:
            raise Refusal("Request exceeds the maximum allowed number of bytes.", 413)
        try:
            sent = decode(record.body)
            if route.fields and route.dialect is DIALECTS["anthropic"]:
                _check_cloud_body(route, sent)
            body = self._stored.recall(route.fields | sent)
            if not body["model"]:
                raise Refusal("model: Field required")
            request = route.dialect.parse(body, self.model)
        except KeyError as error:
            raise Refusal(f"{error.args[0]}: Field required") from error
        except (ValueError, TypeError, AttributeError, RecursionError) as error:
            raise Refusal(f"The request body is not valid: {error}") from error
        betas = (
            ",".join(sent.get("anthropic_beta", ())) if route.is_bedrock else record.headers.get("anthropic-beta", "")
        )
        if request.needs_beta not in betas:
            raise Refusal(f"This request needs the header `anthropic-beta: {request.needs_beta}`.")
        request.path, request.headers = record.path, record.headers
        return request

    def _answer(self, route: Route, request: Request, reply: Reply, record: Record) -> Response:
        dialect = route.dialect
        if self.model.demands_reasoning and reply.calls and not reply.reasoning:
            reply = replace(reply, reasoning="I need a tool.")
        output = self.model.text_tokens(reply.reasoning + reply.text + "".join(call.json for call in reply.calls))
        with self._lock:
            serial = f"sim{next(self._serials):06}"
            record.usage = self._till.bill(request, output, by_marks=dialect.CACHES_BY_MARKS)
        calls = (
            replace(call, id=call.id or f"{dialect.CALL_PREFIX}{serial}_{index}")
            for index, call in enumerate(reply.calls)
        )
        record.reply = replace(reply, calls=tuple(calls), signature=dialect.sign(request, reply))
        answer = dialect.answer(request, record.reply, record.usage, serial)
        if route.compacts:
            answer = responses.compacted(request, reply, answer)
        if self.model.passes > 1 and dialect is DIALECTS["anthropic"]:
            answer = anthropic.in_passes(answer, self.model.passes)
        self._stored.keep(request.json, answer)
        if not request.stream:
            kind, chunks = "application/json", [encode(answer)]
        elif route.is_bedrock:
            kind, chunks = bedrock.CONTENT_TYPE, [bedrock.frame(event) for event in dialect.events(request, answer)]
        elif route.streams_an_array:
            kind, chunks = "application/json", _array(dialect.events(request, answer))
        else:
            kind, chunks = "text/event-stream", [_frame(event) for event in dialect.events(request, answer)]
        return Response(200, chunks, {"content-type": kind, "request-id": f"req_{serial}"})


def _check_cloud_body(route: Route, sent: Json) -> None:
    """On Vertex AI and Bedrock, Anthropic's SDKs add the version to the body and drop what the path says."""
    if "anthropic_version" not in sent:
        raise Refusal("anthropic_version: Field required")
    if doubled := route.fields.keys() & sent.keys():
        raise Refusal(f"{min(doubled)}: Extra inputs are not permitted")


def _array(events: Iterable[Json | str]) -> list[bytes]:
    return [*((b",\r\n" if at else b"[") + encode(event) for at, event in enumerate(events)), b"]"]


def _frame(event: Json | str) -> bytes:
    if isinstance(event, str):
        return f"data: {event}\n\n".encode()
    name = f"event: {event['type']}\n" if "type" in event else ""
    return name.encode() + b"data: " + encode(event) + b"\n\n"
