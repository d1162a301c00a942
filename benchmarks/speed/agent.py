"""A client that sends its whole history with each request, as an agent does, but never encodes a message twice."""

import secrets
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from http.client import HTTPConnection
from urllib.parse import urlsplit

from benchmarks.speed.conversation import coding, text_size
from benchmarks.speed.provider import MODEL, Exchange, Provider
from longthread.jsontext import JsonObject, dumps

_SECRET = secrets.token_hex(16)  # LiteLLM wants a key that cannot be guessed
_TOOLS = [{"name": name, "description": name, "input_schema": {"type": "object"}} for name in ("Read", "Edit", "Bash")]
_SETUP = {"model": MODEL, "max_tokens": 8_000, "stream": True, "system": "You are a coding agent.", "tools": _TOOLS}


def key_of(name: str) -> str:
    return f"sk-ant-api-made-up-{_SECRET}-{name}"


class Agent:
    """Two of the same name and length send the same requests."""

    def __init__(
        self, provider: Provider, name: str, messages: int, script: Callable[[str], Iterator[JsonObject]] = coding
    ) -> None:
        self._provider, self.name, self._script = provider, name, script(name)
        self._settled = bytearray(dumps(_SETUP)[:-1] + b',"messages":[')  # all but the newest message
        self._question, self._reply = next(self._script), next(self._script)
        self._last_size = 0
        self.text_size = 0  # of the settled messages
        for _ in range(messages // 2):
            self._advance()

    def body(self) -> bytes:
        return b"".join(self._pieces())

    def step(self, url: str, word_gap: float = 0) -> Exchange:
        """Send the next request, and go on from its reply."""
        exchange = self._send(url, Exchange(self._reply, self._last_size, word_gap))
        self._last_size = exchange.size
        self._advance()
        return exchange

    def direct(self, word_gap: float = 0) -> Exchange:
        """The baseline: the next request, sent straight to the provider."""
        return self._send(self._provider.url, Exchange(self._reply, word_gap=word_gap))

    def _advance(self) -> None:
        for message in self._question, self._reply:
            self._settled += dumps(message) + b","
            self.text_size += text_size(message)
        self._question, self._reply = next(self._script), next(self._script)

    def _pieces(self) -> list[bytes | bytearray]:
        """The cache mark moves with the newest message, so no request is a plain extension of the last."""
        marked = [block | {"cache_control": {"type": "ephemeral"}} for block in self._question["content"]]
        return [self._settled, dumps(self._question | {"content": marked}) + b"]}"]

    def _send(self, url: str, exchange: Exchange) -> Exchange:
        pieces, address = self._pieces(), urlsplit(url)
        headers = {
            "Content-Type": "application/json",
            "Content-Length": str(sum(map(len, pieces))),
            "anthropic-version": "2023-06-01",
            "x-api-key": key_of(self.name),
            "x-claude-code-session-id": self.name,
        }
        self._provider.expected[key_of(self.name)] = exchange
        with closing(HTTPConnection(address.netloc, timeout=600)) as connection:
            connection.connect()
            exchange.sent = time.perf_counter()
            connection.request("POST", f"{address.path}/v1/messages", pieces, headers)
            response, answer = connection.getresponse(), b""
            while chunk := response.read1():
                exchange.words_read += [time.perf_counter()] * chunk.count(b'"text_delta"')
                answer += chunk
            exchange.answered = time.perf_counter()
        if not (response.status == 200 and exchange.arrived and b"message_stop" in answer):
            raise RuntimeError(f"A request did not get through {address.netloc}: {response.status} {answer[:500]!r}")
        return exchange
