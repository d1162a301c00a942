"""The index in a team's store. The policies decide what a member sees; the conditions here only pick the project.

A purge or a change to a memory locks its rows first and then the shelf. Writers here hold the shelf already, so
they skip locked rows rather than wait for them.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import cast

import msgspec

from longthread.knowledge.search.index import Called, Edition, Place
from longthread.knowledge.search.items import Item, Kind
from longthread.knowledge.search.postgres.adding import digest_of, shelve
from longthread.knowledge.search.postgres.shelves import Shelves
from longthread.knowledge.search.terms import bare_words, like_pattern
from longthread.store.extents import Extent

_MY_BRANCHES = "search_branches WHERE owner_id = (SELECT longthread_user())"


class ServerIndex:
    scattered = True

    def __init__(self, shelves: Shelves) -> None:
        self.key, self.on = f"{shelves.database.name} {shelves.own}", shelves

    def reading(self) -> AbstractContextManager[object]:
        return self.on.snapshot()

    def writing(self, kinds: Collection[Kind]) -> AbstractContextManager[object]:
        return self.on.locked(self.on.both if {"memory", "commit"} & set(kinds) else [self.on.own])

    def with_words(self, words: Sequence[str], most: int, *, newest: bool = True) -> list[list[int]]:
        query = "SELECT search_with_words(%(both)s, %(words)s, %(most)s, %(newest)s)"
        return [_ids(ids) for (ids,) in self.on.run(query, words=[*map(bare_words, words)], most=most, newest=newest)]

    def with_substring(self, literal: str, most: int) -> list[int]:
        query = "SELECT search_with_substring(%(both)s, %(pattern)s, %(most)s)"
        return _ids(self.on.value(query, pattern=like_pattern(literal), most=most))

    def count_passages(self, most: int) -> int:
        query = "SELECT count(*) FROM (SELECT FROM search_places WHERE shelf = ANY (%(both)s) LIMIT %(most)s) AS few"
        return int(self.on.value(query, most=most))

    def epoch(self) -> str:
        """After a restore or a failover, ids may be given out a second time."""
        query = """
            SELECT concat(pg_postmaster_start_time(), 'search_places'::regclass::oid, array_agg(id ORDER BY id))
            FROM search_shelves WHERE id = ANY (%(both)s)
        """
        return str(self.on.value(query))

    def shelves(self) -> Mapping[int, str]:
        rows = self.on.run("SELECT id, removal::text FROM search_shelves WHERE id = ANY (%(both)s)")
        return {row.id: row.removal for row in rows}

    def places_after(self, shelf: int, after: int) -> Iterable[tuple[int, int, Kind, str, float]]:
        query = """
            SELECT id, passage, kind, coalesce(session_id, ''), time FROM search_places
            WHERE shelf = %(shelf)s AND id > %(after)s ORDER BY id
        """
        return cast(list[tuple[int, int, Kind, str, float]], self.on.run(query, shelf=shelf, after=after))

    def place_ids(self, shelf: int) -> str:
        return self._place_ids("shelf = %(shelf)s", shelf=shelf)

    def places_naming(self, path: str) -> str:
        bounded = r"'/' || translate(files, E'\n\\', '//') || '/'"
        condition = f"CASE WHEN strpos(files, %(name)s) > 0 THEN strpos({bounded}, %(path)s) > 0 END"
        name = path.rpartition("/")[2]
        return self._place_ids(f"shelf = ANY (%(both)s) AND files <> '' AND {condition}", name=name, path=f"/{path}/")

    def place(self, place_id: int) -> Place:
        query = """
            SELECT kind, coalesce(session_id, ''), ref, label, time,
                (SELECT text FROM search_passages WHERE id = passage)
            FROM search_places WHERE shelf = ANY (%(both)s) AND id = %(id)s
        """
        return Place(*self.on.run(query, id=place_id)[0])

    def messages_holding(self, passages: Sequence[int], session_id: str) -> Iterable[tuple[int, int, str, str]]:
        query = """
            SELECT passage, id, ref, label FROM search_places
            WHERE passage = ANY (%(passages)s::bigint[]) AND session_id = %(session)s
                AND kind = 'message' AND label <> 'system'
            ORDER BY array_position(%(passages)s::bigint[], passage), id DESC
        """
        rows = self.on.run(query, passages=list(passages), session=session_id) if passages else []
        return cast(list[tuple[int, int, str, str]], rows)

    def count_items(self) -> dict[str, int]:
        query = """
            SELECT kind, count(*) AS items
            FROM (SELECT DISTINCT session_id, kind, ref FROM search_places WHERE shelf = ANY (%(both)s)) AS once
            GROUP BY kind ORDER BY kind
        """
        return {row.kind: row.items for row in self.on.run(query)}

    def editions(self, kind: Kind, session_id: str = "") -> set[Edition]:
        query = f"SELECT ref, version FROM search_places WHERE {_of(kind, session_id)}"
        return set(map(Edition._make, self.on.run(query, kind=kind, session=session_id)))

    def add(self, items: Iterable[Item]) -> None:
        items = list(items)
        of_memories = self._shelves_of_memories([int(item.ref) for item in items if item.kind == "memory"])

        def shelf_of(item: Item) -> int | None:
            if item.kind == "memory":
                return of_memories.get((int(item.ref), item.time))
            return self.on.common if item.kind == "commit" else self.on.own

        for shelf in self.on.both:
            shelve(self.on, shelf, [item for item in items if shelf_of(item) == shelf])

    def remove(self, kind: Kind, editions: Collection[Edition], session_id: str = "") -> None:
        if editions:
            refs, versions = map(list, zip(*editions, strict=True))
            wanted = "(ref, version) IN (SELECT * FROM unnest(%(refs)s::text[], %(versions)s::text[]))"
            which = f"{_of(kind, session_id)} AND {wanted}"
            self._remove_places(which, kind=kind, session=session_id, refs=refs, versions=versions)

    def extents(self) -> dict[str, Extent]:
        query = "SELECT session_id, message, block, revision FROM search_sessions WHERE shelf = %(own)s"
        return {row.session_id: Extent(*row[1:]) for row in self.on.run(query)}

    def extent(self, session_id: str) -> Extent:
        query = "SELECT message, block, revision FROM search_sessions WHERE session_id = %(session)s"
        return Extent(*next(iter(self.on.run(query, session=session_id)), ()))

    def hold_session(self, session_id: str) -> bool:
        query = "SELECT true FROM sessions WHERE id = %(session)s FOR KEY SHARE SKIP LOCKED"
        return bool(self.on.value(query, session=session_id))

    def advance(self, session_id: str, reached: Extent, calls: Mapping[str, Called]) -> None:
        extent = """
            INSERT INTO search_sessions VALUES (%(session)s, %(own)s, %(message)s, %(block)s, %(revision)s)
            ON CONFLICT (session_id) DO UPDATE
            SET message = excluded.message, block = excluded.block, revision = excluded.revision
        """
        kept = """
            INSERT INTO search_calls
            SELECT %(session)s, * FROM unnest(%(ids)s::bytea[], %(ours)s::boolean[], %(files)s::text[])
            ON CONFLICT (session_id, id_hash) DO UPDATE SET ours = excluded.ours, files = excluded.files
        """
        self.on.run(extent, session=session_id, **reached._asdict())
        if calls:
            ours, files = map(list, zip(*calls.values(), strict=True))
            self.on.run(kept, session=session_id, ids=[*map(digest_of, calls)], ours=ours, files=files)

    def called(self, session_id: str, call_id: str) -> Called:
        query = "SELECT ours, files FROM search_calls WHERE session_id = %(session)s AND id_hash = %(id)s"
        return Called(*next(iter(self.on.run(query, session=session_id, id=digest_of(call_id))), ()))

    def remove_session(self, session_id: str) -> None:
        if self.hold_session(session_id):  # or else its foreign keys see to it
            self._remove_places("session_id = %(session)s", session=session_id)
            self.on.run("DELETE FROM search_sessions WHERE session_id = %(session)s", session=session_id)

    def tips(self) -> str:
        return str(self.on.value(f"SELECT tips FROM {_MY_BRANCHES} AND shelf = %(common)s") or "")

    def set_tips(self, stamp: str) -> None:
        self._set_branches("tips", stamp)

    def vouches(self) -> bool:
        return bool(self.on.value(f"SELECT true FROM {_MY_BRANCHES} AND shelf = ANY (%(both)s) AND commits <> '{{}}'"))

    def vouch_for(self, commits: Collection[str]) -> None:
        # Commits from before the grant lie on the member's own shelf, and go.
        self.on.run("UPDATE search_branches SET tips = '', commits = '{}' WHERE shelf = %(own)s")
        self._set_branches("commits", sorted(commits))
        unreached = """
            (shelf, id) IN (
                SELECT p.shelf, p.id FROM search_places p
                LEFT JOIN (SELECT DISTINCT shelf, unnest(commits) AS ref FROM search_branches WHERE shelf = %(common)s)
                    AS reached USING (shelf, ref)
                WHERE p.shelf = ANY (%(both)s) AND p.session_id IS NULL AND p.kind = 'commit' AND reached.ref IS NULL
            )
        """
        self._remove_places(unreached)

    def known_commits(self, commits: Sequence[str]) -> set[str]:
        query = f"SELECT ref FROM search_places WHERE {_of('commit', '')} AND ref = ANY (%(refs)s)"
        return {row.ref for row in self.on.run(query, kind="commit", refs=list(commits))}

    def _shelves_of_memories(self, ids: list[int]) -> dict[tuple[int, float], int]:
        """By id and time of change, so that one which has changed since it was read is left for the next time."""
        query = """
            SELECT id, updated_at, common FROM memories
            WHERE id = ANY (%(ids)s) AND (NOT common OR %(common)s <> %(own)s) FOR SHARE SKIP LOCKED
        """
        rows = self.on.run(query, ids=ids) if ids else []
        return {(row.id, row.updated_at): self.on.common if row.common else self.on.own for row in rows}

    def _set_branches(self, column: str, value: object) -> None:
        change = f"""
            INSERT INTO search_branches (shelf, {column}) VALUES (%(common)s, %(value)s)
            ON CONFLICT (shelf, owner_id) DO UPDATE SET {column} = excluded.{column}
        """
        self.on.run(change, value=value)

    def _place_ids(self, condition: str, **values: object) -> str:
        query = f"SELECT string_agg(id::text, ',') FROM search_places WHERE {condition}"
        return str(self.on.value(query, **values) or "")

    def _remove_places(self, condition: str, **values: object) -> None:
        free = f"SELECT shelf, id FROM search_places WHERE {condition} FOR UPDATE SKIP LOCKED"
        self.on.run(f"DELETE FROM search_places WHERE (shelf, id) IN ({free})", **values)


def _of(kind: Kind, session_id: str) -> str:
    shelf = "%(common)s" if kind == "commit" else "ANY (%(both)s)"
    return f"shelf = {shelf} AND kind = %(kind)s AND session_id {'= %(session)s' if session_id else 'IS NULL'}"


def _ids(array: str) -> list[int]:
    return msgspec.json.decode(f"[{array[1:-1]}]", type=list[int])
