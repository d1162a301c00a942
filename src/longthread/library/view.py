"""One request, for an agent that calls its SDK itself."""

import time
from collections.abc import Iterator, Mapping
from typing import Any, Self

from pydantic import BaseModel

from longthread.core.agents.headers import Caller
from longthread.core.dialects.dialect import Dialect
from longthread.core.dialects.refusals import read_refusal
from longthread.core.dialects.request import BadRequest
from longthread.engine.engine import Incoming, Turn
from longthread.errors import UserError
from longthread.jsontext import JsonObject, as_object, dumps, loads
from longthread.library.arguments import plain, request_body
from longthread.library.runtime import Runtime
from longthread.store.projects import Checkout


class View:
    """What to send in place of the whole history. `Session.prepare` makes it."""

    arguments: dict[str, Any]
    """The keyword arguments for the SDK: those that were given, with other messages."""

    _runtime: Runtime
    _turn: Turn
    _is_recorded: bool

    @classmethod
    def _of(cls, runtime: Runtime, turn: Turn, given: Mapping[str, Any]) -> Self:
        view, key = cls(), turn.incoming.dialect.key
        view._runtime, view._turn, view._is_recorded = runtime, turn, False
        view.arguments = {**given, **{name: value for name, value in loads(turn.body).items() if name == key}}
        return view

    def record(self, response: object) -> None:
        """Store the reply and its usage. Give the SDK's response, its JSON as a dict, or a list of a stream's events.

        Only the first call counts.
        """
        dialect = self._turn.incoming.dialect
        if isinstance(response, BaseModel | Mapping):
            answer = dialect.read_answer(plain(response, "response"))
        elif isinstance(response, list | tuple):
            answer = dialect.read_stream(list(map(as_object, plain(response, "response"))))
        else:
            raise UserError(
                f"A {type(response).__name__} cannot be recorded. "
                "Give the SDK's response; of a stream, give its final response or a list of its events."
            )
        if not self._is_recorded:
            self._is_recorded = True
            self._runtime.engine.record(self._turn, answer, time.time())

    def retry(self, error: BaseException) -> "View":
        """Another view, after the SDK's error for an overflow or a broken signature. Any other is raised again."""
        refusal = read_refusal(*_status_and_body(error))
        turn = self._runtime.engine.retry(self._turn, refusal, time.time()) if refusal else None
        if not turn:
            raise error
        return self._of(self._runtime, turn, self.arguments)


def prepare_view(runtime: Runtime, checkout: Checkout, caller: Caller, dialect: Dialect, given: JsonObject) -> View:
    given = {name: _lasting(value) for name, value in given.items()}
    try:
        body = dumps(request_body(dialect, given))
        return View._of(runtime, runtime.prepare(Incoming(dialect, body, checkout, dialect.name, caller)), given)
    except RecursionError:
        raise UserError("The arguments are nested too deeply, or hold themselves. Flatten them.") from None
    except BadRequest as fault:
        raise UserError(str(fault)) from None


def _lasting(value: object) -> object:
    """Reading a generator uses it up, and the SDK has yet to read it."""
    return list(value) if isinstance(value, Iterator) else value


def _status_and_body(error: BaseException) -> tuple[int, bytes]:
    """As the SDKs of Anthropic, OpenAI and Google keep them. An error inside a stream came with a 200."""
    statuses = (getattr(error, name, None) for name in ("status_code", "code"))
    status = next((status for status in statuses if isinstance(status, int)), 200)
    body = getattr(error, "body", None) or getattr(error, "details", None)
    return status, dumps(plain(body))
