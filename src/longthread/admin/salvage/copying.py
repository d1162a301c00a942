"""Copying every readable row of a damaged store into a new one."""

import sqlite3
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

from sqlalchemy import URL, create_engine

from longthread.admin.salvage.pages import Pages, Row, Value
from longthread.errors import UserError
from longthread.store import migrations
from longthread.store.integrity import connect
from longthread.store.packing import is_readable

_VERSION, _SEQUENCES = "alembic_version", "sqlite_sequence"
_TYPES = {"TEXT": str, "BLOB": bytes, "DOUBLE": int | float}  # the others hold integers
_PACKED = ("blocks", "memories", "memory_changes", "summaries", "views", "wishes")  # their blobs are packed JSON


class _Column(NamedTuple):
    type: str
    is_required: bool
    is_row_id: bool

    def takes(self, value: Value) -> bool:
        if value is None:
            return self.is_row_id or not self.is_required
        return not self.is_row_id and isinstance(value, _TYPES.get(self.type, int))


class _Table:
    def __init__(self, target: sqlite3.Connection, name: str) -> None:
        facts = target.execute(f'PRAGMA table_info("{name}")').fetchall()
        keys = sum(bool(key) for *_, key in facts)
        self.name, self._target, self._names = name, target, [f'"{fact[1]}"' for fact in facts]
        self._columns = [
            _Column(kind, bool(required), bool(key) and keys == 1 and kind == "INTEGER")
            for _, _, kind, required, _, key in facts
        ]

    def has_shape_of(self, row: Row) -> bool:
        return len(row.values) == len(self._columns) and all(map(_Column.takes, self._columns, row.values))

    def add(self, row: Row) -> bool:
        """False if anything of it is lost. A row that is older than a column has no value for that."""
        values = row.values
        if not row.is_whole:
            # A message keeps its place in the tree even if its text is gone.
            if self.name != "messages" or len(values) < self._names.index('"body"'):
                return False
            values = [*values, b""][: self._names.index('"body"') + 1]
        if len(values) > len(self._columns) or not all(map(_Column.takes, self._columns, values)):
            return False
        if self.name in _PACKED and not all(is_readable(value) for value in values if isinstance(value, bytes)):
            return False
        values = [row.id if column.is_row_id else value for column, value in zip(self._columns, values, strict=False)]
        names, marks = ",".join(self._names[: len(values)]), ",".join("?" * len(values))
        added = self._target.execute(f'INSERT OR IGNORE INTO "{self.name}" ({names}) VALUES ({marks})', values)
        return row.is_whole and bool(added.rowcount)


def copy_readable(store: Path, draft: Path) -> set[str]:
    """The draft gets the store's own schema. Gives the tables that may have lost rows."""
    with ExitStack() as files:
        pages = Pages(store, files)
        roots = _roots(pages)
        leaves = {name: pages.leaves(root) for name, root in roots.items()}
        _create(draft, [row for leaf in leaves.get(_VERSION, ([], False))[0] for row in pages.rows(leaf)], store)
        target = files.enter_context(connect(draft))
        query = "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT IN (?, ?)"
        tables = [_Table(target, name) for (name,) in target.execute(query, (_VERSION, _SEQUENCES)).fetchall()]
        target.execute("BEGIN")
        damaged = set()
        for table in tables:
            found, is_whole = leaves.get(table.name, ([], False))
            added = [table.add(row) for leaf in found for row in pages.rows(leaf)]
            if not (is_whole and all(added)):
                damaged.add(table.name)
        # A page that is cut off from its table does not name it, so it goes to the one table that its rows fit.
        for leaf in pages.strays() if damaged else ():
            rows = list(pages.rows(leaf))
            whole = [row for row in rows if row.is_whole]
            fitting = [table for table in tables if table.name in damaged and all(map(table.has_shape_of, whole))]
            for row in rows if len(fitting) == 1 else ():
                fitting[0].add(row)
        for leaf in leaves.get(_SEQUENCES, ([], False))[0]:  # so that no id is given out twice
            for row in pages.rows(leaf):
                if list(map(type, row.values)) == [str, int]:
                    target.execute(f"UPDATE {_SEQUENCES} SET seq = max(seq, ?2) WHERE name = ?1", row.values)
        target.execute("COMMIT")
    return damaged


def _roots(pages: Pages) -> dict[str, int]:
    leaves, is_whole = pages.leaves(1)
    roots = {}
    for leaf in leaves if is_whole else [*leaves, *pages.strays()]:
        for row in pages.rows(leaf):
            match row.values:
                case ["table", str(name), str(), int(root), *_]:
                    roots[name] = root
    return roots


def _create(draft: Path, versions: list[Row], store: Path) -> None:
    known = migrations.known_revisions()
    revision = next((row.values[0] for row in versions if row.values), None)
    if isinstance(revision, str) and revision.isdecimal() and revision > known[-1]:
        raise UserError(f"{store} was written by a newer longthread. Upgrade longthread to repair it.")
    engine = create_engine(URL.create("sqlite", database=str(draft)))
    try:
        with engine.begin() as connection:
            migrations.upgrade(connection, str(revision) if revision in known else "head")
    finally:
        engine.dispose()
