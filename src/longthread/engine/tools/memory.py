"""ctx_memory and ctx_note."""

from typing import Annotated, Literal

from msgspec import Meta

from longthread.core.text import defuse, one_line
from longthread.engine.tools.tool import Arguments, Output, Tool
from longthread.errors import UserError
from longthread.knowledge.history.branch import Branch
from longthread.knowledge.memory import editing, notes, report
from longthread.knowledge.memory.adding import add_memories
from longthread.knowledge.memory.changes import get_memory, history
from longthread.knowledge.memory.draft import Draft, Scope
from longthread.knowledge.memory.shown import note_shown
from longthread.knowledge.memory.standing import Standing, active_memories, standings
from longthread.redaction import redact
from longthread.store.memories import Cause, Memory, Source, Status
from longthread.store.projects import Checkout, checkout_of, within_sight

_PAGE = 30  # memories
_LISTED_LENGTH = 400  # characters of each
_NEWEST_CHANGES = 5
_STATUSES: dict[str, Status] = {"archive": "archived", "restore": "active", "delete": "deleted"}


class MemoryArguments(Arguments):
    action: Literal["add", "list", "show", "edit", "confirm", "archive", "restore", "delete", "pin", "unpin"] = "add"
    id: int = 0
    text: str = ""
    category: Literal["", "rules", "architecture", "constraints", "config", "naming"] = ""
    importance: Annotated[int, Meta(description="1-5")] = 0
    scope: Annotated[Literal["", Scope], Meta(description="user: in every project")] = ""
    files: Annotated[tuple[str, ...], Meta(description="path or path::symbol")] = ()
    page: Annotated[int, Meta(ge=1, le=10_000)] = 1


class NoteArguments(Arguments):
    text: str = ""
    condition: Annotated[str, Meta(description="Bring it up only once this holds")] = ""
    close: Annotated[int, Meta(description="A note's id")] = 0


def _memory(branch: Branch, arguments: MemoryArguments) -> Output:
    checkout = within_sight(branch.database, checkout_of(branch.session.project_id, branch.session.directory))
    cause = Cause("agent", f"in session {branch.session.id}")
    if arguments.action == "add":
        (added,) = add_memories(branch.database, checkout, [_draft(branch, arguments)], cause)
        text = report.outcome_line(added)
    elif arguments.action == "list":
        text = _listing(branch, checkout, arguments.page)
    elif not arguments.id:
        raise UserError(f"To {arguments.action} a memory, give its id.")
    else:
        memory = get_memory(branch.database, checkout, arguments.id)
        if memory.status == "deleted":
            raise UserError(f"Memory {memory.id} was deleted. Only the user can bring it back.")
        if arguments.action == "confirm":
            unseen = editing.confirm_as_shown(branch.database, checkout, memory, cause, branch.session.id)
            text = _details(branch, checkout, get_memory(branch.database, checkout, memory.id))
            text += f"\nYou have confirmed it for this change:\n{unseen}" if unseen else ""
        else:
            text = _details(branch, checkout, _change(branch, checkout, memory, arguments, cause))
    return Output(defuse(text))


def _draft(branch: Branch, arguments: MemoryArguments) -> Draft:
    return Draft(
        arguments.text,
        category=arguments.category or None,
        importance=arguments.importance or None,
        scope=arguments.scope or None,
        files=arguments.files,
        sources=(Source(branch.session.id, branch.head),),
    )


def _change(branch: Branch, checkout: Checkout, memory: Memory, arguments: MemoryArguments, cause: Cause) -> Memory:
    match arguments.action:
        case "show":
            return memory
        case "edit":
            return editing.edit(branch.database, checkout, memory, _draft(branch, arguments), cause)
        case "pin" | "unpin":
            return editing.edit(branch.database, checkout, memory, Draft(pinned=arguments.action == "pin"), cause)
    return editing.set_status(branch.database, memory, _STATUSES[arguments.action], cause)


def _listing(branch: Branch, checkout: Checkout, page: int) -> str:
    found = active_memories(branch.database, checkout, limit=page * _PAGE + 1)[(page - 1) * _PAGE :]
    listed = standings(checkout, found[:_PAGE])
    note_shown(branch.database, checkout, branch.session.id, (each for each in listed if each.doubts))
    lines = list(map(_entry, listed))
    more = [f"[longthread: more in page {page + 1}]"] if len(found) > _PAGE else []
    return "\n".join(lines + more) or "There are no memories here."


def _entry(standing: Standing) -> str:
    line = f"{standing.memory.id} ({report.labels(standing)}): {one_line(standing.memory.text, _LISTED_LENGTH)}"
    return f"{line} ({report.caveat(standing)})" if standing.memory.anchors and report.caveat(standing) else line


def _details(branch: Branch, checkout: Checkout, memory: Memory) -> str:
    (standing,) = standings(checkout, [memory])
    changes = history(branch.database, checkout, memory_id=memory.id)[-_NEWEST_CHANGES:]
    lines = [
        f"Memory {memory.id}: {redact(memory.text)}",
        *(f"{name}: {value}" for name, value in report.details(standing)),
    ]
    note_shown(branch.database, checkout, branch.session.id, [standing])
    lines += filter(None, [report.changes_in_full(standing)])
    return "\n".join(lines + [f"By {change.cause.author}: {report.change_line(change)}" for change in changes])


def _note(branch: Branch, arguments: NoteArguments) -> Output:
    database, session = branch.database, branch.session
    checkout = checkout_of(session.project_id, session.directory)
    lines = []
    if arguments.close:
        notes.close_note(database, checkout, arguments.close)
        lines.append(f"Closed note {arguments.close}.")
    if arguments.text or arguments.condition:
        note = notes.add_note(database, checkout, arguments.text, arguments.condition, session.id)
        lines.append(f"Saved note {note.id}.")
    lines = lines or [f"{note.id}: {redact(report.note_line(note))}" for note in notes.open_notes(database, checkout)]
    return Output(defuse("\n".join(lines)) or "There are no open notes.")


MEMORY = Tool(
    "ctx_memory",
    "Remember one lasting fact for all later sessions: a rule, decision or constraint, not task progress. "
    "Put paths and symbols in backticks. Confirm, edit or archive a doubtful memory once you have checked it.",
    MemoryArguments,
    _memory,
    read_only=False,
)
NOTE = Tool(
    "ctx_note",
    "Leave a to-do for a later session, or close one. With no arguments, list them.",
    NoteArguments,
    _note,
    read_only=False,
)
