"""The memories page: facts, primers, the overview, the user's profile and notes."""

import dataclasses
import secrets
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal

from msgspec import Struct
from msgspec.structs import replace

from longthread.admin.forget import forget_memories
from longthread.core.refs import ref_name
from longthread.daemon.dashboard.actions import Count, reads, writes
from longthread.daemon.dashboard.changes import change_records
from longthread.daemon.dashboard.site import Site
from longthread.errors import UserError
from longthread.knowledge.code.working_tree import WorkingTree
from longthread.knowledge.history.status import counted
from longthread.knowledge.memory import changes, editing, notes
from longthread.knowledge.memory.adding import add_memories
from longthread.knowledge.memory.differences import diff_lines, place_of
from longthread.knowledge.memory.draft import Draft, Scope
from longthread.knowledge.memory.origins import saved_by
from longthread.knowledge.memory.report import outcome_line, places
from longthread.knowledge.memory.standing import Doubt, Standing, State, standing
from longthread.store.memories import (
    CATEGORIES,
    OVERVIEW,
    PRIMERS,
    Cause,
    Memory,
    Status,
    list_memories,
)
from longthread.store.projects import Checkout

Shelf = Literal["facts", "doubtful", "primers", "overview", "profile", "notes"]
Verb = Literal["confirm", "pin", "unpin", "archive", "restore", "delete"]

_PAGE, _PAGE_OF_DIFFS, _DIFF_LINES = 50, 10, 300
_GIT_SECONDS = 5
_STATUSES: dict[Verb, Status] = {"archive": "archived", "restore": "active", "delete": "deleted"}


class Seen(Struct):
    """A memory as the page showed it. If it has changed since, nothing is done to it."""

    id: Count
    version: Count
    stamp: str = ""  # of its code


class Fields(Struct, forbid_unknown_fields=True):
    text: str = ""
    category: str | None = None
    importance: int | None = None
    scope: Scope | None = None
    shareable: bool | None = None
    files: tuple[str, ...] = ()

    def draft(self) -> Draft:
        return Draft(self.text, self.category, self.importance, self.scope, shareable=self.shareable, files=self.files)


@reads
def listing(
    site: Site,
    project: Count,
    shelf: Shelf = "facts",
    q: str = "",
    category: str = "",
    state: State | None = None,
    status: Status = "active",
    offset: Count = 0,
    whole: bool = False,
) -> object:
    """With `whole`, only what `apply` needs to know, of all pages."""
    checkout = site.checkout(project)
    tree = _tree(checkout)
    stored = list_memories(site.database, project, ["active", status])
    everything = [standing(tree, memory) for memory in stored if memory.text]
    counts = Counter(name for each in everything if each.memory.status == "active" for name in _shelves(each))
    found = [
        each
        for each in everything
        if shelf in _shelves(each)
        and each.memory.status == status
        and category in ("", each.memory.category)
        and state in (None, each.state)
        and _mentions(q, each.memory.text, *each.files)
    ]
    if whole:
        return [Seen(each.memory.id, each.memory.version, each.stamp) for each in found]
    size, open_notes = _PAGE_OF_DIFFS if shelf == "doubtful" else _PAGE, notes.open_notes(site.database, checkout)
    offset = min(offset, max(len(found) - 1, 0) // size * size)  # the last page may have emptied
    return {
        "counts": {**counts, "notes": len(open_notes)},
        "categories": CATEGORIES,
        "page": {"offset": offset, "size": size, "total": len(found)},
        "memories": [
            _record(each) | {"diffs": _diffs(each) if shelf == "doubtful" else []}
            for each in found[offset : offset + size]
        ],
        "notes": [
            vars(note) | {"due": note.due}
            for note in (open_notes if status == "active" else notes.closed_notes(site.database, checkout))
            if shelf == "notes" and _mentions(q, note.text, note.condition)
        ],
    }


@reads
def show(site: Site, project: Count, id: Count) -> object:
    checkout = site.checkout(project)
    tree = _tree(checkout)
    found = standing(tree, changes.get_memory(site.database, checkout, id))
    return _record(found) | {
        "categories": CATEGORIES,
        "diffs": _diffs(found),
        "anchors": [{"place": places([each]), "changed": each in found.changed} for each in found.memory.anchors],
        "sources": [{"session": each.session, "ref": ref_name(each.ref)} for each in found.memory.sources],
        "saved_by": saved_by(found.memory, with_files=True),
        "history": change_records(site, changes.history(site.database, checkout, memory_id=id)[::-1]),
    }


@writes
def add(site: Site, project: Count, fields: Fields) -> str:
    (added,) = add_memories(site.database, site.checkout(project), [fields.draft()], Cause(changes.USER))
    return outcome_line(added)


@writes
def edit(site: Site, project: Count, memory: Seen, fields: Fields) -> str:
    checkout = site.checkout(project)
    editing.edit(site.database, checkout, _as_seen(site, checkout, memory), fields.draft(), Cause(changes.USER))
    return f"Updated memory {memory.id}."


@writes
def apply(site: Site, project: Count, verb: Verb, memories: list[Seen]) -> object:
    """One that is refused does not stop the rest. The changes share a run, by which they can be undone."""
    checkout, cause = site.checkout(project), Cause(changes.USER, run=f"{verb}-{secrets.token_hex(4)}")
    change, changed, refusals = _doing(site, checkout, verb, cause), 0, []
    for seen in memories:
        try:
            changed += change(_as_seen(site, checkout, seen), seen.stamp).version != seen.version
        except UserError as fault:
            refusals.append(str(fault).partition("\n")[0])  # the page shows the diff itself
    return {"run": cause.run, "changed": changed, "refusals": refusals}


@writes
def purge(site: Site, project: Count, memory: Seen) -> str:
    forgotten = forget_memories(site.home, site.database, [_as_seen(site, site.checkout(project), memory)])
    holders = ", ".join(session.id for session in forgotten.holders)
    left = holders and f"These sessions may still hold the text: {holders}. `longthread forget` removes one."
    return " ".join(filter(None, [f"Purged memory {memory.id}.", left, forgotten.warning()]))


@writes
def undo(site: Site, project: Count, target: str) -> str:
    result = changes.undo(site.database, changes.to_undo(site.database, site.checkout(project), target))
    undid = f"Undid {counted(len(result.undone), 'change')}."
    if result.kept:
        kept = ", ".join(f"c{change.id} of memory {change.after.id}" for change in result.kept)
        raise UserError(f"{undid} A later change stands in the way of {kept}. Undo that first, or edit the memory.")
    return undid


@writes
def add_note(site: Site, project: Count, text: str, condition: str = "") -> str:
    return f"Saved note {notes.add_note(site.database, site.checkout(project), text, condition).id}."


@writes
def close_note(site: Site, project: Count, id: Count) -> str:
    notes.close_note(site.database, site.checkout(project), id)
    return f"Closed note {id}."


@writes
def reopen_note(site: Site, project: Count, id: Count) -> str:
    notes.reopen_note(site.database, site.checkout(project), id)
    return f"Reopened note {id}."


@writes
def edit_note(site: Site, project: Count, id: Count, text: str, condition: str, replacing: tuple[str, str]) -> str:
    stored = notes.open_note(site.database, site.checkout(project), id)
    seen = dataclasses.replace(stored, text=replacing[0], condition=replacing[1])
    notes.edit_note(site.database, seen, text, condition)
    return f"Updated note {id}."


def _doing(site: Site, checkout: Checkout, verb: Verb, cause: Cause) -> Callable[[Memory, str], Memory]:
    if verb in _STATUSES:
        return lambda memory, _: editing.set_status(site.database, memory, _STATUSES[verb], cause)
    if verb == "confirm":
        return lambda memory, stamp: editing.confirm(site.database, checkout, memory, cause, stamp)
    return lambda memory, _: editing.edit(site.database, checkout, memory, Draft(pinned=verb == "pin"), cause)


def _as_seen(site: Site, checkout: Checkout, seen: Seen) -> Memory:
    return replace(changes.get_memory(site.database, checkout, seen.id), version=seen.version)


def _tree(checkout: Checkout) -> WorkingTree:
    return WorkingTree(Path(checkout.path), _GIT_SECONDS)


def _shelves(found: Standing) -> list[str]:
    memory = found.memory
    own = memory.category if memory.category in (OVERVIEW, PRIMERS) else "facts"
    return ["profile" if memory.scope == "user" else own, *["doubtful"] * (found.state == "doubtful")]


def _mentions(query: str, *texts: str) -> bool:
    text = " ".join(texts).casefold()
    return all(word in text for word in query.casefold().split())


def _record(found: Standing) -> dict[str, Any]:
    names = ("id", "version", "text", "category", "importance", "scope", "pinned", "shareable", "status", "updated_at")
    checks = {"state": found.state, "files": found.files, "unchecked": found.unchecked, "stamp": found.stamp}
    return {name: getattr(found.memory, name) for name in names} | checks


def _diffs(found: Standing) -> list[dict[str, object]]:
    return list(map(_diff, found.doubts))


def _diff(doubt: Doubt) -> dict[str, object]:
    lines = diff_lines(doubt)
    return {
        "place": place_of(doubt.anchor, "" if doubt.anchor.basis == "absent" else doubt.path),
        "gone": doubt.what == "is gone",
        "note": f"{doubt.what}: {doubt.path}" if doubt.what in ("has moved", "has appeared") else "",
        "lines": lines[:_DIFF_LINES],
        "more": len(lines[_DIFF_LINES:]),
    }
