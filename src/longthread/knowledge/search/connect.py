"""Finding the index that goes with a store. Nothing here may import numpy before it is needed."""

import sqlite3
import time
from collections.abc import Callable
from contextlib import closing
from typing import TYPE_CHECKING, TypeVar, cast

from sqlalchemy.exc import DBAPIError

from longthread.config.home import Home
from longthread.errors import UserError
from longthread.knowledge.search.index import Index
from longthread.knowledge.search.postgres.index import ServerIndex
from longthread.knowledge.search.postgres.shelves import Shelves
from longthread.knowledge.search.sqlite import files
from longthread.knowledge.search.sqlite.index import FileIndex
from longthread.store.database import Database
from longthread.store.extents import project_key

if TYPE_CHECKING:
    from longthread.knowledge.search.vectors import Vectors

_Result = TypeVar("_Result")


def with_index(home: Home, database: Database, project_id: int, work: Callable[[Index], _Result]) -> _Result:
    """`work` may be run a second time, on an empty index, if the first was damaged."""
    if database.is_team:
        try:
            return work(ServerIndex(Shelves(database).put_up(project_id)))
        except DBAPIError as fault:
            raise UserError(database.explain(fault)) from None
    path = files.index_path(home, project_id)

    def in_file(file: sqlite3.Connection) -> _Result:
        (index := FileIndex(path, file, database)).settle(project_key(database, project_id))
        return work(index)

    return files.with_file(path, in_file)


def read_if_ready(
    home: Home, database: Database, project_id: int, look: Callable[[Index], _Result], seconds: float
) -> _Result | None:
    """Read the index without waiting. None if it is missing, busy, damaged or too slow."""
    deadline, path = time.monotonic() + seconds, files.index_path(home, project_id)
    try:
        if database.is_team:
            with (shelves := Shelves(database, deadline)).snapshot():
                return look(ServerIndex(shelves)) if shelves.find(project_id) else None
        with closing(files.connect(path, wait=0, mode="ro")) as file:
            file.set_progress_handler(lambda: time.monotonic() > deadline, 100)
            with (index := FileIndex(path, file, database)).reading():
                return look(index) if files.is_current(file) else None
    except (sqlite3.Error, DBAPIError, TimeoutError):
        return None


def vectors_of(index: Index, model_name: str) -> "Vectors":
    from longthread.knowledge.search.postgres.vectors import ServerVectors
    from longthread.knowledge.search.sqlite.vectors import FileVectors

    if isinstance(index, ServerIndex):
        return ServerVectors(index.on, model_name)
    return FileVectors(cast(FileIndex, index), model_name)
