"""A local row as the server is to have it."""

import re
from collections.abc import Container, Mapping

from msgspec.structs import replace
from sqlalchemy import Table

from longthread.admin.migrate.ledger import Row
from longthread.admin.migrate.tables import DREAM_SUBJECTS, RENUMBERED, UNNUMBERED
from longthread.store.memories import Memory
from longthread.store.packing import pack_value, storable, unpack_value
from longthread.store.schema import projects
from longthread.store.schema.dreams import dream_changes, dream_marks
from longthread.store.schema.historian import memory_proposals
from longthread.store.schema.memory import memories, memory_changes, notes
from longthread.store.schema.runs import runs

_CITED = {"project_id": projects, "memory_id": memories, "undoes": memory_changes}
_GONE = 0  # in place of the id of something that was deleted, which on the server would be something else's


def is_shared(shareable: bool, status: str) -> bool:
    """A deleted memory keeps its text, which its author did not mean for a team."""
    return shareable and status != "deleted"


class Translation:
    def __init__(self, ids: Mapping[Table, Mapping[int, int]], sessions: Container[str]) -> None:
        """`sessions` are those on the server."""
        self._ids, self._sessions = ids, sessions

    def __call__(self, table: Table, local: Row) -> Row | None:
        """None for a mark of something that is gone."""
        row: Row = {name: storable(value) if isinstance(value, str) else value for name, value in local.items()}
        for name, cited in _CITED.items():
            if row.get(name) is not None:
                row[name] = self._id(cited, row[name])
        if table in RENUMBERED:
            row["id"] = self._id(table, row["id"])
        if table in UNNUMBERED:
            del row["id"]
        if table is memories:
            row["shareable"] = is_shared(row["shareable"], row["status"])
        if table in (notes, runs) and row["session_id"] not in self._sessions:
            row["session_id"] = None
        if table in (memory_changes, memory_proposals) and row["run"]:
            row["run"] = self._renumbered(row["run"], "historian-", runs)
        if table is memory_changes:
            row["reason"] = self._renumbered(row["reason"], "undo of c", memory_changes)
            row |= {state: self._memory(row[state]) for state in ("before", "after") if row[state]}
        if table is dream_changes and DREAM_SUBJECTS.get(row["task"]) is notes:
            row["what"] = self._renumbered(row["what"], "note ", notes)
            row["way_back"] = self._renumbered(row["way_back"], "", notes)
        if table is dream_marks and (subject := DREAM_SUBJECTS.get(row["task"])) is not None:
            row["key"] = self._renumbered(self._renumbered(row["key"], "", subject), "memory ", memories)
            if row["key"].removeprefix("memory ") == str(_GONE):
                return None
        return row

    def _id(self, table: Table, local_id: int) -> int:
        return self._ids[table].get(local_id, _GONE)

    def _renumbered(self, text: str, opening: str, table: Table) -> str:
        return re.sub(rf"^{opening}([0-9]{{1,18}})\b", lambda found: f"{opening}{self._id(table, int(found[1]))}", text)

    def _memory(self, packed: bytes) -> bytes:
        memory = unpack_value(packed, Memory)
        project_id = memory.project_id and self._id(projects, memory.project_id)
        shareable = is_shared(memory.shareable, memory.status)
        return pack_value(replace(memory, id=self._id(memories, memory.id), project_id=project_id, shareable=shareable))
