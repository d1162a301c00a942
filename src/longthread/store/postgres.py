"""A team's store. Each connection says for whom it acts, and the tables' policies do the rest."""

import copy
import selectors
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple, Self

import psycopg
from psycopg.conninfo import conninfo_to_dict
from sqlalchemy import Connection, create_engine, event, text
from sqlalchemy.engine import ExceptionContext
from sqlalchemy.exc import DBAPIError, DisconnectionError

from longthread.errors import UserError
from longthread.store import migrations
from longthread.store.database import Database, cause_of
from longthread.store.errors import NeedsToken
from longthread.store.sql import lift_timeouts, lock, lock_for_all

MEMBER_ROLE = "longthread_member"
_ADVICE = "Check the server, [store] url and your team token."
_KEPT_CONNECTIONS = 16  # each is opened only when all the others are busy
# A URL may set its own. A server that has gone silent is noticed within about ten seconds.
_DEFAULTS = {
    "application_name": "longthread",
    "connect_timeout": 3,
    "keepalives_idle": 4,
    "keepalives_interval": 2,
    "keepalives_count": 3,
    "tcp_user_timeout": 10_000,
}
_OPTIONS = "-c search_path=public -c jit=off -c statement_timeout=15s -c idle_in_transaction_session_timeout=60s"
_ACT_AS = text(
    "SELECT set_config('role', :role, false), set_config('longthread.token', :token, false),"
    " set_config('longthread.user_id', :user_id, false)"
)
_OWNS_DATABASE = text("SELECT pg_has_role(datdba, 'USAGE') FROM pg_database WHERE datname = current_database()")


class _Actor(NamedTuple):
    role: str = "none"  # the one that logged in
    token: str = ""
    user_id: str = ""


class Postgres(Database):
    def __init__(self, url: str, patience: float, token: str) -> None:
        given = _parse(url)
        options = f"{_OPTIONS} -c lock_timeout={max(round(patience * 1_000), 1)} {given.get('options', '')}"
        settings = _DEFAULTS | given | {"options": options, "client_encoding": "utf8"}
        self._name = f"postgresql://{given.get('host', '')}:{given.get('port', 5432)}/{given.get('dbname', '')}"
        self._actor, self._owns_pool = _Actor(), True
        # With autocommit, a read is one round trip.
        self.engine = create_engine(
            "postgresql+psycopg://",
            connect_args=settings,
            isolation_level="AUTOCOMMIT",
            hide_parameters=True,
            pool_size=_KEPT_CONNECTIONS,
            max_overflow=-1,
            pool_use_lifo=True,
            use_native_hstore=False,
        )
        event.listen(self.engine, "checkout", _refuse_if_hung_up)
        event.listen(self.engine, "handle_error", _drop_details)
        try:
            self._open(token)
        except DBAPIError as fault:
            self.engine.dispose()
            raise UserError(f"Cannot open the store {self.name}: {cause_of(fault)}. {_ADVICE}") from None
        except UserError:
            self.engine.dispose()
            raise

    def close(self) -> None:
        if self._owns_pool:
            self.engine.dispose()

    @property
    def name(self) -> str:
        return self._name

    @property
    def path(self) -> None:
        return None

    @property
    def sees_code(self) -> bool:
        return self._owns_pool and not self.is_admin

    @property
    def is_admin(self) -> bool:
        return self._actor == _Actor()

    def as_member(self, token: str) -> Self:
        return self._acting_as(_Actor(MEMBER_ROLE, token))

    def as_user(self, user_id: int) -> Self:
        return self._acting_as(_Actor(MEMBER_ROLE, user_id=str(user_id or "")))

    def explain(self, fault: DBAPIError) -> str:
        return f"The store {self.name} says: {cause_of(fault)}. {_ADVICE}"

    def read(self) -> Connection:
        connection = self.engine.connect()
        if connection.info.get("actor", _Actor()) != self._actor:
            try:
                connection.execute(_ACT_AS, self._actor._asdict())
            except BaseException:
                connection.invalidate()  # nobody knows for whom it acts now
                connection.close()
                raise
            connection.info["actor"] = self._actor
        return connection

    @contextmanager
    def write(self, *subject: object, sync: bool = True) -> Iterator[Connection]:
        with self.read() as connection:
            connection.exec_driver_sql("BEGIN")
            if subject:
                lock(connection, *subject)
            yield connection
            connection.commit()

    def sync(self) -> None:
        """Nothing to do: the server syncs every commit."""

    @contextmanager
    def exclusively(self, work: str) -> Iterator[None]:
        with self.write() as connection:
            lift_timeouts(connection)
            lock(connection, work)
            yield

    def _acting_as(self, actor: _Actor) -> Self:
        other = copy.copy(self)
        other._actor, other._owns_pool = actor, False
        return other

    def _open(self, token: str) -> None:
        with self.read() as connection:
            is_owner = connection.scalar(_OWNS_DATABASE)
            is_behind = migrations.is_behind(connection, self.name)
        if is_behind and (token or not is_owner):
            raise UserError(
                f"The store {self.name} is not set up for this version of longthread. "
                "Its administrator does that by running `longthread team list` with this version."
            )
        if is_behind:
            self._migrate()
        if token:
            self._actor = _Actor(MEMBER_ROLE, token)
            with self.read() as connection:
                connection.execute(text("SELECT longthread_user()"))  # it raises unless the token is good
        elif not is_owner:
            raise NeedsToken(self.name)

    def _migrate(self) -> None:
        with self.write() as connection:
            lift_timeouts(connection)
            lock_for_all(connection, "migrations")
            _require(connection, "CREATE EXTENSION vector", "pg_extension WHERE extname = 'vector'", "pgvector")
            role = f"pg_roles WHERE rolname = '{MEMBER_ROLE}'"
            _require(connection, f"CREATE ROLE {MEMBER_ROLE}", role, "a role for its members")
            if migrations.is_behind(connection, self.name):
                migrations.upgrade(connection)


def _parse(url: str) -> dict[str, Any]:
    try:
        return conninfo_to_dict(url)
    except (psycopg.Error, ValueError):  # its message may quote the password
        raise UserError("[store] url is not a URL that PostgreSQL takes. Check its % signs and parameters.") from None


def _require(connection: Connection, creation: str, rows: str, what: str) -> None:
    if connection.exec_driver_sql(f"SELECT 1 FROM {rows}").first():
        return
    try:
        connection.exec_driver_sql(creation)
    except DBAPIError as fault:
        raise UserError(
            f"The team's store needs {what}, and PostgreSQL says: {fault.orig}. "
            f"Have a superuser run `{creation}` in this database."
        ) from None


def _refuse_if_hung_up(connection: psycopg.Connection[Any], *_: object) -> None:
    """An idle connection has something to read only if the server has ended it. Unlike a ping, this costs no trip."""
    with selectors.DefaultSelector() as selector:
        selector.register(connection.fileno(), selectors.EVENT_READ)
        if selector.select(0):
            raise DisconnectionError


def _drop_details(context: ExceptionContext) -> None:
    """Remove PostgreSQL's DETAIL from an error. It quotes the row, and errors reach logs and `status`."""
    fault, wrapper = context.original_exception, context.sqlalchemy_exception
    if isinstance(fault, psycopg.Error) and wrapper and (message := fault.diag.message_primary):
        fault.args = wrapper.args = (message,)
