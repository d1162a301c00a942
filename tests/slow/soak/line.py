"""The agent's connection to the daemon, and a provider whose answers can be tampered with on their way."""

import threading
from contextlib import closing
from dataclasses import dataclass, field, replace
from http.client import HTTPConnection, HTTPException
from itertools import count
from urllib.parse import urlsplit

from support.daemon import PATIENCE

from longthread.evaluation.simulator import Provider, Record, Reply

KEY = "made-up-key-of-the-soak"


@dataclass
class Attempt:
    """One HTTP request of an agent."""

    reply: Reply
    tamper: object = iter  # from the chunks of the provider's answer to those that it sends
    records: list[Record] = field(default_factory=list)  # of the views that the daemon tried
    sent: bytes = b""  # the provider's last answer
    status: int | None = None  # none if no whole answer came
    answer: bytes = b""


class Line(Provider):
    def __init__(self, model, clock):
        super().__init__(lambda request: self._attempts[request.headers["x-attempt"]].reply, model, clock)
        self._attempts, self._numbers, self._one_at_a_time = {}, count(), threading.Lock()

    def post(self, url, body, headers, attempt):
        """The agent's side."""
        self._attempts[number := str(next(self._numbers))] = attempt
        parts = urlsplit(url)
        with closing(HTTPConnection(parts.netloc, timeout=PATIENCE)) as connection:
            try:
                connection.request("POST", parts.path, body, headers | {"x-attempt": number, "x-api-key": KEY})
                with connection.getresponse() as response:
                    attempt.answer, attempt.status = response.read(), response.status
            except TimeoutError:
                raise AssertionError("The daemon must answer.") from None
            except (OSError, HTTPException):
                pass
        return attempt

    def handle(self, path, body, headers=None):
        """The provider's side. The daemon may be killed in the middle of sending, and then there is no attempt."""
        if not (attempt := self._attempts.get(headers.get("x-attempt"))) or len(body) < int(headers["Content-Length"]):
            raise ConnectionResetError
        with self._one_at_a_time:
            response = super().handle(path, body, headers)
            attempt.records.append(self.records.pop())
        attempt.sent = response.body
        return replace(response, chunks=attempt.tamper(list(response.chunks))) if response.status == 200 else response
