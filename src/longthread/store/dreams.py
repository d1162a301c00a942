"""The dreamer's state: of each task, of each item, and the changes that are not to memories."""

import re
from typing import Any, NamedTuple

from sqlalchemy import Connection, Select, Table, delete, insert, select, update

from longthread.store.database import Database
from longthread.store.schema import checkouts
from longthread.store.schema.dreams import dream_changes, dream_marks, dream_tasks
from longthread.store.sql import put


class TaskState(NamedTuple):
    served_at: float = 0
    ran_at: float = 0
    outcome: str = ""
    cursor: str = ""
    pace: float = 0
    model: str = ""


class Mark(NamedTuple):
    """The outcome of the last try at an item."""

    stamp: str = ""
    at: float = 0
    failures: int = 0
    company: int = 0


class OtherChange(NamedTuple):
    task: str
    what: str
    reason: str
    way_back: str
    undone: bool = False
    id: int = 0


def task_state(database: Database, project_id: int, task: str) -> TaskState:
    query = _select(dream_tasks, *TaskState._fields).filter_by(project_id=project_id, task=task)
    with database.read() as connection:
        return TaskState(*connection.execute(query).first() or ())


def update_task(connection: Connection, project_id: int, task: str, **values: float | str) -> None:
    put(connection, dream_tasks, {"project_id": project_id, "task": task}, values, TaskState()._asdict())


def marks_of(database: Database, project_id: int, task: str) -> dict[str, Mark]:
    query = _select(dream_marks, "key", *Mark._fields).filter_by(project_id=project_id, task=task)
    with database.read() as connection:
        return {key: Mark(*rest) for key, *rest in connection.execute(query)}


def save_mark(connection: Connection, project_id: int, task: str, key: str, mark: Mark) -> None:
    put(connection, dream_marks, {"project_id": project_id, "task": task, "key": key}, mark._asdict())


def drop_marks(connection: Connection, project_id: int, task: str, before: float) -> None:
    connection.execute(delete(dream_marks).filter_by(project_id=project_id, task=task).where(dream_marks.c.at < before))


def save_change(connection: Connection, project_id: int, run: str, change: OtherChange) -> None:
    row = change._asdict() | {"project_id": project_id, "run": run}
    del row["id"]
    connection.execute(insert(dream_changes), row)


def changes_of(database: Database, project_id: int, run: str) -> list[OtherChange]:
    """Oldest first. In place of a run, `d12` names one change."""
    which = {"id": int(run[1:])} if re.fullmatch("d[0-9]{1,9}", run) else {"run": run}
    query = _select(dream_changes, *OtherChange._fields).filter_by(project_id=project_id, **which)
    with database.read() as connection:
        return [OtherChange(*row) for row in connection.execute(query.order_by(dream_changes.c.id))]


def mark_undone(connection: Connection, change: OtherChange) -> None:
    connection.execute(update(dream_changes).filter_by(id=change.id).values(undone=True))


def folders_of(database: Database, project_id: int) -> list[str]:
    with database.read() as connection:
        return list(connection.scalars(select(checkouts.c.path).filter_by(project_id=project_id)))


def _select(table: Table, *names: str) -> Select[*tuple[Any, ...]]:
    return select(*(table.c[name] for name in names))
