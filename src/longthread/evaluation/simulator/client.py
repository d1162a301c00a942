"""A scripted agent: it keeps a history and sends all of it with every request."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from http.client import HTTPConnection
from typing import Self
from urllib.parse import urlsplit

from longthread.core.turns import Reply, Tool, Turn
from longthread.evaluation.simulator.codec import decode, encode
from longthread.evaluation.simulator.dialects import DIALECTS
from longthread.evaluation.simulator.request import Json, Request
from longthread.evaluation.simulator.routes import path_for

Transport = Callable[[bytes], tuple[int, bytes]]

_FILE_TOOLS = (
    Tool("read", "Read the file at `path`."),
    Tool("write", "Write `content` to the file at `path`."),
    Tool("edit", "Replace `oldText` with `newText` in the file at `path`."),
    Tool("bash", "Run `command` in a shell."),
)


class Refused(Exception):
    def __init__(self, status: int, body: bytes) -> None:
        super().__init__(f"HTTP {status}: {body.decode(errors='replace')}")
        self.status, self.body = status, body


@dataclass
class Playback:
    """A script that says whatever it was last given."""

    reply: Reply = field(default_factory=lambda: Reply("OK."))

    def __call__(self, request: Request) -> Reply:
        return self.reply


@dataclass
class Client:
    dialect: str
    target: Transport | str  # a transport, or a base URL
    model: str = "simulated"
    system: str = "You are a coding agent. Use the tools to do what the user asks."
    tools: Sequence[Tool] = _FILE_TOOLS
    stream: bool = False
    headers: Mapping[str, str] = field(default_factory=dict)  # sent to a URL only
    extra: Json = field(default_factory=dict)  # more top-level fields
    turns: list[Turn] = field(default_factory=list)

    def body(self) -> bytes:
        """The request that the history makes now."""
        body = DIALECTS[self.dialect].write(self.system, self.tools, self.turns, self.stream)
        return encode({"model": self.model} | body | self.extra)

    def send(self, *turns: Turn) -> Reply:
        """Add `turns` to the history, send it, and add the reply. After a refusal, `send()` tries again."""
        self.turns += turns
        status, answer = self._post(self.body())
        if status != 200:
            raise Refused(status, answer)
        dialect = DIALECTS[self.dialect]
        # A transport has no path, which is where Gemini asks for a stream.
        is_whole = not self.stream or (self.dialect == "gemini" and answer.startswith(b"{"))
        reply = dialect.read(decode(answer) if is_whole else dialect.join(_events(answer)))
        self.turns.append(reply)
        return reply

    def play(self, turns: Iterable[Turn], playback: Playback) -> Iterator[Reply]:
        """Act out a conversation against a provider whose script is `playback`: one request for each reply in it."""
        for turn in turns:
            if isinstance(turn, Reply):
                playback.reply = turn
                yield self.send()
            else:
                self.turns.append(turn)

    def retry(self) -> Reply:
        """Forget the last reply and ask again."""
        self.rewind(max(index for index, turn in enumerate(self.turns) if isinstance(turn, Reply)))
        return self.send()

    def rewind(self, length: int) -> None:
        """Keep only the first `length` turns."""
        del self.turns[length:]

    def fork(self, length: int | None = None) -> Self:
        """Another client that starts from the first `length` turns, or from all."""
        return replace(self, turns=self.turns[:length])

    def _post(self, body: bytes) -> tuple[int, bytes]:
        if not isinstance(self.target, str):
            return self.target(body)
        url = urlsplit(self.target)
        with closing(HTTPConnection(url.netloc, timeout=60)) as connection:
            path = url.path.rstrip("/") + path_for(self.dialect, self.model, stream=self.stream)
            connection.request("POST", path, body, {"content-type": "application/json", **self.headers})
            response = connection.getresponse()
            return response.status, response.read()


def _events(stream: bytes) -> list[Json]:
    return [decode(line.removeprefix(b"data:")) for line in stream.splitlines() if line.startswith(b"data: {")]
