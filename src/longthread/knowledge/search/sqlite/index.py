"""The index in a file. All of it is on one shelf."""

import json
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from sqlite3 import Connection

import msgspec
import xxhash

from longthread.knowledge.search.index import Called, Edition, Place
from longthread.knowledge.search.items import KNOWLEDGE, Item, Kind
from longthread.knowledge.search.sqlite.files import get_state, renew, set_state, transaction
from longthread.knowledge.search.terms import like_pattern, spell_out
from longthread.store import controls
from longthread.store.database import Database
from longthread.store.extents import Extent
from longthread.store.packing import storable

_MOST_TRIGRAMS = 12


class FileIndex:
    scattered = False

    def __init__(self, path: Path, file: Connection, database: Database) -> None:
        self.key, self.file, self._database = str(path), file, database

    def settle(self, project_key: str) -> None:
        """Make up for what can have happened to a file since it was last opened."""
        # It can outlive its store. All else is compared with the store, but commits might never be.
        if get_state(self.file, "project") != project_key:
            with transaction(self.file):
                self.vouch_for(())
                self.set_tips("")
                set_state(self.file, "project", project_key)
        # An older release kept the summaries that a rebuild had replaced.
        if not get_state(self.file, "summaries"):
            with transaction(self.file):
                self.file.execute("UPDATE sessions SET revision = 0")
                set_state(self.file, "summaries", "numbered")

    def reading(self) -> AbstractContextManager[object]:
        return transaction(self.file, write=False)

    def writing(self, kinds: Collection[Kind]) -> AbstractContextManager[object]:
        return transaction(self.file)

    def with_words(self, words: Sequence[str], most: int, *, newest: bool = True) -> list[list[int]]:
        query = "SELECT rowid FROM words(?) ORDER BY rowid DESC LIMIT ?"
        return [self._passages(query, _quoted(word), most) for word in words]

    def with_substring(self, literal: str, most: int) -> list[int]:
        """Trigrams only narrow the field, since their index keeps no positions. `most` bounds the texts read."""
        last = len(literal) - 3
        starts = {*range(0, last, max(1, last // _MOST_TRIGRAMS)), last}
        trigrams = " ".join(_quoted(literal[at : at + 3]) for at in starts)
        query = r"""
            SELECT id AS rowid FROM passages
            WHERE id IN (SELECT rowid FROM trigrams(?) ORDER BY rowid DESC LIMIT ?) AND text LIKE ? ESCAPE '\'
        """
        return self._passages(query, trigrams, most, like_pattern(literal))

    def count_passages(self, most: int) -> int:
        return min(int(self.file.execute("SELECT coalesce(max(id), 0) FROM passages").fetchone()[0]), most)

    def epoch(self) -> str:
        return get_state(self.file, "epoch")

    def shelves(self) -> Mapping[int, str]:
        return {0: get_state(self.file, "removal")}

    def places_after(self, shelf: int, after: int) -> Iterable[tuple[int, int, Kind, str, float]]:
        query = "SELECT id, passage, kind, session, time FROM places WHERE id > ? ORDER BY id"
        return self.file.execute(query, (after,))

    def place_ids(self, shelf: int) -> str:
        return self._place_ids("TRUE")

    def places_naming(self, path: str) -> str:
        # With every separator made a slash, one test finds a whole path, its end and a folder in it.
        bounded = r"'/' || replace(replace(files, char(10), '/'), '\', '/') || '/'"
        name = path.rpartition("/")[2]  # the quick test goes first
        return self._place_ids(f"files != '' AND instr(files, ?) AND instr({bounded}, ?)", name, f"/{path}/")

    def place(self, place_id: int) -> Place:
        query = """
            SELECT kind, session, ref, label, time, text FROM places JOIN passages ON passages.id = passage
            WHERE places.id = ?
        """
        return Place(*self.file.execute(query, (place_id,)).fetchone())

    def messages_holding(self, passages: Sequence[int], session_id: str) -> Iterable[tuple[int, int, str, str]]:
        query = """
            SELECT passage, places.id, ref, label
            FROM json_each(?) AS wanted CROSS JOIN places INDEXED BY places_by_passage
            WHERE passage = wanted.value AND session = ? AND kind = 'message' AND label != 'system'
            ORDER BY wanted.key, places.id DESC
        """
        return self.file.execute(query, (json.dumps(passages), session_id))

    def count_items(self) -> dict[str, int]:
        query = "SELECT kind, count(*) FROM (SELECT DISTINCT session, kind, ref FROM places) GROUP BY 1"
        return dict(self.file.execute(query))

    def editions(self, kind: Kind, session_id: str = "") -> set[Edition]:
        query = "SELECT ref, version FROM places WHERE session = ? AND kind = ?"
        return set(map(Edition._make, self.file.execute(query, (session_id, kind))))

    def add(self, items: Iterable[Item]) -> None:
        for item in items:
            files = storable("\n".join(item.files))
            where = item.kind, item.session, item.ref, storable(item.label), item.time, files, item.version
            for text, prose in item.passages:
                passage = self._intern(text)
                self.file.execute("INSERT INTO places VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)", (passage, *where))
                if prose:
                    waiting = passage, item.kind in KNOWLEDGE, item.time
                    self.file.execute("INSERT OR IGNORE INTO prose VALUES (?, ?, ?, FALSE)", waiting)

    def remove(self, kind: Kind, editions: Collection[Edition], session_id: str = "") -> None:
        for edition in editions:
            self._remove_places("session = ? AND kind = ? AND ref = ? AND version = ?", session_id, kind, *edition)

    def extents(self) -> dict[str, Extent]:
        return {session: Extent(*extent) for session, *extent in self.file.execute("SELECT * FROM sessions")}

    def extent(self, session_id: str) -> Extent:
        query = "SELECT message, block, revision FROM sessions WHERE id = ?"
        return Extent(*next(self.file.execute(query, (session_id,)), ()))

    def hold_session(self, session_id: str) -> bool:
        """A purge goes from the store to the file, so one that begins now waits for this transaction."""
        return controls.revision(self._database, session_id) is not None

    def advance(self, session_id: str, reached: Extent, calls: Mapping[str, Called]) -> None:
        rows = [(session_id, call_id, *called) for call_id, called in calls.items()]
        self.file.executemany("REPLACE INTO calls VALUES (?, ?, ?, ?)", rows)
        self.file.execute("REPLACE INTO sessions VALUES (?, ?, ?, ?)", (session_id, *reached))

    def called(self, session_id: str, call_id: str) -> Called:
        query = "SELECT ours, files FROM calls WHERE session = ? AND id = ?"
        return Called(*next(self.file.execute(query, (session_id, call_id)), ()))

    def remove_session(self, session_id: str) -> None:
        self._remove_places("session = ?", session_id)
        self.file.execute("DELETE FROM calls WHERE session = ?", (session_id,))
        self.file.execute("DELETE FROM sessions WHERE id = ?", (session_id,))

    def tips(self) -> str:
        return get_state(self.file, "tips")

    def set_tips(self, stamp: str) -> None:
        set_state(self.file, "tips", stamp)

    def vouches(self) -> bool:
        return bool(self.file.execute("SELECT 1 FROM places WHERE session = '' AND kind = 'commit'").fetchone())

    def vouch_for(self, commits: Collection[str]) -> None:
        self.remove("commit", [edition for edition in self.editions("commit") if edition.ref not in commits])

    def known_commits(self, commits: Sequence[str]) -> set[str]:
        query = "SELECT 1 FROM places WHERE session = '' AND kind = 'commit' AND ref = ?"
        return {commit for commit in commits if self.file.execute(query, (commit,)).fetchone()}

    def _passages(self, query: str, *values: object) -> list[int]:
        (joined,) = self.file.execute(f"SELECT group_concat(rowid) FROM ({query})", values).fetchone()
        return msgspec.json.decode(f"[{joined or ''}]", type=list[int])

    def _place_ids(self, condition: str, *values: str) -> str:
        return self.file.execute(f"SELECT group_concat(id) FROM places WHERE {condition}", values).fetchone()[0] or ""

    def _intern(self, text: str) -> int:
        digest = xxhash.xxh3_128_digest(text.encode())
        if known := self.file.execute("SELECT id FROM passages WHERE hash = ?", (digest,)).fetchone():
            return int(known[0])
        passage = self.file.execute("INSERT INTO passages VALUES (NULL, ?, ?)", (digest, text)).lastrowid or 0
        self.file.execute("INSERT INTO words (rowid, text) VALUES (?, ?)", (passage, spell_out(text)))
        self.file.execute("INSERT INTO trigrams (rowid, text) VALUES (?, ?)", (passage, text))
        return passage

    def _remove_places(self, condition: str, *values: str) -> None:
        run = self.file.execute
        if not (passages := set(run(f"SELECT passage FROM places WHERE {condition}", values))):
            return
        run(f"DELETE FROM places WHERE {condition}", values)
        renew(self.file, "removal")
        orphan = (
            "SELECT text FROM passages WHERE id = ? AND NOT EXISTS (SELECT 1 FROM places WHERE passage = passages.id)"
        )
        for (passage,) in sorted(passages):
            for (text,) in run(orphan, (passage,)).fetchall():
                run("INSERT INTO words (words, rowid, text) VALUES ('delete', ?, ?)", (passage, spell_out(text)))
                run("INSERT INTO trigrams (trigrams, rowid, text) VALUES ('delete', ?, ?)", (passage, text))
                run("DELETE FROM passages WHERE id = ?", (passage,))
                run("DELETE FROM prose WHERE passage = ?", (passage,))
                run("DELETE FROM vectors WHERE passage = ?", (passage,))


def _quoted(term: str) -> str:
    return '"' + term.replace('"', '""') + '"'
