"""A short session on a real provider, taken through a fold by the real engine. Its store is thrown away."""

import random
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import httpx2

from longthread.background.llm.endpoints import Endpoint
from longthread.config.config import Config
from longthread.core.dialects import DIALECTS
from longthread.core.dialects.answers import read_answer
from longthread.core.dialects.dialect import Usage, is_early_claude
from longthread.core.dialects.refusals import Refusal, read_refusal
from longthread.core.dialects.rounds import CallOutput
from longthread.core.messages import Call, Reasoning
from longthread.engine.engine import Engine, Incoming
from longthread.engine.exchange import Exchange
from longthread.errors import UserError
from longthread.jsontext import JsonObject, dumps
from longthread.store.connect import open_database
from longthread.store.controls import add_control
from longthread.store.projects import register_checkout

REQUESTS, FOLD_AT = 7, 4  # the fold comes inside the tool loop, with requests on both sides to show the cache
MOST_INPUT, MOST_OUTPUT = 100_000, REQUESTS * 2_048  # tokens, for all requests together

_TASK = "Read the pages of the log with read_page: page 1, then 2, and so on up to 9. Think first. One call per reply."
_TOOL: tuple[JsonObject, JsonObject] = (
    {"name": "read_page", "description": "Gives one page of the log."},
    {"type": "object", "properties": {"page": {"type": "integer"}}, "required": ["page"]},
)
_WORDS = ("the", "worker", "started", "stopped", "queue", "after", "retry", "request", "failed", "store", "with", "job")


class _Api(NamedTuple):
    dialect: str
    path: str
    key_header: str
    key_prefix: str
    envelope: Callable[[str], JsonObject]


def _anthropic(model: str) -> JsonObject:
    thinking = {"type": "enabled", "budget_tokens": 1_024} if is_early_claude(model) else {"type": "adaptive"}
    return {"model": model, "max_tokens": 2_048, "thinking": thinking, "cache_control": {"type": "ephemeral"}}


def _responses(model: str) -> JsonObject:
    return {"model": model, "max_output_tokens": 2_048, "store": False, "include": ["reasoning.encrypted_content"]}


def _chat(model: str) -> JsonObject:
    return {"model": model, "max_completion_tokens": 2_048}


def _gemini(model: str) -> JsonObject:
    return {"generationConfig": {"maxOutputTokens": 2_048}}


_APIS = {
    "anthropic": _Api("anthropic", "/v1/messages", "x-api-key", "", _anthropic),
    "openai": _Api("responses", "/responses", "authorization", "Bearer ", _responses),
    "openai-chat": _Api("chat", "/chat/completions", "authorization", "Bearer ", _chat),
    "google": _Api("gemini", "/v1beta/models/{model}:generateContent", "x-goog-api-key", "", _gemini),
}


@dataclass
class Observed:
    """One request of the session."""

    fold: int = 0
    estimate: int = 0  # ours, of the view that was sent last
    usage: Usage | None = None
    has_reasoning: bool = False  # in its reply
    refusals: list[Refusal | None] = field(default_factory=list)  # of the views that were sent, cured or not
    error: str = ""  # the provider's last word, if it accepted no view


def run_live(endpoint: Endpoint) -> list[Observed]:
    """It stops at the first request for which the provider accepts no view."""
    api = _APIS[endpoint.kind]
    headers = {api.key_header: api.key_prefix + endpoint.key, "anthropic-version": "2023-06-01"}
    with (
        TemporaryDirectory(prefix="longthread-live-") as folder,
        open_database(Path(folder, "live.db")) as database,
        httpx2.Client(headers=headers | {"content-type": "application/json"}, timeout=180) as client,
    ):
        session = _Session(Engine(database, Config()), Path(folder), endpoint, client)
        while len(session.observed) < REQUESTS and session.step():
            pass
        return session.observed


class _Session:
    def __init__(self, engine: Engine, folder: Path, endpoint: Endpoint, client: httpx2.Client) -> None:
        self._engine, self._endpoint, self._client = engine, endpoint, client
        self._api, self._checkout = _APIS[endpoint.kind], register_checkout(engine.database, folder)
        self._dialect, self._path = DIALECTS[self._api.dialect], self._api.path.format(model=endpoint.model)
        # Providers cache no prompt under a few thousand tokens.
        self._history = [self._dialect.message("user", [f"{_TASK}\n\nYesterday's log:\n{_page(400)}"])]
        self.observed: list[Observed] = []

    def step(self) -> bool:
        dialect, seen = self._dialect, Observed()
        self.observed.append(seen)
        body = self._api.envelope(self._endpoint.model) | {"tools": dialect.offer([_TOOL]), dialect.key: self._history}
        incoming = Incoming(dialect, dumps(body), self._checkout, "live", path=self._path)
        exchange = Exchange.prepare(self._engine, incoming)
        status, raw = exchange.run(self._send)
        attempt, answer = exchange.attempt, read_answer(dialect, raw)
        if status != 200 or not answer.items or not attempt.managed:
            seen.error = f"HTTP {status}: {raw[:300].decode(errors='replace')}".replace(self._endpoint.key, "KEY")
            return False
        reply = list(map(dialect.read, answer.items))
        seen.fold, seen.estimate, seen.usage = attempt.fold, attempt.managed.view.tokens, answer.usage
        parts = (part for message in reply for part in message.parts)
        seen.has_reasoning = b'"thoughtSignature"' in raw or any(isinstance(part, Reasoning) for part in parts)
        self._go_on(answer.items, [call for message in reply for call in message.calls])
        if len(self.observed) == FOLD_AT:
            add_control(self._engine.database, attempt.managed.live.id, "fold", attempt.managed.live.tip)
        return True

    def _go_on(self, reply: list[JsonObject], calls: list[Call]) -> None:
        # However many calls the model makes, one page is added, so the cost stays within what we have named.
        outputs = [CallOutput(call, "Ask later." if at else _page(100), False) for at, call in enumerate(calls)]
        self._history += reply
        if calls:
            self._history += self._dialect.rounds.results(reply, outputs, [])
        else:
            self._history.append(self._dialect.message("user", [f"{_page(100)}\n\nNow read the next page."]))

    def _send(self, body: bytes) -> tuple[int, bytes]:
        try:
            response = self._client.post(self._endpoint.url + self._path, content=body)
        except httpx2.HTTPError as fault:
            cause = f"No answer from {self._endpoint.url} ({type(fault).__name__})."
            raise UserError(f"{cause} Check the address and your network.") from None
        if not response.is_success:
            self.observed[-1].refusals.append(read_refusal(response.status_code, response.content))
        return response.status_code, response.content


def _page(lines: int) -> str:
    """New text each time, so that no earlier run's cache can answer for this one."""
    return "\n".join(" ".join(random.choices(_WORDS, k=10)) for _ in range(lines))
