"""Reading the copy back, and comparing it with the local store by the hash of each row."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

from sqlalchemy import Connection, Table, select

from longthread.admin.migrate.ledger import Row, digest
from longthread.admin.migrate.rows import pages
from longthread.admin.migrate.tables import LASTING, UNNUMBERED, VOLATILE, Family
from longthread.admin.migrate.translation import Translation


class Checker:
    """What the server has gained since is no difference."""

    def __init__(self, local: Connection, server: Connection, translate: Translation) -> None:
        self._local, self._server, self._translate = local, server, translate
        self.rows = 0  # that were compared

    def family(self, family: Family, heads: Sequence[Row], *, just_copied: bool) -> Iterator[str]:
        wanted = dict(zip((row["id"] for row in heads), self._translated(family.head, heads), strict=True))
        query = select(family.head).where(family.head.c.id.in_([row["id"] for row in wanted.values()]))
        found = {row["id"]: dict(row) for row in self._server.execute(query).mappings()}
        self.rows += len(wanted)
        untouched, used = {}, {}
        for local_id, row in wanted.items():
            if not (copy := found.get(row["id"])):
                yield f"{family.noun} {local_id}: it is not on the server."
            elif any((copy[name] or 0) > (row[name] or 0) for name in family.progress):
                used[row["id"]] = local_id
            else:
                untouched[row["id"]] = local_id
                if digest(copy) != digest(row):
                    names = ", ".join(name for name in row if row[name] != copy[name])
                    yield f"{family.noun} {local_id}: it differs in {names}."
        for table in family.parts:
            if (ids := untouched | used if table in LASTING else untouched) and (just_copied or table not in VOLATILE):
                for server_id, count in self._lacking(table, family.link, ids).items():
                    yield f"{family.noun} {ids[server_id]}: rows in {table.name} differ or are missing ({count:,})."

    def merged(self, table: Table, rows: Sequence[Row]) -> Iterator[str]:
        """Compare rows by their keys alone, for tables in which the server's own rows win."""
        present = set(map(tuple, self._server.execute(select(*table.primary_key))))
        keys = [tuple(row[column.name] for column in table.primary_key) for row in self._translated(table, rows)]
        self.rows += len(keys)
        if missing := sum(key not in present for key in keys):
            yield f"{table.name}: {missing:,} of its rows are missing."

    def _lacking(self, table: Table, link: str, ids: dict[object, object]) -> Counter[object]:
        ours = chain.from_iterable(pages(self._local, table, table.c[link].in_(ids.values())))
        theirs = chain.from_iterable(pages(self._server, table, table.c[link].in_(ids)))
        hashes = Counter((row[link], digest(row)) for row in self._translated(table, ours))
        self.rows += hashes.total()
        for row in theirs:
            if table in UNNUMBERED:
                del row["id"]
            hashes[row[link], digest(row)] -= 1
        return Counter(head for head, _ in hashes.elements())

    def _translated(self, table: Table, rows: Iterable[Row]) -> Iterator[Row]:
        return filter(None, (self._translate(table, row) for row in rows))
