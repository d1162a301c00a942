"""A provider that does next to nothing: it notes when a request has arrived, and streams a prepared reply."""

import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Self

from longthread.jsontext import JsonObject, dumps

MODEL = "claude-sonnet-4-5"
_BYTES_PER_TOKEN = 3.5


@dataclass
class Exchange:
    """One request and its reply. Times are those of `time.perf_counter`."""

    reply: JsonObject
    last_size: int = 0  # of the session's request before this one, which counts as cached
    word_gap: float = 0  # if set, the reply's text comes word by word, this many seconds apart
    size: int = 0  # of the request as the provider got it
    sent: float = 0
    arrived: float = 0
    answered: float = 0
    words_sent: list[float] = field(default_factory=list)
    words_read: list[float] = field(default_factory=list)

    @property
    def way_there(self) -> float:
        return self.arrived - self.sent

    @property
    def round_trip(self) -> float:
        return self.answered - self.sent

    @property
    def has_folded(self) -> bool:
        return self.size < self.last_size


class Provider(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.expected: dict[str, Exchange] = {}  # by API key, the one header that every proxy sends on

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    server: Provider
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    wbufsize = 1 << 16

    def handle(self) -> None:
        self._scratch = memoryview(bytearray(1 << 18))  # keeping a body would slow the baseline, and flatter a proxy
        with suppress(ConnectionError):
            super().handle()

    def do_POST(self) -> None:
        size = left = int(self.headers["Content-Length"])
        while left and (got := self.rfile.readinto(self._scratch[:left])):
            left -= got
        arrived = time.perf_counter()
        is_for_the_model = self.path.partition("?")[0] == "/v1/messages"
        if not (is_for_the_model and (exchange := self.server.expected.pop(self.headers["x-api-key"], None))):
            self.send_error(404)
            return
        exchange.size, exchange.arrived = size, arrived
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        for event in _events(exchange):
            text = b"event: %s\ndata: %s\n\n" % (event["type"].encode(), dumps(event))
            self.wfile.write(b"%x\r\n%s\r\n" % (len(text), text))
            if exchange.word_gap and "text" in event.get("delta", ()):
                time.sleep(exchange.word_gap)
                exchange.words_sent.append(time.perf_counter())
                self.wfile.flush()
        self.wfile.write(b"0\r\n\r\n")

    def log_message(self, format: str, *args: object) -> None:
        pass


def _events(exchange: Exchange) -> Iterator[JsonObject]:
    tokens = int(exchange.size / _BYTES_PER_TOKEN)
    read = 0 if exchange.has_folded else int(exchange.last_size / _BYTES_PER_TOKEN)
    usage = {"input_tokens": 0, "cache_read_input_tokens": read, "cache_creation_input_tokens": tokens - read}
    opening = {"id": "msg_1", "type": "message", "role": "assistant", "model": MODEL, "content": []}
    yield {"type": "message_start", "message": opening | {"usage": usage | {"output_tokens": 1}}}
    blocks = exchange.reply["content"]
    for index, block in enumerate(blocks):
        if block["type"] == "text":
            first, *rest = block["text"].split(" ") if exchange.word_gap else [block["text"]]
            deltas = [{"type": "text_delta", "text": text} for text in (first, *(f" {word}" for word in rest))]
            empty: JsonObject = {"text": ""}
        else:
            deltas, empty = (
                [{"type": "input_json_delta", "partial_json": dumps(block["input"]).decode()}],
                {"input": {}},
            )
        yield {"type": "content_block_start", "index": index, "content_block": block | empty}
        yield from ({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas)
        yield {"type": "content_block_stop", "index": index}
    reason = "end_turn" if blocks[-1]["type"] == "text" else "tool_use"
    yield {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": {"output_tokens": 50}}
    yield {"type": "message_stop"}
