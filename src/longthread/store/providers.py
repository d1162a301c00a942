"""What we have learned about providers: their limits, and the URLs that agents were already set to."""

from typing import NamedTuple

from sqlalchemy import select

from longthread.store.database import Database
from longthread.store.schema import limits, upstreams
from longthread.store.sql import put

LESSON_SECONDS = 86_400  # then we try the full window again: a plan or a local server may have changed


class Limit(NamedTuple):
    tokens: int | None = None
    bytes: int | None = None
    learned_at: float = 0.0  # of the two sizes, which expire
    demands_reasoning: bool = False  # it refuses a tool call that has lost its reasoning


def load_limits(database: Database) -> dict[tuple[str, str], Limit]:
    with database.read() as connection:
        return {(provider, model): Limit(*rest) for provider, model, *rest in connection.execute(select(limits))}


def save_limit(database: Database, provider: str, model: str, limit: Limit) -> None:
    with database.write(sync=False) as connection:
        put(connection, limits, {"provider": provider, "model": model}, limit._asdict())


def load_upstreams(database: Database) -> dict[str, str]:
    with database.read() as connection:
        return {row.name: row.url for row in connection.execute(select(upstreams))}


def save_upstream(database: Database, name: str, url: str) -> None:
    with database.write(sync=False) as connection:
        put(connection, upstreams, {"name": name}, {"url": url})
