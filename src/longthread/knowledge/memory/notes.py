"""Notes for later."""

from longthread.errors import UserError
from longthread.knowledge.memory.draft import project_of
from longthread.knowledge.memory.wording import clean
from longthread.store.database import Database
from longthread.store.notes import (
    Note,
    list_closed_notes,
    list_open_notes,
    mark_closed,
    mark_open,
    reword_note,
    save_note,
)
from longthread.store.projects import Checkout


def open_notes(database: Database, checkout: Checkout) -> list[Note]:
    """Oldest first. `Note.due` says which of them to bring up now."""
    return list_open_notes(database, checkout.project_id)


def closed_notes(database: Database, checkout: Checkout) -> list[Note]:
    return list_closed_notes(database, checkout.project_id)


def add_note(
    database: Database, checkout: Checkout, text: str, condition: str = "", session_id: str | None = None
) -> Note:
    condition = clean(condition) if condition.strip() else ""
    return save_note(database, project_of(checkout), session_id, clean(text), condition)


def open_note(database: Database, checkout: Checkout, note_id: int) -> Note:
    if not (found := next((note for note in open_notes(database, checkout) if note.id == note_id), None)):
        raise UserError(f"This project has no open note {note_id}. List the notes to see their ids.")
    return found


def edit_note(database: Database, note: Note, text: str, condition: str) -> None:
    """`note` is what the user saw."""
    if not reword_note(database, note, clean(text), clean(condition) if condition.strip() else ""):
        raise UserError(f"Note {note.id} was changed meanwhile, and is left as it is. Look at it and try again.")


def close_note(database: Database, checkout: Checkout, note_id: int) -> None:
    mark_closed(database, open_note(database, checkout, note_id).id)


def reopen_note(database: Database, checkout: Checkout, note_id: int) -> None:
    if all(note.id != note_id for note in closed_notes(database, checkout)):
        raise UserError(f"This project has no closed note {note_id}. `longthread note list --closed` lists them.")
    mark_open(database, note_id)
