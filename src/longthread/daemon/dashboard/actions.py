"""An action is a function in a page's module, marked `@reads` (GET) or `@writes` (POST).

It takes the `Site` and then arguments by name, which are checked against its annotations. It runs on a thread, may
raise `UserError`, and returns plain data, dataclasses or structs.
"""

import inspect
from collections.abc import Callable, Mapping
from functools import cache
from importlib import import_module
from typing import Annotated, Any, TypeVar

import msgspec

from longthread.daemon.dashboard.api import PAGES
from longthread.daemon.dashboard.site import Site
from longthread.errors import UserError
from longthread.jsontext import dumps

Count = Annotated[int, msgspec.Meta(ge=0, lt=2**53)]  # an id or an offset that SQLite and JavaScript can both hold
Action = Callable[..., object]
_Action = TypeVar("_Action", bound=Action)

_methods: dict[Action, str] = {}


def reads(action: _Action) -> _Action:
    _methods[action] = "GET"
    return action


def writes(action: _Action) -> _Action:
    _methods[action] = "POST"
    return action


def find_action(method: str, page: str, name: str) -> Action | None:
    found = getattr(import_module(f"longthread.daemon.dashboard.api.{page}"), name, None) if page in PAGES else None
    return found if inspect.isfunction(found) and _methods.get(found) == method else None


def perform(action: Action, site: Site, arguments: Mapping[str, object]) -> bytes:
    try:
        checked = msgspec.convert(arguments, _signature(action), strict=False)
    except msgspec.ValidationError as fault:
        raise UserError(f"The request is not valid: {fault}. Reload the page.") from None
    return dumps(msgspec.to_builtins(action(site, **msgspec.structs.asdict(checked))))


@cache
def _signature(action: Action) -> type[msgspec.Struct]:
    _, *parameters = inspect.signature(action).parameters.values()
    fields: list[Any] = [
        (each.name, each.annotation, msgspec.NODEFAULT if each.default is each.empty else each.default)
        for each in parameters
    ]
    return msgspec.defstruct("Arguments", fields, kw_only=True, forbid_unknown_fields=True)
