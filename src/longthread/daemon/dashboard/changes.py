"""Changes to memories, as the pages show them."""

from collections.abc import Sequence

from msgspec.structs import replace

from longthread.daemon.dashboard.site import Site
from longthread.knowledge.memory.changes import changed_fields
from longthread.knowledge.memory.report import change_line
from longthread.store.memories import Cause, Change, undone_changes


def change_records(site: Site, changes: Sequence[Change]) -> list[dict[str, object]]:
    with site.database.read() as connection:
        undone = undone_changes(connection)
    return [
        {
            "id": f"c{change.id}",
            "memory": change.after.id,
            "time": change.after.updated_at,
            "author": change.cause.author,
            "what": _besides_the_text(change),
            "reason": change.cause.reason,
            "before": change.before and change.before.text,
            "after": change.after.text,
            "undone": change.id in undone,
        }
        for change in changes
    ]


def _besides_the_text(change: Change) -> str:
    if change.before and changed_fields(change.before, change.after) == ["text"]:
        return ""
    before = change.before and replace(change.before, text=change.after.text)
    return change_line(replace(change, before=before, cause=Cause(change.cause.author)))
