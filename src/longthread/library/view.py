"""One request, for an agent that calls its SDK itself."""

from collections.abc import Iterator, Mapping
from copy import copy
from typing import Any, Self

from pydantic import BaseModel

from longthread.core.agents.headers import Caller
from longthread.core.dialects.dialect import Dialect
from longthread.core.dialects.request import BadRequest
from longthread.engine.engine import Incoming
from longthread.engine.exchange import Exchange
from longthread.errors import UserError
from longthread.jsontext import JsonObject, as_object, dumps, loads
from longthread.library.arguments import plain, request_body
from longthread.library.runtime import Runtime
from longthread.store.projects import Checkout


class View:
    """What to send in place of the whole history. `Session.prepare` makes it."""

    arguments: dict[str, Any]
    """The keyword arguments for the SDK: those that were given, with other messages."""

    _exchange: Exchange
    _is_recorded: bool

    @classmethod
    def _of(cls, exchange: Exchange, given: Mapping[str, Any]) -> Self:
        view, key = cls(), exchange.attempt.incoming.dialect.key
        view._exchange, view._is_recorded = exchange, False
        view.arguments = {**given, **{name: value for name, value in loads(exchange.body).items() if name == key}}
        return view

    def record(self, response: object) -> None:
        """Store the reply and its usage. Give the SDK's response, its JSON as a dict, or a list of a stream's events.

        Only the first call counts.
        """
        dialect = self._exchange.attempt.incoming.dialect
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
            self._exchange.record(answer)

    def retry(self, error: BaseException) -> "View":
        """Another view, after the SDK's error for an overflow or a broken signature. Any other is raised again."""
        status, body = _status_and_body(error)
        exchange = copy(self._exchange)  # this view stays as it was
        exchange.start_answer(status)
        exchange.receive(body)
        if not exchange.retry():
            raise error
        return self._of(exchange, self.arguments)


def prepare_view(runtime: Runtime, checkout: Checkout, caller: Caller, dialect: Dialect, given: JsonObject) -> View:
    given = {name: _lasting(value) for name, value in given.items()}
    try:
        body = dumps(request_body(dialect, given))
        return View._of(runtime.prepare(Incoming(dialect, body, checkout, dialect.name, caller)), given)
    except RecursionError:
        raise UserError("The arguments are nested too deeply, or hold themselves. Flatten them.") from None
    except BadRequest as fault:
        raise UserError(str(fault)) from None


def _lasting(value: object) -> object:
    """Reading a generator uses it up, and the SDK has yet to read it."""
    return list(value) if isinstance(value, Iterator) else value


def _status_and_body(error: BaseException) -> tuple[int, bytes]:
    """As the SDKs of Anthropic, OpenAI and Google keep them. An error inside a stream has no error status."""
    statuses = (getattr(error, name, None) for name in ("status_code", "code"))
    status = next((status for status in statuses if isinstance(status, int) and status >= 400), 500)
    body = getattr(error, "body", None) or getattr(error, "details", None)
    return status, dumps(plain(body))
