"""Reading a SQLite store without changing it."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from sqlalchemy import Connection, StaticPool, create_engine
from sqlalchemy.exc import DBAPIError

from longthread.errors import UserError
from longthread.store import migrations


@contextmanager
def snapshot(path: Path) -> Iterator[Connection]:
    """A copy with today's schema. Its file has no name, so not even a kill leaves it behind."""
    if not path.is_file():
        raise UserError(f"There is no local store at {path}, so there is nothing to migrate.")
    with closing(sqlite3.connect("")) as copy:
        engine = create_engine("sqlite://", creator=lambda: copy, poolclass=StaticPool, hide_parameters=True)
        try:
            with closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True)) as original:
                original.backup(copy)
            if copy.execute("PRAGMA quick_check(1)").fetchone() != ("ok",):
                raise sqlite3.DatabaseError("it is damaged")
            with engine.begin() as connection:
                if migrations.is_behind(connection, str(path)):
                    migrations.upgrade(connection)
        except (sqlite3.Error, DBAPIError) as fault:
            cure = "Check the file, and that the temporary folder has room for a copy"
            raise UserError(f"Cannot read the local store {path}: {getattr(fault, 'orig', fault)}. {cure}.") from None
        with engine.connect() as connection:
            yield connection
