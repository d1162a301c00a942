"""Whose requests a daemon takes: those of the one user of its home, or those of a team's members."""

import asyncio
import hashlib
import hmac
from collections.abc import Callable
from typing import Protocol

from sqlalchemy.exc import DBAPIError

from longthread.core.dialects.request import BadRequest
from longthread.daemon.gateway import Gateway
from longthread.store import team
from longthread.store.database import Database

WRONG_TOKEN = "The token in the URL is wrong. `longthread url PROVIDER` prints the base URL."
_REVOKED = "28000"  # PostgreSQL's code for it


class Users(Protocol):
    def gateways(self) -> list[Gateway]: ...

    async def admit(self, token: str) -> Gateway:
        """Raises `BadRequest` for a token that is not good."""

    def catch_up(self) -> None:
        """Store what has waited while the store was failing."""


class OneUser:
    def __init__(self, token: str, gateway: Gateway) -> None:
        self._token, self._gateway = token, gateway

    def gateways(self) -> list[Gateway]:
        return [self._gateway]

    async def admit(self, token: str) -> Gateway:
        if not is_same(token, self._token):
            raise BadRequest(WRONG_TOKEN, 401)
        return self._gateway

    def catch_up(self) -> None:
        self._gateway.engine.catch_up()


def is_same(given: str, token: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), token.encode())


class Members:
    """A team's members. Each has their own engine, on a store that shows only their rows."""

    def __init__(self, store: Database, open_gateway: Callable[[Database], Gateway]) -> None:
        self._store, self._open_gateway = store, open_gateway
        self._gateways: dict[int, Gateway] = {}
        self._admitted: dict[bytes, int] = {}  # by a token's hash; used only while the store cannot be asked

    def gateways(self) -> list[Gateway]:
        return list(self._gateways.values())

    async def admit(self, token: str) -> Gateway:
        """The store is asked each time, so that a revoked token fails at once on every daemon."""
        return await asyncio.to_thread(self._admit, token)

    def catch_up(self) -> None:
        """One member's failure is raised only once all the others have had their turn."""
        failure = None
        for user_id, gateway in list(self._gateways.items()):
            try:
                gateway.engine.catch_up()
            except DBAPIError as fault:
                if getattr(fault.orig, "sqlstate", "") == _REVOKED:
                    del self._gateways[user_id]
                else:
                    failure = fault
        if failure:
            raise failure

    def _admit(self, token: str) -> Gateway:
        digest = hashlib.sha256(token.encode(errors="replace")).digest()
        try:
            user = team.user_of(self._store, token) if token.isascii() else None
        except DBAPIError:
            if digest not in self._admitted:
                raise BadRequest("The team's store cannot be reached to check the token. Try again.", 503) from None
            user_id = self._admitted[digest]
        else:
            if not user:
                self._admitted.pop(digest, None)
                raise BadRequest("The team token in the URL is unknown or was revoked. Ask for a new one.", 401)
            user_id = self._admitted[digest] = user.id
        gateway = self._gateways.get(user_id)
        return gateway or self._gateways.setdefault(user_id, self._open_gateway(self._store.as_user(user_id)))
