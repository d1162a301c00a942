"""A background model that does as it is told, over real HTTP on a loopback port.

    with ScriptedModel(calls(Call("merge", {"ids": [1, 2]})), http_error(429, retry_after=0), "Done.") as model:
        model.configure(home)                  # or put model.table("anthropic", idle_timeout=1) in a config
        ...
        assert "Merged" in model.requests[-1].text

It takes one step a request, and repeats the last for ever. A step is text, a `Reply`, a fault from this module, or a
function from the simulator's `Request` to one of those. The simulator refuses requests that a provider would.
"""

import json
import threading
from collections import deque
from dataclasses import dataclass

from longthread.evaluation.simulator import Call, Provider, Reply, Response, Server

__all__ = ["HANG", "KINDS", "Call", "Reply", "ScriptedModel", "calls", "cut", "drip", "http_error", "stall"]

KINDS = ("anthropic", "openai", "openai-chat", "google")
HANG = object()  # no byte of an answer


@dataclass(frozen=True)
class _Paced:
    reply: Reply | str
    pause: float = 0.0  # seconds before each event
    ending: str = "whole"


def calls(*each):
    return Reply(calls=each)


def http_error(status, message="Scripted failure.", retry_after=None):
    headers = {"content-type": "application/json"} | ({} if retry_after is None else {"retry-after": str(retry_after)})
    body = {"type": "error", "error": {"type": "api_error", "code": status, "message": message}}
    return Response(status, [json.dumps(body).encode()], headers)


def drip(reply, pause):
    return _Paced(reply, pause)


def cut(reply, *, cleanly=False):
    """Half the stream. Then the connection drops, or the response ends as if all were well."""
    return _Paced(reply, ending="clean" if cleanly else "drop")


def stall(reply):
    """Half the stream, then silence."""
    return _Paced(reply, ending="stall")


class ScriptedModel(Provider):
    def __init__(self, *steps):
        super().__init__(self._step)
        self.play(*steps or ["OK."])
        self.asked = threading.Event()
        self._closed, self._thread = threading.Event(), threading.local()
        self._server = Server(self)
        self.url = self._server.url

    def __enter__(self):
        self._server.__enter__()
        return self

    def __exit__(self, *exception):
        self._closed.set()
        self._server.__exit__()

    def play(self, *steps):
        self._steps = deque(steps)

    @property
    def requests(self):
        return [record.request for record in self.records]

    def table(self, kind="openai-chat", model="scripted", **settings):
        lines = {"model": f"{kind}:{model}", "url": self.url, **settings}
        return "[background]\n" + "".join(f"{key} = {json.dumps(value)}\n" for key, value in lines.items())

    def configure(self, home, kind="openai-chat", model="scripted", **settings):
        """Add the `[background]` table to the end of the config."""
        with home.config_file.open("a") as config:
            config.write("\n" + self.table(kind, model, **settings))

    def handle(self, path, body, headers=None):
        self._thread.pace = None
        response = super().handle(path, body, headers)
        if pace := self._thread.pace:
            response.chunks = self._paced(list(response.chunks), pace)
        return response

    def _step(self, request):
        with self._lock:
            step = self._steps.popleft() if len(self._steps) > 1 else self._steps[0]
        self.asked.set()
        step = step(request) if callable(step) else step
        if step is HANG:
            self._closed.wait()
            raise ConnectionAbortedError
        if isinstance(step, _Paced):
            self._thread.pace = step
            return step.reply
        return step

    def _paced(self, chunks, pace):
        for chunk in chunks if pace.ending == "whole" else chunks[: len(chunks) // 2]:
            self._closed.wait(pace.pause)
            yield chunk
        if pace.ending == "stall":
            self._closed.wait()
        if pace.ending in ("stall", "drop"):
            raise ConnectionAbortedError
