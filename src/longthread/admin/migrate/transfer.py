"""One run: match the projects, give out ids, copy what is not there yet, and read it all back."""

import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain

from sqlalchemy import Connection, Table, insert, select
from sqlalchemy.dialects import postgresql

from longthread.admin.migrate.checking import Checker
from longthread.admin.migrate.ledger import Entry, Ledger, Row, State
from longthread.admin.migrate.projects import join_projects, marks_from_keys, match_projects
from longthread.admin.migrate.rows import pages
from longthread.admin.migrate.tables import FAMILIES, MEMORIES, MERGED, SESSIONS, Family
from longthread.admin.migrate.translation import Translation, is_shared
from longthread.store import jobs, memories
from longthread.store.database import Database
from longthread.store.schema import projects, sessions
from longthread.store.schema.memory import project_marks


@dataclass
class Report:
    copied: Counter[str] = field(default_factory=Counter)  # in this run, by noun
    known: int = 0  # memories that the server had already
    compared: int = 0  # rows
    differences: list[str] = field(default_factory=list)


class Transfer:
    """Nothing is written before `run`."""

    def __init__(self, local: Connection, server: Database) -> None:
        self._local, self._server, self._ledger = local, server, Ledger(server)
        self._matches = match_projects(local, server, self._ledger)
        self._heads = {family: self._rows(family.head) for family in FAMILIES}
        self._heads[SESSIONS].sort(key=lambda row: row["updated_at"])
        self._waiting = {family: self._in_state(family, "numbered") for family in FAMILIES}
        self._sessions: set[str] = set()
        self._translate = Translation(self._ledger.ids, self._sessions)

    def waiting(self) -> dict[str, int]:
        return {family.noun: len(heads) for family, heads in self._waiting.items() if heads}

    def to_share(self) -> Iterator[tuple[str, int, bool]]:
        """For each project with shareable memories to copy: its name, their number, and whether it is granted."""
        waiting = (row for row in self._waiting[MEMORIES] if is_shared(row["shareable"], row["status"]))
        counts = Counter(row["project_id"] for row in waiting)
        for match in self._matches:
            if count := counts[match.local["id"]]:
                yield match.local["name"], count, match.granted

    def run(self, advance: Callable[[int], None]) -> Report:
        """`advance` is told of each batch, with the number of things in it."""
        report = Report()
        join_projects(self._server, self._ledger, self._matches)
        self._ledger.renumber(self._local)
        with self._server.read() as connection:
            self._sessions.update(connection.scalars(select(sessions.c.id)))
        for family, heads in self._waiting.items():
            for batch in _batches(family, heads):
                with self._server.write() as connection:
                    report.copied[family.noun] += self._copy(connection, family, batch)
                advance(len(batch))
        for table in MERGED:
            with self._server.write() as connection:
                if rows := self._translated(table, self._rows(table)):
                    connection.execute(postgresql.insert(table).on_conflict_do_nothing(), rows)
        report.known = len(self._in_state(MEMORIES, "merged"))
        with self._server.read() as connection:
            checker = Checker(self._local, connection, self._translate)
            report.differences, report.compared = list(self._check(checker)), checker.rows
        for project_id in self._ledger.ids[projects].values():
            jobs.enqueue(self._server, "index", str(project_id), time.time())
        return report

    def _copy(self, connection: Connection, family: Family, heads: Sequence[Row]) -> int:
        if family is MEMORIES:
            heads = self._without_twins(connection, heads)
        if not heads:
            return 0
        rows = self._translated(family.head, heads)
        new = postgresql.insert(family.head).on_conflict_do_nothing().returning(family.head.c.id)
        taken = set(connection.scalars(new, rows))  # a session's id may be another member's
        heads = [head for head, row in zip(heads, rows, strict=True) if row["id"] in taken]
        for table in family.parts:
            for page in pages(self._local, table, table.c[family.link].in_([head["id"] for head in heads])):
                connection.execute(insert(table), self._translated(table, page))
        ids = self._ledger.ids[family.head]
        self._ledger.record(connection, family.head, [(head, Entry(ids.get(head["id"]), "copied")) for head in heads])
        if family is SESSIONS:
            self._sessions.update(taken)
        return len(heads)

    def _without_twins(self, connection: Connection, heads: Sequence[Row]) -> list[Row]:
        """A memory that the server has is not added again, nor one that has been put away there."""
        rows, ids = self._translated(MEMORIES.head, heads), self._ledger.ids[MEMORIES.head]
        for project_id in sorted({row["project_id"] for row in rows}, key=lambda each: each or 0):
            memories.hold(connection, project_id)
        brought = {ids[row["id"]] for row in self._in_state(MEMORIES, "copied")}  # twins in this store stay twins
        new = []
        for head, row in zip(heads, rows, strict=True):
            twins = memories.find_duplicates(connection, row["project_id"], row["fingerprint"])
            if known := next((twin for twin in twins if twin.id not in brought), None):
                self._ledger.record(connection, MEMORIES.head, [(head, Entry(known.id, "merged"))])
            else:
                new.append(head)
        return new

    def _check(self, checker: Checker) -> Iterator[str]:
        for family in FAMILIES:
            ours = {row["id"] for row in self._waiting[family]}
            for row in self._in_state(family, "numbered"):
                yield f"{family.noun} {row['id']}: the server has another with this id, so it was not copied."
            copied = self._in_state(family, "copied")
            for now in True, False:
                for batch in _batches(family, [row for row in copied if (row["id"] in ours) == now]):
                    yield from checker.family(family, batch, just_copied=now)
        for table in MERGED:
            yield from checker.merged(table, self._rows(table))

    def _in_state(self, family: Family, state: State) -> list[Row]:
        return [row for row in self._heads[family] if self._ledger.state(family.head, row) == state]

    def _rows(self, table: Table) -> list[Row]:
        rows = list(chain.from_iterable(pages(self._local, table)))
        return rows + marks_from_keys(self._local) if table is project_marks else rows

    def _translated(self, table: Table, rows: Sequence[Row]) -> list[Row]:
        return list(filter(None, (self._translate(table, row) for row in rows)))


def _batches(family: Family, heads: Sequence[Row]) -> Iterator[Sequence[Row]]:
    return (heads[start : start + family.batch] for start in range(0, len(heads), family.batch))
